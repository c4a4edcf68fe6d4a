//! A role's local type as a deterministic automaton.

use super::{MessageId, RoleId};
use crate::automaton::Rows;
use crate::id::id;
use crate::source::Span;

id! {
    /// A state of a [`Machine`].
    pub StateId
}

/// A deterministic automaton. A state without transitions is `End`. In a verified protocol it is
/// minimal, a state only sends or only receives, states are numbered breadth-first, and
/// transitions are in source order.
#[derive(Clone, Debug, Default)]
pub struct Machine(Rows<Transition>);

/// One way to leave a state.
#[derive(Clone, Copy, Debug)]
pub struct Transition {
    /// What the role does.
    pub action: Action,
    /// The state that it is in afterwards.
    pub target: StateId,
    /// A step of the source that it comes from.
    pub span: Span,
}

/// A send or a receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Action {
    /// Which of the two.
    pub direction: Direction,
    /// The other role.
    pub peer: RoleId,
    /// The message.
    pub message: MessageId,
}

/// Whether a role speaks or listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// `!`
    Send,
    /// `?`
    Receive,
}

impl Machine {
    /// The state that every machine starts in.
    pub const INITIAL: StateId = StateId::new(0);

    /// Every state, the initial one first.
    pub fn states(&self) -> impl ExactSizeIterator<Item = StateId> + use<> {
        (0..self.0.len()).map(StateId::new)
    }

    /// The ways to leave `state`.
    pub fn transitions(&self, state: StateId) -> &[Transition] {
        &self.0[state.index()]
    }

    /// The transitions of all states.
    pub fn all_transitions(&self) -> &[Transition] {
        self.0.items()
    }

    /// Adds the next state.
    pub(crate) fn push(&mut self, transitions: impl IntoIterator<Item = Transition>) {
        self.0.push(transitions);
    }
}

impl Direction {
    /// `!` or `?`.
    pub fn sign(self) -> char {
        match self {
            Self::Send => '!',
            Self::Receive => '?',
        }
    }
}
