//! Systems of hand-written local types: proved, violated or inconclusive.
//!
//! Raises `deadlock`, `orphaned-send`, `unexpected-message`, `starvation`, `inconclusive` and
//! `departure`, and the errors about peers that [`Nodes::unfold`] leaves to its caller.
//!
//! [`Nodes::unfold`]: crate::local::written::Nodes::unfold

mod conform;
mod explain;
mod fault;
mod merges;
mod network;
mod schedule;
mod search;
mod space;

use rustc_hash::FxHashMap;

use super::Stop;
use crate::automaton::minimise;
use crate::diagnostic::{Diagnostic, count, list};
use crate::limits::Budget;
use crate::local::written::{ENDS, Move, NodeId, dual};
use crate::model::{Machine, Protocol, Role, RoleId};
use crate::resolve::local::{Kind, System};
use crate::resolve::{Program, Speller};
use crate::syntax::ast::Name;
pub use conform::{conversation, culprit, place};
pub use network::Step;
pub use search::{Rules, Verdict, decide};

/// The systems that are proved. `globals` holds, by `GlobalId`, each global type that passed.
pub fn check(
    program: &Program,
    globals: &[Option<Protocol>],
    budget: &mut Budget,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Protocol> {
    let (mut proved, mut speller) = (Vec::new(), Speller::default());
    for system in &program.systems {
        let mut checker = Checker { program, system, budget, speller: &mut speller };
        let outcome = match &system.kind {
            Kind::Binary(start) => checker.binary(*start),
            Kind::Roles(roles, None) => checker.roles(roles, None),
            Kind::Roles(roles, Some(id)) => match &globals[id.index()] {
                Some(protocol) => checker.roles(roles, Some(protocol)),
                None => Err(Stop::Errors(Vec::from_iter(conform::unchecked(
                    &system.name,
                    &program.globals[id.index()],
                )))),
            },
        };
        match outcome {
            Ok(protocol) => proved.push(protocol),
            Err(Stop::Errors(errors)) => diagnostics.extend(errors),
            Err(Stop::Limit(limit)) => {
                diagnostics.push(budget.limits.refuse(limit, system.name.span));
                break;
            }
        }
    }
    proved
}

/// The queue bound with which the roles of `system` are proved, or why they are not. If it has been
/// minimised, `written` is what it was before.
pub fn prove(
    system: &Protocol,
    written: &Protocol,
    rules: &Rules,
    budget: &mut Budget,
) -> Result<usize, Box<Diagnostic>> {
    let machines = system.roles.iter().map(|role| &role.machine);
    match decide(machines.clone(), rules, budget) {
        Verdict::Proved(bound) => Ok(bound),
        Verdict::Violated(found) => {
            Err(explain::violated(written, &search::shorten(machines, found, budget)).into())
        }
        Verdict::Inconclusive(limit, overflow) => {
            Err(explain::inconclusive(system, limit, overflow, &budget.limits).into())
        }
    }
}

struct Checker<'a> {
    program: &'a Program<'a>,
    system: &'a System,
    budget: &'a mut Budget,
    speller: &'a mut Speller,
}

