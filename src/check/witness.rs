//! Paths through the interaction graph that show a fault: a shortest one that goes wrong, and the
//! one that the role confuses it with.

use std::collections::VecDeque;
use std::hash::Hash;

use fixedbitset::FixedBitSet;
use petgraph::Incoming;
use petgraph::graph::{EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;

use super::coherence::Fault;
use crate::limits::{Budget, Limit};
use crate::model::{Action, InteractionGraph, Machine, RoleId, StateId};

pub struct Witness {
    /// From the start to where the role is misled. For a mixed choice or a race, it ends with the
    /// message that the role ought to read.
    pub path: Vec<EdgeIndex>,
    /// The position in `path` of the branch that the role does not learn of.
    pub fork: usize,
    /// The branch that the role may believe was taken.
    pub other_branch: EdgeIndex,
    /// The step of that branch that the role acts on.
    pub other_step: EdgeIndex,
}

/// Searches on behalf of one role.
pub struct Tracer<'a> {
    pub graph: &'a InteractionGraph,
    pub role: RoleId,
    pub budget: &'a mut Budget,
}

impl Tracer<'_> {
    pub fn witness(
        &mut self,
        views: &Machine,
        view: StateId,
        fault: &Fault,
    ) -> Result<Witness, Limit> {
        let (Fault::Send(lure)
        | Fault::Finish(lure)
        | Fault::Mixed { send: lure, .. }
        | Fault::Receive { mistaken: lure, .. }) = *fault;
        let lure = self.action(lure);
        let (mut path, due) = match *fault {
            Fault::Mixed { receive: due, .. } | Fault::Receive { expected: due, .. } => {
                let node = self.graph.source(due);
                (self.path_to(views, view, |here| here == node)?, Some(due))
            }
            Fault::Send(_) | Fault::Finish(_) => {
                let is_send = matches!(fault, Fault::Send(_));
                let able = self.leading_to(|action| !is_send || Some(action) == lure)?;
                (self.path_to(views, view, |here| !able.contains(here.index()))?, None)
            }
        };
        let history: Vec<_> = path.iter().filter_map(|&edge| self.action(edge)).collect();
        let mut heard = history.len();
        let before_due = path.len();
        path.extend(due);
        // The latest point from which the same history leads to the lure is the choice to blame.
        let (graph, role, mut seen) = (self.graph, self.role, FxHashSet::default());
        for (fork, &edge) in path.iter().enumerate().rev() {
            heard -= usize::from(fork < before_due && self.action(edge).is_some());
            let step = |heard: usize, edge: EdgeIndex| match graph[edge].action(role) {
                None => Some(heard),
                action => (action == history.get(heard).copied().or(lure)
                    && heard <= history.len())
                .then_some(heard + 1),
            };
            let start = (graph.source(edge), heard);
            if let Some(other) =
                self.search(start, &mut seen, step, |_, heard| heard > history.len())?
            {
                return Ok(Witness {
                    path,
                    fork,
                    other_branch: other[0],
                    other_step: other[other.len() - 1],
                });
            }
        }
        unreachable!("a view holds only what its history leads to")
    }

    /// The shortest way from `start` to the end of the protocol, if there is one.
    pub fn path_to_end(&mut self, start: NodeIndex) -> Result<Option<Vec<EdgeIndex>>, Limit> {
        let graph = self.graph;
        self.search(
            (start, ()),
            &mut FxHashSet::default(),
            |(), _| Some(()),
            |node, ()| graph.outgoing(node).len() == 0,
        )
    }

    /// The role's nearest step from `start`, if it has one.
    pub fn next_step(&mut self, start: NodeIndex) -> Result<Option<EdgeIndex>, Limit> {
        let (graph, role) = (self.graph, self.role);
        let step = |_, edge: EdgeIndex| Some(graph[edge].action(role).is_some());
        let path =
            self.search((start, false), &mut FxHashSet::default(), step, |_, acted| acted)?;
        Ok(path.and_then(|mut path| path.pop()))
    }

    fn action(&self, edge: EdgeIndex) -> Option<Action> {
        self.graph[edge].action(self.role)
    }

    /// The shortest path to a `wanted` node, at which the role is in `view`.
    fn path_to(
        &mut self,
        views: &Machine,
        view: StateId,
        wanted: impl Fn(NodeIndex) -> bool,
    ) -> Result<Vec<EdgeIndex>, Limit> {
        let (graph, role) = (self.graph, self.role);
        let step = |state: StateId, edge: EdgeIndex| {
            let Some(action) = graph[edge].action(role) else { return Some(state) };
            let options = views.transitions(state);
            let option = options.binary_search_by_key(&action, |option| option.action).ok()?;
            // Later views are not built yet.
            Some(options[option].target).filter(|&target| target <= view)
        };
        let start = (graph.initial(), Machine::INITIAL);
        let path = self.search(start, &mut FxHashSet::default(), step, |node, state| {
            state == view && wanted(node)
        })?;
        Ok(path.expect("a view holds only nodes that can be reached in it"))
    }

    /// The nodes from which the role's next action can be a `wanted` one.
    fn leading_to(&mut self, wanted: impl Fn(Action) -> bool) -> Result<FixedBitSet, Limit> {
        let graph = self.graph.petgraph();
        self.budget.spend(graph.edge_count())?;
        let edges =
            graph.edge_references().filter(|edge| self.action(edge.id()).is_some_and(&wanted));
        let mut pending: Vec<_> = edges.map(|edge| edge.source()).collect();
        let mut found = FixedBitSet::with_capacity(graph.node_count());
        while let Some(node) = pending.pop() {
            if !found.put(node.index()) {
                let silent = graph
                    .edges_directed(node, Incoming)
                    .filter(|edge| self.action(edge.id()).is_none());
                pending.extend(silent.map(|edge| edge.source()));
            }
        }
        Ok(found)
    }

    /// Searches the graph, carrying a state that `step` advances or refuses.
    fn search<S: Copy + Eq + Hash>(
        &mut self,
        start: (NodeIndex, S),
        seen: &mut FxHashSet<(NodeIndex, S)>,
        step: impl Fn(S, EdgeIndex) -> Option<S>,
        is_goal: impl Fn(NodeIndex, S) -> bool,
    ) -> Result<Option<Vec<EdgeIndex>>, Limit> {
        let (graph, step) = (self.graph, &step);
        let next = |(node, state)| {
            graph
                .outgoing(node)
                .filter_map(move |edge| Some((edge, (graph.target(edge), step(state, edge)?))))
        };
        shortest_path(start, seen, next, |(node, state)| is_goal(node, state), self.budget)
    }
}

/// The edges of a shortest path from `start` to a goal that avoids what was `seen` before.
pub fn shortest_path<N: Copy + Eq + Hash, E: Copy, I: Iterator<Item = (E, N)>>(
    start: N,
    seen: &mut FxHashSet<N>,
    next: impl Fn(N) -> I,
    is_goal: impl Fn(N) -> bool,
    budget: &mut Budget,
) -> Result<Option<Vec<E>>, Limit> {
    let mut trail: Vec<(Option<u32>, E)> = Vec::new();
    let mut queue = VecDeque::from_iter(seen.insert(start).then_some((start, None)));
    while let Some((node, last)) = queue.pop_front() {
        if is_goal(node) {
            let steps = std::iter::successors(last, |&step: &u32| trail[step as usize].0);
            let mut path: Vec<_> = steps.map(|step| trail[step as usize].1).collect();
            path.reverse();
            return Ok(Some(path));
        }
        for (edge, target) in next(node) {
            budget.spend(16)?;
            if seen.insert(target) {
                queue.push_back((target, Some(trail.len() as u32)));
                trail.push((last, edge));
            }
        }
    }
    Ok(None)
}
