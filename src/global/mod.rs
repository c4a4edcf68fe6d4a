//! From a resolved global type to its interaction graph: expand the calls, check the control
//! flow, and factor branches that open alike.

mod expand;
mod factor;
pub(crate) mod flow;
mod shape;

use std::ops::{Index, Range};

pub(crate) use expand::expand;
pub(crate) use factor::factor;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
pub(crate) use shape::check_shape;

use crate::model::{Action, Direction, MessageId, RoleId};
use crate::source::Span;

/// A protocol's states, and the messages between them. The edges out of a node have one sender,
/// and differ in receiver or label. A node with none is the end. Every node can be reached.
#[derive(Debug, Default)]
pub struct InteractionGraph(DiGraph<Point, Interaction>);

/// A node of an [`InteractionGraph`].
#[derive(Clone, Debug, Default)]
pub struct Point {
    /// The head of the choice that is made here, if any.
    pub choice: Option<Span>,
    edges: Range<u32>,
}

/// An edge of an [`InteractionGraph`]: `from → to: message`.
#[derive(Clone, Copy, Debug)]
pub struct Interaction {
    /// The sender.
    pub from: RoleId,
    /// The receiver.
    pub to: RoleId,
    /// The message.
    pub message: MessageId,
    /// The step, or the label of a branch.
    pub span: Span,
    pub(crate) origin: flow::NodeId,
}

impl InteractionGraph {
    /// Where the protocol starts.
    pub fn initial(&self) -> NodeIndex {
        NodeIndex::new(0)
    }

    /// The graph itself, for petgraph's algorithms.
    pub fn petgraph(&self) -> &DiGraph<Point, Interaction> {
        &self.0
    }

    /// The edges out of `node`, in source order.
    pub fn outgoing(
        &self,
        node: NodeIndex,
    ) -> impl ExactSizeIterator<Item = EdgeIndex> + Clone + use<> {
        self.0[node].edges.clone().map(EdgeIndex::from)
    }

    /// The node that `edge` leaves.
    pub fn source(&self, edge: EdgeIndex) -> NodeIndex {
        self.0.raw_edges()[edge.index()].source()
    }

    /// The node that `edge` leads to.
    pub fn target(&self, edge: EdgeIndex) -> NodeIndex {
        self.0.raw_edges()[edge.index()].target()
    }
}

impl Index<EdgeIndex> for InteractionGraph {
    type Output = Interaction;

    fn index(&self, edge: EdgeIndex) -> &Interaction {
        &self.0[edge]
    }
}

impl Interaction {
    /// What `role` does in this interaction, unless it has no part in it.
    pub fn action(&self, role: RoleId) -> Option<Action> {
        let (direction, peer) = match role {
            _ if role == self.from => (Direction::Send, self.to),
            _ if role == self.to => (Direction::Receive, self.from),
            _ => return None,
        };
        Some(Action { direction, peer, message: self.message })
    }
}
