//! Local types as they are written, and the automata that they unfold to.

use std::ops::{Index, IndexMut};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::check::Stop;
use crate::diagnostic::Diagnostic;
use crate::id::id;
use crate::limits::Budget;
use crate::model::{
    Action, Direction, Machine, MessageId, RoleId, StateId, Transition, Vocabulary,
};
use crate::source::Span;
use crate::syntax::ast::Name;

/// The roles of a two-party definition: the one as it is written, and its dual.
pub const ENDS: [&str; 2] = ["Local", "Remote"];

id! {
    /// One of the [`Nodes`].
    pub NodeId
}

/// All the local types of a file and its imports, as one flat graph.
#[derive(Default)]
pub struct Nodes(Vec<Node>);

pub enum Node {
    End,
    Act(Move),
    Choose(Box<[Move]>),
    Jump(NodeId, Span),
    /// It has an error, which is reported already.
    Broken,
}

pub struct Move {
    pub direction: Direction,
    pub peer: Option<Name>,
    pub message: MessageId,
    pub span: Span,
    pub next: NodeId,
}

impl Nodes {
    pub fn push(&mut self, node: Node) -> NodeId {
        self.0.push(node);
        NodeId::new(self.0.len() - 1)
    }

    /// What [`push`](Self::push) gives next.
    pub fn next_id(&self) -> NodeId {
        NodeId::new(self.0.len())
    }

    /// The automaton of the type at `start`, with a state for each place in the source. `peer`
    /// says who is at the other end of a move. Raises `duplicate-label`.
    pub fn unfold(
        &self,
        start: NodeId,
        mut peer: impl FnMut(&Move) -> Result<RoleId, Box<Diagnostic>>,
        vocabulary: &Vocabulary,
        budget: &mut Budget,
    ) -> Result<Machine, Stop> {
        let landing = |node| if let Node::Jump(next, _) = self[node] { next } else { node };
        let mut states = IndexSet::<_, FxBuildHasher>::from_iter([landing(start)]);
        let (mut machine, mut row, mut errors) = (Machine::default(), Vec::new(), Vec::new());
        while let Some(&node) = states.get_index(machine.states().len()) {
            let moves = match &self[node] {
                Node::End => &[],
                Node::Act(only) => std::slice::from_ref(only),
                Node::Choose(options) => options,
                Node::Jump(..) | Node::Broken => return Err(Stop::Errors(errors)),
            };
            budget.spend(2 * size_of::<Transition>() * moves.len())?;
            for step @ &Move { direction, message, span, next, .. } in moves {
                let target = StateId::new(states.insert_full(landing(next)).0);
                match peer(step) {
                    Ok(peer) => row.push(Transition {
                        action: Action { direction, peer, message },
                        target,
                        span,
                    }),
                    Err(error) => errors.push(*error),
                }
            }
            errors.extend(repeated_label(&mut row, vocabulary));
            machine.push(row.drain(..));
        }
        if errors.is_empty() { Ok(machine) } else { Err(Stop::Errors(errors)) }
    }
}

/// The type that receives what `machine` sends and sends what it receives, with `peer`.
pub fn dual(machine: &Machine, peer: RoleId) -> Machine {
    let flip = |step: &Transition| {
        let direction = match step.action.direction {
            Direction::Send => Direction::Receive,
            Direction::Receive => Direction::Send,
        };
        Transition { action: Action { direction, peer, ..step.action }, ..*step }
    };
    let mut dual = Machine::default();
    machine.states().for_each(|state| dual.push(machine.transitions(state).iter().map(flip)));
    dual
}

fn repeated_label(row: &mut [Transition], vocabulary: &Vocabulary) -> Option<Diagnostic> {
    let key = |step: &Transition| (step.action.peer, vocabulary.message(step.action.message).label);
    row.sort_by_key(key);
    let [first, second] = row.array_windows().find(|[first, second]| key(first) == key(second))?;
    let message =
        format!("two options are both called `{}`", vocabulary.label_of(first.action.message));
    let error = Diagnostic::error("duplicate-label", second.span, message);
    Some(
        error
            .label(first.span, "first here")
            .label(second.span, "and again here")
            .help("rename one of them"),
    )
}

impl Index<NodeId> for Nodes {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.0[id.index()]
    }
}

impl IndexMut<NodeId> for Nodes {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.0[id.index()]
    }
}
