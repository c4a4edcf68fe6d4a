//! Protocols that passed every check: what projection, generation, drawing and monitoring read.

mod machine;
mod vocabulary;

use std::sync::Arc;

pub use machine::{Action, Direction, Machine, StateId, Transition};
use smol_str::SmolStr;
pub use vocabulary::{
    Field, LabelId, Message, MessageId, Scalar, Type, TypeBody, TypeDef, TypeId, Vocabulary,
};

pub use crate::global::{Interaction, InteractionGraph};
use crate::id::id;
use crate::jsonrpc::Binding;
use crate::source::Span;
use crate::syntax::spell_label;

id! {
    /// A role, by its position in [`Protocol::roles`].
    pub RoleId
}

/// A verified protocol. Only [`Analysis::verified`](crate::Analysis::verified) gives one out.
#[derive(Debug)]
#[non_exhaustive]
pub struct Protocol {
    /// Its name.
    pub name: SmolStr,
    /// Its declaration.
    pub span: Span,
    /// Its roles, in the order they are declared or first mentioned.
    pub roles: Vec<Role>,
    /// The messages and types that its roles refer to.
    pub vocabulary: Arc<Vocabulary>,
    /// Its global view; a protocol made of local types has none.
    pub graph: Option<InteractionGraph>,
    /// The least queue capacity at which it is known to be free of deadlock.
    pub queue_bound: usize,
    /// How its labels map to JSON-RPC, if a `jsonrpc` block says so.
    pub binding: Option<Binding>,
}

/// One participant.
#[derive(Debug)]
#[non_exhaustive]
pub struct Role {
    /// Its name.
    pub name: SmolStr,
    /// Where it is declared or first mentioned.
    pub span: Span,
    /// Its local type, as a minimal automaton.
    pub machine: Machine,
    /// What it holds in each state; empty if the protocol uses no capabilities.
    pub holdings: Vec<Arc<Holding>>,
}

/// What a role holds on every path to a state.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Holding {
    /// The capabilities that it holds whole.
    pub capabilities: Vec<SmolStr>,
    /// The governed labels that it has the right to send.
    pub labels: Vec<LabelId>,
}

impl Protocol {
    /// The role with this id.
    pub fn role(&self, id: RoleId) -> &Role {
        &self.roles[id.index()]
    }

    /// Every role with its id.
    pub fn each_role(&self) -> impl Iterator<Item = (RoleId, &Role)> {
        self.roles.iter().enumerate().map(|(index, role)| (RoleId::new(index), role))
    }

    /// The role called `name`.
    pub fn find_role(&self, name: &str) -> Option<RoleId> {
        self.roles.iter().position(|role| role.name == name).map(RoleId::new)
    }

    /// Its doc comment, without the `///`.
    pub fn docs(&self) -> Option<&str> {
        self.vocabulary.docs(self.span)
    }

    /// The declared types that its messages use, directly or not, in the order they are declared.
    pub fn types(&self) -> Vec<TypeId> {
        let transitions = self.roles.iter().flat_map(|role| role.machine.all_transitions());
        self.vocabulary.types_in(transitions.map(|transition| transition.action.message))
    }
}

impl Role {
    /// What it holds in `state`, if the protocol uses capabilities.
    pub fn holding(&self, state: StateId) -> Option<&Holding> {
        self.holdings.get(state.index()).map(Arc::as_ref)
    }
}

impl Holding {
    /// `holds Write: the right to send Get, Put`
    pub fn spell(&self, vocabulary: &Vocabulary) -> String {
        let labels: Vec<_> =
            self.labels.iter().map(|&label| spell_label(vocabulary.label(label))).collect();
        match (self.capabilities.join(", "), labels.join(", ")) {
            (capabilities, labels) if capabilities.is_empty() && labels.is_empty() => {
                "holds nothing".into()
            }
            (capabilities, labels) if capabilities.is_empty() => {
                format!("holds the right to send {labels}")
            }
            (capabilities, labels) if labels.is_empty() => format!("holds {capabilities}"),
            (capabilities, labels) => format!("holds {capabilities}: the right to send {labels}"),
        }
    }
}
