//! From a resolved program to verified protocols.

mod capabilities;
mod coherence;
mod explain;
mod race;
pub mod system;
mod witness;

pub use explain::Untold;
use smol_str::SmolStr;

use crate::automaton::minimise;
use crate::diagnostic::{Diagnostic, Event, EventKind};
use crate::global::{check_shape, expand, factor};
use crate::jsonrpc;
use crate::limits::{Budget, Limit};
use crate::local::slice;
use crate::model::{MessageId, Protocol, Role, RoleId, Vocabulary};
use crate::resolve::{Global, GlobalId, Program};
use crate::source::Span;
use crate::syntax::ast::Form;

pub struct Outcome {
    /// Those that passed, in source order.
    pub protocols: Vec<Protocol>,
    /// The faults that another message may repair.
    pub untold: Vec<Untold>,
}

/// Why a protocol did not get through a pass.
pub enum Stop {
    Errors(Vec<Diagnostic>),
    Limit(Limit),
}

/// What a pass needs in order to speak in the user's names.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub global: &'a Global,
    pub vocabulary: &'a Vocabulary,
}

pub fn check(program: Program, budget: &mut Budget, diagnostics: &mut Vec<Diagnostic>) -> Outcome {
    let (mut verified, mut untold) =
        (Vec::from_iter(program.globals.iter().map(|_| None)), Vec::new());
    let mut failed = unsound(&program);
    for &id in &program.order {
        let global = &program.globals[id.index()];
        // A fault in a callee would only be reported again.
        failed[id.index()] |= global.callees().any(|callee| failed[callee.index()]);
        if failed[id.index()] || global.form == Form::Aux {
            continue;
        }
        match verify(&program, global, budget, &mut untold) {
            Ok(protocol) => verified[id.index()] = Some(protocol),
            Err(Stop::Errors(errors)) => diagnostics.extend(errors),
            Err(Stop::Limit(limit)) => {
                let mut refusal = budget.limits.refuse(limit, global.name_span);
                let is_checked = |callee: GlobalId| verified[callee.index()].is_some();
                if limit == Limit::Effort && global.callees().any(is_checked) {
                    refusal.help.get_or_insert_default().push_str(
                        "\na protocol is checked again in each caller; write `aux protocol` for one that is only called",
                    );
                }
                diagnostics.push(refusal);
                break;
            }
        }
        failed[id.index()] = verified[id.index()].is_none();
    }
    let mut protocols = system::check(&program, &verified, budget, diagnostics);
    protocols.extend(verified.into_iter().flatten());
    protocols.sort_by_key(|protocol| protocol.span);
    jsonrpc::bind(&program.bindings, &mut protocols, diagnostics);
    Outcome { protocols, untold }
}

/// Which globals have an error, or can reach one by calls.
fn unsound(program: &Program) -> Vec<bool> {
    let mut callers = vec![Vec::new(); program.globals.len()];
    for (caller, global) in program.globals.iter().enumerate() {
        global.callees().for_each(|callee| callers[callee.index()].push(caller));
    }
    let mut unsound = vec![false; callers.len()];
    let mut pending: Vec<_> = (0..callers.len()).filter(|&id| !program.globals[id].sound).collect();
    while let Some(id) = pending.pop() {
        unsound[id] = true;
        pending.append(&mut callers[id]);
    }
    unsound
}

fn verify(
    program: &Program,
    global: &Global,
    budget: &mut Budget,
    untold: &mut Vec<Untold>,
) -> Result<Protocol, Stop> {
    let context = Context { global, vocabulary: &program.vocabulary };
    let expanded = expand(global, &program.globals, budget)?;
    let landing = check_shape(global, &expanded).map_err(Stop::Errors)?;
    let graph = factor(context, &expanded.flow, &landing, budget)?;
    let rights = capabilities::Rights::trace(program, context, &expanded.flow, budget)?;

    let mut checker = coherence::Checker::new(context, &graph);
    let mut roles = Vec::with_capacity(global.roles.len());
    let finished =
        slice::each_role(&graph, global.roles.len(), budget, &mut |role, slice, budget| {
            if let Some(views) = checker.project(role, slice, budget)? {
                let machine = minimise(&views);
                let holdings = match &rights {
                    Some(rights) => rights.holdings(&graph, slice, role, &machine, budget)?,
                    None => Vec::new(),
                };
                let party = &global.roles[role.index()];
                roles.push(Role { name: party.name.clone(), span: party.span, machine, holdings });
            }
            Ok(())
        });
    let mut errors = checker.faults.into_diagnostics(untold);
    errors.extend(rights.into_iter().flat_map(|rights| rights.errors));
    if !errors.is_empty() {
        return Err(Stop::Errors(errors));
    }
    finished?;
    Ok(Protocol {
        name: global.name.clone(),
        span: global.span,
        roles,
        vocabulary: program.vocabulary.clone(),
        graph: Some(graph),
        queue_bound: 1,
        binding: None,
    })
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl<'a> Context<'a> {
    pub fn role(self, role: RoleId) -> &'a SmolStr {
        self.global.role_name(role)
    }

    pub fn event(self, kind: EventKind, from: RoleId, to: RoleId, message: MessageId) -> Event {
        let (from, to) = (self.role(from).to_string(), self.role(to).to_string());
        Event { kind, from, to, label: self.vocabulary.label_of(message).to_string(), note: None }
    }

    /// One label that carries two different things, at a point where `role` cannot tell which.
    pub fn payload_clash(self, role: RoleId, mut places: [(MessageId, Span); 2]) -> Diagnostic {
        places.sort_by_key(|&(_, span)| span);
        let [(first, here), (second, there)] = places;
        let what = if first == second { "capabilities" } else { "payload" };
        let message = format!(
            "{} cannot know which {what} `{}` has at this point",
            self.role(role),
            self.vocabulary.label_of(first)
        );
        Diagnostic::error("payload-clash", there, message)
            .label(here, "this, in one branch")
            .label(there, "or this, in another")
            .help(format!("give the two different labels, or the same {what}"))
    }
}
