//! The subset construction: the sets of protocol states that a role cannot tell apart.

use petgraph::graph::EdgeIndex;

use super::slice::Slice;
use crate::automaton::Subsets;
use crate::limits::{Budget, Limit};
use crate::model::{Action, InteractionGraph, Machine, RoleId, StateId, Transition};

/// Builds one role's automaton, a view at a time.
pub struct Views<'a> {
    /// The views so far, each with its transitions sorted by action.
    pub machine: Machine,
    graph: &'a InteractionGraph,
    slice: &'a Slice,
    role: RoleId,
    /// Each view, by the nodes that it is entered at.
    entries: Subsets,
    last_seen_in: Vec<u32>,
    scratch: Vec<u32>,
    row: Vec<Transition>,
    view: View,
}

/// What a role may find itself able to do.
pub struct View {
    pub id: StateId,
    /// Sorted by action, then by `last_stop`.
    pub moves: Vec<Move>,
    /// How many of its nodes have no silent edge. Every node leads silently to one of these.
    pub last_stops: usize,
    /// Whether the role's part may be over.
    pub may_be_done: bool,
}

/// One of the role's edges in a view.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub action: Action,
    /// The node that it leaves, if that has no silent edge.
    pub last_stop: Option<u32>,
    pub edge: EdgeIndex,
    target: u32,
}

impl<'a> Views<'a> {
    pub fn new(graph: &'a InteractionGraph, slice: &'a Slice, role: RoleId) -> Self {
        Self {
            machine: Machine::default(),
            graph,
            slice,
            role,
            entries: Subsets::new(slice.len(), slice.initial),
            last_seen_in: vec![u32::MAX; slice.len()],
            scratch: Vec::new(),
            row: Vec::new(),
            view: View {
                id: Machine::INITIAL,
                moves: Vec::new(),
                last_stops: 0,
                may_be_done: false,
            },
        }
    }

    /// Adds the next view to the machine, nearest first, unless all are there.
    pub fn advance(&mut self, budget: &mut Budget) -> Result<Option<&View>, Limit> {
        let index = self.machine.states().len();
        if index == self.entries.len() {
            return Ok(None);
        }
        if self.entries.len() > budget.limits.views {
            return Err(Limit::Views);
        }
        self.close(index, budget)?;
        for moves in self.view.by_action() {
            self.scratch.extend(moves.iter().map(|step| step.target));
            let target = StateId::new(self.entries.number(&mut self.scratch, budget)?);
            self.scratch.clear();
            let span =
                moves.iter().map(|step| self.graph[step.edge].span).min().unwrap_or_default();
            self.row.push(Transition { action: moves[0].action, target, span });
        }
        budget.spend(size_of_val(self.row.as_slice()))?;
        self.machine.push(self.row.drain(..));
        Ok(Some(&self.view))
    }

    /// Follows the silent edges from the entries of view `index`.
    fn close(&mut self, index: usize, budget: &mut Budget) -> Result<(), Limit> {
        let view = &mut self.view;
        (view.id, view.last_stops, view.may_be_done) = (StateId::new(index), 0, false);
        view.moves.clear();
        self.scratch.extend(self.entries.members(index));
        let mut work = 0;
        while let Some(node) = self.scratch.pop() {
            work += 1;
            if std::mem::replace(&mut self.last_seen_in[node as usize], index as u32)
                == index as u32
            {
                continue;
            }
            let silent = &self.slice.silent[node as usize];
            let last_stop = silent.is_empty().then_some(node);
            view.last_stops += usize::from(silent.is_empty());
            view.may_be_done |= node == Slice::DONE;
            view.moves.extend(self.slice.visible[node as usize].iter().filter_map(
                |&(edge, target)| {
                    Some(Move {
                        action: self.graph[edge].action(self.role)?,
                        last_stop,
                        edge,
                        target,
                    })
                },
            ));
            self.scratch.extend(silent);
        }
        view.moves.sort_unstable();
        budget.spend(work + 4 * view.moves.len())
    }
}

impl View {
    pub fn by_action(&self) -> impl Iterator<Item = &[Move]> + Clone {
        self.moves.chunk_by(|a, b| a.action == b.action)
    }
}
