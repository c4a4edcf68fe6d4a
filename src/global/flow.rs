//! A global type as a control-flow graph: flat, with rejoining branches shared.

use std::ops::{Index, IndexMut};
use std::rc::Rc;

use crate::id::id;
use crate::model::{MessageId, RoleId};
use crate::resolve::{CapabilityId, GlobalId};
use crate::source::Span;
use crate::syntax::ast::Handover;

id! {
    /// A node of a [`Flow`].
    pub NodeId
}

#[derive(Clone)]
pub struct Flow(pub Vec<Node>);

#[derive(Clone)]
pub enum Node {
    End,
    Goto(NodeId, Span),
    Send(Send),
    Choice(Box<Choice>),
    Call(Box<Call>),
}

#[derive(Clone)]
pub struct Send {
    pub from: RoleId,
    pub to: RoleId,
    pub message: MessageId,
    pub gifts: Option<Rc<[(Handover, CapabilityId)]>>,
    pub span: Span,
    pub next: NodeId,
}

#[derive(Clone)]
pub struct Choice {
    pub at: RoleId,
    /// Its head: `choice at A` or `A → B`.
    pub span: Span,
    /// Where each branch starts, and its first step.
    pub branches: Vec<(NodeId, Span)>,
}

#[derive(Clone)]
pub struct Call {
    pub callee: GlobalId,
    pub roles: Rc<[RoleId]>,
    pub span: Span,
    /// What follows the call; once calls are expanded, the callee's first step.
    pub next: NodeId,
}

impl Flow {
    pub const END: NodeId = NodeId::new(0);
    pub const START: NodeId = NodeId::new(1);

    pub fn new() -> Self {
        Self(vec![Node::End, Node::End])
    }

    pub fn push(&mut self, node: Node) -> NodeId {
        self.0.push(node);
        NodeId::new(self.0.len() - 1)
    }

    /// A node to be filled in later.
    pub fn reserve(&mut self) -> NodeId {
        self.push(Node::End)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.0.iter().filter_map(|node| match node {
            Node::Call(call) => Some(&**call),
            _ => None,
        })
    }
}

impl Node {
    pub fn successors(&self) -> impl Iterator<Item = NodeId> {
        let (next, branches): (_, &[_]) = match self {
            Self::End => (None, &[]),
            Self::Goto(next, _) | Self::Send(Send { next, .. }) => (Some(*next), &[]),
            Self::Call(call) => (Some(call.next), &[]),
            Self::Choice(choice) => (None, &choice.branches),
        };
        next.into_iter().chain(branches.iter().map(|&(start, _)| start))
    }

    pub fn span(&self) -> Option<Span> {
        match self {
            Self::End => None,
            Self::Goto(_, span) | Self::Send(Send { span, .. }) => Some(*span),
            Self::Choice(choice) => Some(choice.span),
            Self::Call(call) => Some(call.span),
        }
    }
}

impl Index<NodeId> for Flow {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.0[id.index()]
    }
}

impl IndexMut<NodeId> for Flow {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.0[id.index()]
    }
}
