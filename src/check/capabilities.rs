//! What each role holds on every path to a step, and `not-held` where that is not enough.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::witness::shortest_path;
use crate::diagnostic::{Diagnostic, Event, EventKind, list};
use crate::global::flow::{Flow, Node, NodeId, Send};
use crate::limits::{Budget, Limit};
use crate::local::slice::Slice;
use crate::model::{Holding, InteractionGraph, Machine, RoleId};
use crate::resolve::{CapabilityId, Program};
use crate::syntax::ast::Handover;

/// Each error searches the whole flow, so a protocol gets only so many.
const MOST_ERRORS: usize = 20;

/// One bit for each role and each governed label.
type Held = Rc<FixedBitSet>;

pub struct Rights<'a> {
    pub errors: Vec<Diagnostic>,
    program: &'a Program<'a>,
    context: Context<'a>,
    flow: &'a Flow,
    initial: Held,
    /// What is held on every path to each node that can be reached.
    before: Vec<Option<Held>>,
}

/// Why a step needs a right.
#[derive(Clone, Copy)]
enum Need {
    Send,
    PassOn(Handover, CapabilityId),
    Enter(CapabilityId),
}

impl<'a> Rights<'a> {
    /// Follows the capabilities through `flow`, unless none of them touches it.
    pub fn trace(
        program: &'a Program,
        context: Context<'a>,
        flow: &'a Flow,
        budget: &mut Budget,
    ) -> Result<Option<Self>, Limit> {
        let (roles, width) = (&context.global.roles, program.capabilities.governed.len());
        let mut rights = Self {
            errors: Vec::new(),
            program,
            context,
            flow,
            initial: Held::default(),
            before: Vec::new(),
        };
        let is_touched = || {
            roles.iter().any(|role| !role.holds.is_empty())
                || flow.0.iter().any(|node| !rights.needs(node).is_empty())
        };
        if width == 0 || !is_touched() {
            return Ok(None);
        }
        budget.spend(roles.len() * width / 8)?;
        let mut initial = FixedBitSet::with_capacity(roles.len() * width);
        for (index, role) in roles.iter().enumerate() {
            initial.extend(
                role.holds
                    .iter()
                    .flat_map(|&capability| rights.bits(RoleId::new(index), capability)),
            );
        }
        rights.initial = Rc::new(initial);
        rights.spread(budget)?;
        rights.check(budget)?;
        Ok(Some(rights))
    }

    /// What `role` holds in each state of its `machine`.
    pub fn holdings(
        &self,
        graph: &InteractionGraph,
        slice: &Slice,
        role: RoleId,
        machine: &Machine,
        budget: &mut Budget,
    ) -> Result<Vec<Arc<Holding>>, Limit> {
        let width = self.program.capabilities.governed.len();
        let own = |held: &FixedBitSet| {
            FixedBitSet::from_iter((0..width).filter(|right| held[role.index() * width + right]))
        };
        let moves = machine.states().flat_map(|state| {
            machine.transitions(state).iter().map(move |step| ((state, step.action), step.target))
        });
        let targets: FxHashMap<_, _> = moves.collect();
        let mut held = vec![None; machine.states().len()];
        held[Machine::INITIAL.index()] = Some(own(&self.initial));
        let (mut pending, mut seen) =
            (vec![(slice.initial, Machine::INITIAL)], FxHashSet::default());
        while let Some((node, state)) = pending.pop() {
            budget.spend(16 + width)?;
            if !seen.insert((node, state)) {
                continue;
            }
            pending.extend(slice.silent[node as usize].iter().map(|&next| (next, state)));
            for &(edge, next) in &slice.visible[node as usize] {
                let (Some(action), origin) = (graph[edge].action(role), graph[edge].origin) else {
                    continue;
                };
                let target = targets[&(state, action)];
                if let Some(after) = self.after(origin).map(|after| own(&after)) {
                    held[target.index()]
                        .get_or_insert_with(|| after.clone())
                        .intersect_with(&after);
                }
                pending.push((next, target));
            }
        }
        let mut shared = FxHashMap::default();
        let share = |held: Option<_>| {
            Arc::clone(
                shared
                    .entry(held.unwrap_or_default())
                    .or_insert_with_key(|held| Arc::new(self.name(held))),
            )
        };
        Ok(held.into_iter().map(share).collect())
    }

    fn name(&self, held: &FixedBitSet) -> Holding {
        let capabilities = &self.program.capabilities;
        let whole = capabilities.declared.iter().filter(|(_, rights)| rights.is_subset(held));
        let labels = held
            .ones()
            .filter_map(|right| self.context.vocabulary.find_label(&capabilities.governed[right]));
        Holding {
            capabilities: whole.map(|(name, _)| name.clone()).collect(),
            labels: labels.collect(),
        }
    }

    fn bit(&self, role: RoleId, right: usize) -> usize {
        role.index() * self.program.capabilities.governed.len() + right
    }

    fn bits(&self, role: RoleId, capability: CapabilityId) -> impl Iterator<Item = usize> {
        self.program.capabilities.declared[capability.index()]
            .1
            .ones()
            .map(move |right| self.bit(role, right))
    }

    /// The bits that a node sets or clears.
    fn changes(&self, node: NodeId) -> impl Iterator<Item = (usize, bool)> {
        let gifts = match &self.flow[node] {
            Node::Send(Send { from, to, gifts: Some(gifts), .. }) => {
                Some(gifts.iter().map(move |gift| (*from, *to, *gift)))
            }
            _ => None,
        };
        gifts.into_iter().flatten().flat_map(move |(from, to, (how, capability))| {
            let lost = self.bits(from, capability).filter(move |_| how == Handover::Transfers);
            lost.map(|bit| (bit, false)).chain(self.bits(to, capability).map(|bit| (bit, true)))
        })
    }

