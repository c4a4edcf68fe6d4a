//! What each role promises, as plain data that outlives the compiler.
//!
//! A [`Contract`] is one role's automaton, written with names so that two programs built from
//! different versions of a protocol can compare theirs. [`departure`] decides whether one contract
//! is a safe replacement for another, and [`Protocol::hash`] recognises an unchanged protocol.

mod digest;
mod subtyping;

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use digest::Digest;
pub use subtyping::{Departure, Reason, departure};

/// The contracts of all the roles of one protocol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protocol {
    /// The protocol's name.
    pub name: String,
    /// One contract for each role.
    pub roles: Vec<Contract>,
    /// How many unread messages each queue must be able to hold for the roles not to deadlock.
    pub queue_bound: usize,
}

/// One role's automaton.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    /// The role's name.
    pub role: String,
    /// The moves out of each state. The role starts in state 0, and a state with none is `End`.
    pub states: Vec<Vec<Move>>,
}

/// One message that a role may send or receive in some state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// Whether the role sends or receives.
    pub direction: Direction,
    /// The role at the other end.
    pub peer: String,
    /// The message's label.
    pub label: String,
    /// What the message carries.
    #[serde(default, skip_serializing_if = "Payload::is_empty")]
    pub payload: Payload,
    /// The state that follows.
    pub target: usize,
}

/// Which way a message goes, as its role sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// To the peer.
    Send,
    /// From the peer.
    Receive,
}

/// A payload's signature: equal signatures mean the same types, all the way down.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Payload {
    /// What stands between the label's parentheses, in canonical spelling: `goal: String, ttl: u32`.
    pub text: String,
    /// A digest of the definitions of the declared types that `text` names, directly or not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub types: Option<Digest>,
}

/// What the generator writes into generated code for the runtime to read.
#[doc(hidden)]
#[derive(Debug, Serialize, Deserialize)]
pub struct Embedded {
    pub protocol: Protocol,
    /// For each role, the Rust name of each state. Empty for a role that was not generated.
    pub state_names: Vec<Vec<String>>,
    /// The label and payload of each variant of the generated message enum.
    pub messages: Vec<(String, Payload)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jsonrpc: Option<serde_json::Value>,
}

impl Protocol {
    /// The contract of the role with this name.
    pub fn role(&self, name: &str) -> Option<&Contract> {
        self.roles.iter().find(|contract| contract.role == name)
    }

    /// A digest of what the roles do. It ignores the protocol's name, and the order of roles,
    /// states and moves.
    pub fn hash(&self) -> Digest {
        let mut roles: Vec<_> = self.roles.iter().map(Contract::hash).collect();
        roles.sort_unstable();
        Digest::of(roles)
    }
}

impl Contract {
    /// The moves out of `state`. A contract may come from a peer, so a state that does not exist
    /// is read as `End`.
    pub fn moves(&self, state: usize) -> &[Move] {
        self.states.get(state).map_or(&[], Vec::as_slice)
    }

    /// A digest of the role's name and automaton. It ignores the order of states and moves.
    pub fn hash(&self) -> Digest {
        let mut digest = Digest::of([&self.role]);
        // States are renumbered in the order in which a search over sorted moves meets them.
        let mut order = vec![0];
        let mut numbers = HashMap::from([(0, 0)]);
        let mut visited = 0;
        while let Some(&state) = order.get(visited) {
            visited += 1;
            let mut moves: Vec<_> = self.moves(state).iter().collect();
            moves.sort_by_key(|step| step.key());
            digest.add(moves.len());
            for step in moves {
                digest.add(step);
                digest.add(&step.payload.text);
                digest.add(step.payload.types.unwrap_or_default());
                digest.add(numbers.entry(step.target).or_insert_with(|| {
                    order.push(step.target);
                    order.len() - 1
                }));
            }
        }
        digest
    }
}

impl Move {
    /// What tells this move from the others of its state.
    fn key(&self) -> (Direction, &str, &str) {
        (self.direction, &self.peer, &self.label)
    }
}

impl Payload {
    /// Whether the message is a bare label.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

/// As in a local type: `Target!Offer(goal: String)`.
impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = match self.direction {
            Direction::Send => '!',
            Direction::Receive => '?',
        };
        write!(f, "{}{mark}{}", self.peer, self.label)?;
        if !self.payload.is_empty() && self.payload.text != self.label {
            write!(f, "({})", self.payload.text)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
