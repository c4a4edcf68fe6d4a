//! What every session of a protocol looks up.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::automaton::Rows;
use crate::model::{Direction, LabelId, Machine, Protocol, Role, RoleId, StateId, Transition};

#[derive(Debug)]
pub struct Tables<'p> {
    pub protocol: &'p Protocol,
    names: FxHashMap<&'p str, RoleId>,
    roles: Vec<RoleTable<'p>>,
}

#[derive(Debug)]
pub struct RoleTable<'p> {
    pub machine: &'p Machine,
    /// Whether two messages that it could take may be waiting at once. Coherence rules that out,
    /// but a `system` may allow it.
    pub has_races: bool,
    steps: FxHashMap<(StateId, Direction, RoleId, LabelId), &'p Transition>,
    can_end: FixedBitSet,
}

impl<'p> Tables<'p> {
    pub fn new(protocol: &'p Protocol) -> Self {
        Self {
            protocol,
            names: protocol.each_role().map(|(id, role)| (role.name.as_str(), id)).collect(),
            roles: protocol.roles.iter().map(|role| RoleTable::new(protocol, role)).collect(),
        }
    }

    pub fn find_role(&self, name: &str) -> Option<RoleId> {
        self.names.get(name).copied()
    }

    pub fn find(&self, from: &str, to: &str, label: &str) -> Option<(RoleId, RoleId, LabelId)> {
        Some((
            self.find_role(from)?,
            self.find_role(to)?,
            self.protocol.vocabulary.find_label(label)?,
        ))
    }

    pub fn role(&self, role: RoleId) -> &RoleTable<'p> {
        &self.roles[role.index()]
    }
}

impl<'p> RoleTable<'p> {
    fn new(protocol: &'p Protocol, Role { machine, .. }: &'p Role) -> Self {
        let edges = || {
            let from = |state| machine.transitions(state).iter().map(move |step| (state, step));
            machine.states().flat_map(from)
        };
        let steps = edges().map(|(state, step @ Transition { action, .. })| {
            let label = protocol.vocabulary.message(action.message).label;
            ((state, action.direction, action.peer, label), step)
        });
        let listens_to_several = |(state, step): (StateId, &Transition)| {
            step.action.direction == Direction::Receive
                && step.action.peer != machine.transitions(state)[0].action.peer
        };

        let sources = Vec::from_iter(edges().map(|(state, _)| state));
        let targets = machine.all_transitions().iter().map(|step| step.target.index());
        let incoming = Rows::invert(machine.states().len(), targets);
        let mut can_end = FixedBitSet::with_capacity(incoming.len());
        let mut pending =
            Vec::from_iter(machine.states().filter(|&state| machine.transitions(state).is_empty()));
        while let Some(state) = pending.pop() {
            if !can_end.put(state.index()) {
                pending.extend(incoming[state.index()].iter().map(|&edge| sources[edge as usize]));
            }
        }
        let has_races = protocol.graph.is_none() && edges().any(listens_to_several);
        Self { machine, has_races, steps: steps.collect(), can_end }
    }

    pub fn step(
        &self,
        state: StateId,
        direction: Direction,
        peer: RoleId,
        label: LabelId,
    ) -> Option<&'p Transition> {
        self.steps.get(&(state, direction, peer, label)).copied()
    }

    pub fn sends_in(&self, state: StateId) -> bool {
        let first = self.machine.transitions(state).first();
        first.is_some_and(|step| step.action.direction == Direction::Send)
    }

    pub fn can_end(&self, state: StateId) -> bool {
        self.can_end.contains(state.index())
    }
}
