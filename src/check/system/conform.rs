//! `system S implements P`: each role against its projection.

use rustc_hash::FxHashMap;

use crate::codegen::contract;
use crate::contract::{Contract, Departure, Direction, Move, Reason, departure};
use crate::diagnostic::{Diagnostic, Event, EventKind, list};
use crate::model::{Protocol, Role, StateId};
use crate::resolve::Global;
use crate::source::Span;
use crate::syntax::ast::{Form, Name};

/// Whether each role of `system` is a safe replacement for its projection. If so, gives those
/// that are not the same as it.
pub fn conform<'a>(
    name: &Name,
    system: &'a Protocol,
    protocol: &Protocol,
) -> Result<Vec<&'a Role>, Vec<Diagnostic>> {
    let (written, projected) = (contract(system), contract(protocol));
    let mut unplayed = FxHashMap::from_iter(
        protocol.roles.iter().zip(&projected.roles).map(|pair| (&pair.0.name, pair)),
    );
    let (mut errors, mut different) = (Vec::new(), Vec::new());
    for (role, actual) in system.roles.iter().zip(&written.roles) {
        let Some((projection, expected)) = unplayed.remove(&role.name) else {
            let message = format!("{} has no role called `{}`", protocol.name, role.name);
            errors.push(Diagnostic::error("departure", role.span, message));
            continue;
        };
        match departure(actual, expected) {
            Some(departure) => errors.push(departs(
                (role, actual),
                (projection, expected),
                &protocol.name,
                &departure,
            )),
            None => different.extend(departure(expected, actual).map(|_| role)),
        }
    }
    for (missing, _) in
        unplayed.into_values().filter(|(role, _)| !role.machine.all_transitions().is_empty())
    {
        let message = format!("{} does not say what {} does", name.text, missing.name);
        let help = format!("add its type; `mpst project --role {}` prints one", missing.name);
        let error = Diagnostic::error("departure", name.span, message);
        errors.push(error.label(missing.span, format!("a role of {}", protocol.name)).help(help));
    }
    if errors.is_empty() { Ok(different) } else { Err(errors) }
}

/// The moves of `role` as a conversation.
pub fn conversation<'a>(role: &str, moves: impl IntoIterator<Item = &'a Move>) -> Vec<Event> {
    let event = |step: &Move| {
        let (from, to) = match step.direction {
            Direction::Send => (role.into(), step.peer.clone()),
            Direction::Receive => (step.peer.clone(), role.into()),
        };
        Event { kind: EventKind::Exchange, from, to, label: step.label.clone(), note: None }
    };
    moves.into_iter().map(event).collect()
}

/// Where `role`, whose contract this is, has the move `step` after `run`. If it has none, where it
/// goes on, or else where it last acted.
pub fn place(role: &Role, contract: &Contract, run: &[Move], step: &Move) -> Span {
    let offers = |state| role.machine.transitions(StateId::new(state));
    let find = |state, step: &Move| {
        let is_twin = |own: &Move| {
            (own.direction, &own.peer, &own.label) == (step.direction, &step.peer, &step.label)
        };
        contract.moves(state).iter().position(is_twin).map(|at| &offers(state)[at])
    };
    let (state, last) = run.iter().fold((0, role.span), |(state, last), step| {
        find(state, step).map_or((state, last), |taken| (taken.target.index(), taken.span))
    });
    find(state, step).or(offers(state).first()).map_or(last, |offer| offer.span)
}

/// The move that a departure is about.
pub fn culprit(departure: &Departure) -> &Move {
    let (Reason::ExtraSend(step)
    | Reason::MissingSend(step)
    | Reason::ExtraReceive(step)
    | Reason::MissingReceive(step)
    | Reason::Payload { actual: step, .. }) = &departure.reason;
    step
}

/// The error for implementing a protocol that has no projections, unless it has its own.
pub fn unchecked(name: &Name, global: &Global) -> Option<Diagnostic> {
    let message = format!("{} is `aux`, so it has no projections to implement", global.name);
    let error = Diagnostic::error("departure", name.span, message);
    (global.form == Form::Aux)
        .then(|| error.help("remove `aux`, or implement a protocol that calls it"))
}

fn departs(
    actual: (&Role, &Contract),
    expected: (&Role, &Contract),
    protocol: &str,
    departure: &Departure,
) -> Diagnostic {
    let (name, Departure { run, reason, .. }) = (&actual.0.name, departure);
    let [here, there] =
        [actual, expected].map(|(role, contract)| place(role, contract, run, culprit(departure)));
    let due = expected.1.moves(departure.expected_state);
    let due = match due.is_empty() {
        true => format!("in {protocol}, {name} has nothing more to do"),
        false => format!("in {protocol}, it goes on with {}", list(due, "or")),
    };
    let help = match reason {
        Reason::ExtraSend(_) | Reason::MissingSend(_) => {
            "a role may leave out some sends of a choice, but not all, and may add none"
        }
        Reason::ExtraReceive(_) => {
            "a role may handle more only where it listens to one peer, and from that peer; elsewhere it could take a message meant for later"
        }
        Reason::MissingReceive(_) => {
            "a role has to handle every message that the protocol lets arrive"
        }
        Reason::Payload { .. } => "use the protocol's payload",
    };
    let mut error = Diagnostic::error(
        "departure",
        here,
        format!("{name} departs from {protocol}: it {reason}"),
    );
    error.run = conversation(name, run);
    error.label(here, format!("{name} departs here")).label(there, due).help(help)
}