impl Checker<'_> {
    /// A type and its dual need no proof: only one of them speaks at a time, and the other is ready.
    fn binary(&mut self, start: NodeId) -> Result<Protocol, Stop> {
        let (name, mut named) = (&self.system.name, None::<Name>);
        let peer = |step: &Move| match (&step.peer, &named) {
            (Some(peer), Some(first)) if peer.text != first.text => {
                Err(several_peers(name, first, peer))
            }
            (peer, _) => {
                named = named.take().or_else(|| peer.clone());
                Ok(RoleId::new(1))
            }
        };
        let unfolded = self.system.nodes.unfold(start, peer, &self.program.vocabulary, self.budget);
        let local = minimise(&unfolded?);
        let remote = dual(&local, RoleId::new(0));
        let ends = ENDS.iter().zip([local, remote]);
        Ok(self.protocol(
            ends.map(|(&end, machine)| role(&Name { text: end.into(), ..*name }, machine))
                .collect(),
        ))
    }

    fn roles(
        &mut self,
        roles: &[(Name, NodeId)],
        implemented: Option<&Protocol>,
    ) -> Result<Protocol, Stop> {
        let written = self.unfold(roles)?;
        let minimal = roles
            .iter()
            .zip(&written.roles)
            .map(|((name, _), written)| role(name, minimise(&written.machine)));
        let mut system = self.protocol(minimal.collect());
        let mut rules = Rules { room: self.budget.limits.queue, ..Rules::default() };
        let mut advice = None;
        if let Some(protocol) = implemented {
            let different =
                conform::conform(&self.system.name, &written, protocol).map_err(Stop::Errors)?;
            if different.is_empty() {
                return Ok(system);
            }
            // Their runs are runs of the protocol. But one that sends less may starve another.
            rules.is_race_free = true;
            let different = list(different.iter().map(|role| &role.name), "and");
            advice = Some(format!(
                "{} relies on a send that is left out in the type of {different}",
                protocol.name
            ));
        }
        system.queue_bound =
            prove(&system, &written, &rules, self.budget).map_err(|mut error| {
                error.help = advice.filter(|_| error.code != "inconclusive").or(error.help);
                Stop::Errors(vec![*error])
            })?;
        Ok(system)
    }

    fn unfold(&mut self, roles: &[(Name, NodeId)]) -> Result<Protocol, Stop> {
        let ids = FxHashMap::from_iter(
            roles.iter().enumerate().map(|(id, (name, _))| (&name.text, RoleId::new(id))),
        );
        let (mut unfolded, mut errors) = (Vec::new(), Vec::new());
        for (own, (name, start)) in roles.iter().enumerate() {
            let peer =
                |step: &Move| match step.peer.as_ref().map(|peer| (peer, ids.get(&peer.text))) {
                    None if roles.len() == 2 => Ok(RoleId::new(1 - own)),
                    None => Err(no_peer(&self.system.name, step, roles.len())),
                    Some((_, Some(&id))) if id.index() != own => Ok(id),
                    Some((_, Some(_))) => {
                        let message = format!("{} exchanges a message with itself", name.text);
                        Err(Diagnostic::error("self-message", step.span, message)
                            .help("name the role at the other end")
                            .into())
                    }
                    Some((peer, None)) => {
                        let known = roles.iter().map(|(name, _)| name.text.as_str());
                        let mut error = self.speller.unknown("unknown-role", "role", peer, known);
                        error.help.get_or_insert_with(|| {
                            format!("add `role {} = …` to the system", peer.text)
                        });
                        Err(error.into())
                    }
                };
            match self.system.nodes.unfold(*start, peer, &self.program.vocabulary, self.budget) {
                Ok(machine) => unfolded.push(role(name, machine)),
                Err(Stop::Errors(more)) => errors.extend(more),
                Err(limit) => return Err(limit),
            }
        }
        if unfolded.len() == roles.len() {
            Ok(self.protocol(unfolded))
        } else {
            Err(Stop::Errors(errors))
        }
    }

    fn protocol(&self, roles: Vec<Role>) -> Protocol {
        Protocol {
            name: self.system.name.text.clone(),
            span: self.system.span,
            roles,
            vocabulary: self.program.vocabulary.clone(),
            graph: None,
            queue_bound: 1,
            binding: None,
        }
    }
}

fn role(name: &Name, machine: Machine) -> Role {
    Role { name: name.text.clone(), span: name.span, machine, holdings: Vec::new() }
}

fn several_peers(name: &Name, first: &Name, second: &Name) -> Box<Diagnostic> {
    let message = format!(
        "{} talks to both {} and {}, so it cannot stand alone",
        name.text, first.text, second.text
    );
    let help =
        format!("put it in a `system` with the types of its peers: `role {} = …`", name.text);
    Diagnostic::error("unknown-role", name.span, message).help(help).into()
}

fn no_peer(system: &Name, step: &Move, roles: usize) -> Box<Diagnostic> {
    let message = format!(
        "{} has {}, so this has to say who is at the other end",
        system.text,
        count(roles, "role")
    );
    let help =
        "write the peer first, as in `B!Request` or `B &{ … }`; only two roles may leave it out";
    Diagnostic::error("unknown-role", step.span, message).help(help).into()
}
