//! When one contract can stand in for another.

use std::collections::{HashMap, HashSet};
use std::{fmt, iter};

use super::{Contract, Direction, Move};

/// The first point at which a contract is not a safe replacement for another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Departure {
    /// A shortest run to that point, as moves of the actual contract.
    pub run: Vec<Move>,
    /// The state that the run leads to in the actual contract.
    pub actual_state: usize,
    /// The state that the run leads to in the expected contract.
    pub expected_state: usize,
    /// What is wrong there.
    pub reason: Reason,
}

/// How the actual contract differs from the expected one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It may make this send, which its peers do not expect.
    ExtraSend(Move),
    /// It sends nothing, where its peers wait for a send such as this one.
    MissingSend(Move),
    /// It offers this receive, which could wait forever or take a message meant for later.
    ExtraReceive(Move),
    /// It does not offer this receive, which its peers may rely on.
    MissingReceive(Move),
    /// Both have the move, with different payloads.
    Payload {
        /// The move in the actual contract.
        actual: Move,
        /// The move in the expected contract.
        expected: Move,
    },
}

/// Where `actual` stops being a safe replacement for `expected`, or `None` if it never does.
///
/// A replacement may send fewer messages, as long as it sends one. It may receive more, but only in
/// a state that listens to one peer, and from that peer: an extra receive anywhere else could take
/// a message that is waiting in its queue for a later state. Payloads must be equal.
///
/// This is about safety alone: no peer gets a message that it cannot handle. A replacement that
/// drops the only way out of a loop passes, although it may starve a third role.
pub fn departure(actual: &Contract, expected: &Contract) -> Option<Departure> {
    struct Visit<'a> {
        states: (usize, usize),
        reached_by: Option<(usize, &'a Move)>,
    }
    let mut visits = vec![Visit { states: (0, 0), reached_by: None }];
    let mut seen = HashSet::from([(0, 0)]);
    let mut at = 0;
    while let Some(&Visit { states: (actual_state, expected_state), reached_by }) = visits.get(at) {
        match shared_moves(actual.moves(actual_state), expected.moves(expected_state)) {
            Ok(shared) => {
                for (ours, theirs) in shared {
                    let states = (ours.target, theirs.target);
                    if seen.insert(states) {
                        visits.push(Visit { states, reached_by: Some((at, ours)) });
                    }
                }
            }
            Err(reason) => {
                let back = iter::successors(reached_by, |&(from, _)| visits[from].reached_by);
                let mut run: Vec<_> = back.map(|(_, step)| step.clone()).collect();
                run.reverse();
                return Some(Departure { run, actual_state, expected_state, reason: *reason });
            }
        }
        at += 1;
    }
    None
}

/// The moves that both states can make, if the first state is a safe replacement for the second.
fn shared_moves<'a>(
    actual: &'a [Move],
    expected: &'a [Move],
) -> Result<Vec<(&'a Move, &'a Move)>, Box<Reason>> {
    let sends = |step: &Move| step.direction == Direction::Send;
    let offered: HashSet<_> = actual.iter().map(Move::key).collect();
    let allowed: HashMap<_, _> = expected.iter().map(|step| (step.key(), step)).collect();
    let only_peer = (expected.first().map(|step| &step.peer))
        .filter(|&peer| expected.iter().all(|step| !sends(step) && step.peer == *peer));
    let depart = |reason| Err(Box::new(reason));

    if !actual.iter().any(sends)
        && let Some(step) = expected.iter().find(|step| sends(step))
    {
        return depart(Reason::MissingSend(step.clone()));
    }
    let mut shared = Vec::new();
    for step in actual {
        match allowed.get(&step.key()) {
            Some(&twin) if twin.payload == step.payload => shared.push((step, twin)),
            Some(&twin) => {
                return depart(Reason::Payload { actual: step.clone(), expected: twin.clone() });
            }
            None if sends(step) => return depart(Reason::ExtraSend(step.clone())),
            None if only_peer == Some(&step.peer) => {}
            None => return depart(Reason::ExtraReceive(step.clone())),
        }
    }
    match expected.iter().find(|step| !sends(step) && !offered.contains(&step.key())) {
        Some(step) => depart(Reason::MissingReceive(step.clone())),
        None => Ok(shared),
    }
}

/// One sentence about the role: `after Lead?Task, it may send Cancel to Target, …`.
impl fmt::Display for Departure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        let hidden = self.run.len().saturating_sub(SHOWN);
        let run: Vec<_> = self.run[hidden..].iter().map(Move::to_string).collect();
        match (run.is_empty(), hidden) {
            (true, _) => write!(f, "at the start")?,
            (false, 0) => write!(f, "after {}", run.join("."))?,
            (false, _) => {
                write!(f, "after {} steps that end in {}", self.run.len(), run.join("."))?
            }
        }
        write!(f, ", it {}", self.reason)
    }
}

/// A predicate whose subject is the role: `may send Cancel to Target, which is not expected`.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ExtraSend(Move { label, peer, .. }) => {
                write!(f, "may send {label} to {peer}, which is not expected there")
            }
            Self::MissingSend(Move { label, peer, .. }) => {
                write!(f, "sends nothing where it is expected to, such as {label} to {peer}")
            }
            Self::ExtraReceive(Move { label, peer, .. }) => {
                write!(f, "waits for {label} from {peer}, which is not meant to be received there")
            }
            Self::MissingReceive(Move { label, peer, .. }) => {
                write!(f, "cannot handle {label} from {peer}, which may arrive there")
            }
            Self::Payload { actual, expected } if actual.payload.text == expected.payload.text => {
                write!(f, "has a different definition of a type in {actual}")
            }
            Self::Payload { actual, expected } => {
                write!(f, "has {actual} where {expected} is expected")
            }
        }
    }
}