    fn after(&self, node: NodeId) -> Option<Held> {
        let mut held = self.before[node.index()].clone()?;
        self.changes(node).for_each(|(bit, value)| Rc::make_mut(&mut held).set(bit, value));
        Some(held)
    }

    /// Narrows what is held at each node until every path agrees.
    fn spread(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        self.before = vec![None; self.flow.0.len()];
        self.before[Flow::START.index()] = Some(self.initial.clone());
        let mut pending = VecDeque::from([Flow::START]);
        while let Some(node) = pending.pop_front() {
            let Some(after) = self.after(node) else { continue };
            budget.spend(if Rc::strong_count(&after) == 1 { after.len() / 8 } else { 1 })?;
            for next in self.flow[node].successors() {
                match &mut self.before[next.index()] {
                    Some(known) if Rc::ptr_eq(known, &after) || known.is_subset(&after) => continue,
                    Some(known) => {
                        budget.spend(after.len() / 8)?;
                        Rc::make_mut(known).intersect_with(&after);
                    }
                    unknown => *unknown = Some(after.clone()),
                }
                pending.push_back(next);
            }
        }
        Ok(())
    }

    /// The bits that a node needs: whose, which, and why.
    fn needs(&self, node: &Node) -> Vec<(RoleId, usize, Need)> {
        let all =
            |role, capability, need| self.bits(role, capability).map(move |bit| (role, bit, need));
        match node {
            Node::Send(Send { from, message, gifts, .. }) => {
                let right = self
                    .program
                    .capabilities
                    .governed
                    .get_index_of(self.context.vocabulary.label_of(*message));
                let passed = gifts
                    .as_deref()
                    .unwrap_or_default()
                    .iter()
                    .flat_map(|&(how, gift)| all(*from, gift, Need::PassOn(how, gift)));
                right
                    .map(|right| (*from, self.bit(*from, right), Need::Send))
                    .into_iter()
                    .chain(passed)
                    .collect()
            }
            Node::Call(call) => {
                let cast = call.roles.iter().zip(&self.program.globals[call.callee.index()].roles);
                cast.flat_map(|(&role, party)| {
                    party.holds.iter().flat_map(move |&held| all(role, held, Need::Enter(held)))
                })
                .collect()
            }
            _ => Vec::new(),
        }
    }

    fn check(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        // One missing right tends to fail every later use of it too.
        let mut reported = FxHashSet::default();
        for (index, node) in self.flow.0.iter().enumerate() {
            let Some(held) = &self.before[index] else { continue };
            let unmet = self.needs(node).into_iter().find(|&(_, bit, _)| !held[bit]);
            if let Some((role, bit, need)) =
                unmet.filter(|&(_, bit, _)| self.errors.len() < MOST_ERRORS && reported.insert(bit))
            {
                self.errors.push(self.explain(NodeId::new(index), role, bit, need, budget)?);
            }
        }
        Ok(())
    }

    fn explain(
        &self,
        node: NodeId,
        role: RoleId,
        bit: usize,
        need: Need,
        budget: &mut Budget,
    ) -> Result<Diagnostic, Limit> {
        let change = |node| {
            self.changes(node).filter(|&(changed, _)| changed == bit).last().map(|(_, value)| value)
        };
        let next = |(node, holds): (NodeId, bool)| {
            self.flow[node]
                .successors()
                .map(move |next| (node, (next, change(node).unwrap_or(holds))))
        };
        let start = (Flow::START, self.initial[bit]);
        let mut path = shortest_path(
            start,
            &mut FxHashSet::default(),
            next,
            |here| here == (node, false),
            budget,
        )?
        .unwrap_or_default();
        let loss = path.iter().rposition(|&node| change(node) == Some(false));
        path.push(node);

        let capabilities = &self.program.capabilities;
        let (right, who) = (bit % capabilities.governed.len(), self.context.role(role));
        let name =
            |capability: CapabilityId| capabilities.declared[capability.index()].0.to_string();
        let (deed, missing) = match need {
            Need::Send => {
                let enough =
                    capabilities.declared.iter().filter(|(_, rights)| rights.contains(right));
                (
                    format!("sends {}", capabilities.governed[right]),
                    list(enough.map(|(name, _)| name), "or"),
                )
            }
            Need::PassOn(Handover::Grants, capability) => {
                (format!("grants {}", name(capability)), name(capability))
            }
            Need::PassOn(Handover::Transfers, capability) => {
                (format!("transfers {}", name(capability)), name(capability))
            }
            Need::Enter(capability) => ("enters this call".into(), name(capability)),
        };
        let span = self.flow[node].span().unwrap_or_default();
        let mut error = Diagnostic::error(
            "not-held",
            span,
            format!("{who} {deed}, but may not hold {missing} by then"),
        )
        .label(span, format!("{who} needs {missing} here"));
        for (position, &step) in path.iter().enumerate() {
            let Node::Send(send) = &self.flow[step] else { continue };
            let note = if position + 1 == path.len() {
                Some(format!("{who} does not hold {missing}"))
            } else if Some(position) == loss {
                error = error.label(send.span, format!("{who} gives it up here"));
                Some(format!("{who} gives up the right to send {}", capabilities.governed[right]))
            } else {
                None
            };
            error.run.push(Event {
                note,
                ..self.context.event(EventKind::Exchange, send.from, send.to, send.message)
            });
        }
        Ok(error.help(match loss {
            Some(_) => format!("have it passed back to {who} first, or share it with `grants` in place of `transfers`"),
            None => format!("declare that {who} `holds` it, or have a holder pass it on with `grants` or `transfers` on every path here"),
        }))
    }
}
