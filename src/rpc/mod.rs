//! JSON-RPC over lines of text, and the rules that give each message a protocol's label.
//!
//! The guard and the typed client both stand on this. It does no I/O, and needs no compiler.

mod json;
mod lines;
mod message;
mod rules;

use std::ops::{Index, IndexMut};

pub use lines::{Line, Lines};
pub use message::{CANCELLED, Id, Malformed, Message, Traffic, code, write};
pub use rules::{Class, Condition, Rule, Rules};
use serde::{Deserialize, Serialize};

/// One end of a conversation. The first role of a protocol is the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The end that starts the other.
    Client,
    /// The end that is started.
    Server,
}

impl Side {
    /// Both, in the order of a protocol's roles.
    pub const BOTH: [Self; 2] = [Self::Client, Self::Server];

    /// The opposite end.
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

impl<T> Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize]
    }
}

impl<T> IndexMut<Side> for [T; 2] {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self[side as usize]
    }
}

impl std::fmt::Display for Side {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Client => "the client",
            Self::Server => "the server",
        })
    }
}
