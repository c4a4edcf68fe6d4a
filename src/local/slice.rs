//! The interaction graph as each role sees it, without a pass over the whole graph for each.
//!
//! A slice keeps the edges of some roles and shrinks the rest, which are silent. The roles are
//! split into parts again and again, each part narrowing its parent's slice, so the work for `n`
//! roles is about `log n` passes.

use std::ops::Range;

use petgraph::graph::EdgeIndex;

use crate::automaton::{Rows, components};
use crate::limits::{Budget, Limit};
use crate::model::{InteractionGraph, RoleId};

/// A graph with the same visible behaviour as the interaction graph. Once narrowed, its silent
/// edges form no cycle, and [`Slice::DONE`] is the only node from which nothing visible follows.
#[derive(Default)]
pub struct Slice {
    pub initial: u32,
    /// Sorted.
    pub silent: Rows<u32>,
    pub visible: Rows<(EdgeIndex, u32)>,
}

/// Calls `visit` with the slice of each of the roles `0..roles`, in order.
pub fn each_role(
    graph: &InteractionGraph,
    roles: usize,
    budget: &mut Budget,
    visit: &mut impl FnMut(RoleId, &Slice, &mut Budget) -> Result<(), Limit>,
) -> Result<(), Limit> {
    let mut whole = Slice::default();
    for node in graph.petgraph().node_indices() {
        whole.silent.push([]);
        whole
            .visible
            .push(graph.outgoing(node).map(|edge| (edge, graph.target(edge).index() as u32)));
    }
    whole.divide(graph, 0..roles, budget, visit)
}

impl Slice {
    pub const DONE: u32 = 0;

    pub fn len(&self) -> usize {
        self.silent.len()
    }

    fn divide(
        &self,
        graph: &InteractionGraph,
        roles: Range<usize>,
        budget: &mut Budget,
        visit: &mut impl FnMut(RoleId, &Slice, &mut Budget) -> Result<(), Limit>,
    ) -> Result<(), Limit> {
        let width = roles.len().div_ceil(4).max(1);
        for start in roles.clone().step_by(width) {
            let part = start..roles.end.min(start + width);
            budget.spend(self.len() + self.silent.items().len() + self.visible.items().len())?;
            let slice = self.narrow(|edge| {
                [graph[edge].from, graph[edge].to].iter().any(|role| part.contains(&role.index()))
            });
            match part.len() {
                1 => visit(RoleId::new(start), &slice, budget)?,
                _ => slice.divide(graph, part, budget, visit)?,
            }
        }
        Ok(())
    }

    /// Silences the edges that are not `kept`. A silent cycle becomes one node, and a node that
    /// offers nothing beyond one of its successors becomes that successor.
    fn narrow(&self, kept: impl Fn(EdgeIndex) -> bool) -> Self {
        const UNPLACED: u32 = u32::MAX;
        let silent = |node: u32| {
            let silenced = self.visible[node as usize].iter().filter(|&&(edge, _)| !kept(edge));
            silenced.map(|&(_, target)| target).chain(self.silent[node as usize].iter().copied())
        };
        let mut narrow = Self::default();
        narrow.silent.push([]);
        narrow.visible.push([]);
        let mut place = vec![UNPLACED; self.len()];
        let (mut next, mut own) = (Vec::new(), Vec::new());
        components(self.len(), silent, |members| {
            next.clear();
            for &node in members {
                next.extend(
                    silent(node).map(|next| place[next as usize]).filter(|&next| next != UNPLACED),
                );
                own.extend(self.visible[node as usize].iter().filter(|&&(edge, _)| kept(edge)));
            }
            next.sort_unstable();
            next.dedup();
            let leads_to =
                |last: u32, next: &u32| narrow.silent[last as usize].binary_search(next).is_ok();
            let node = match next.split_last() {
                None if own.is_empty() => Self::DONE,
                Some((&last, rest))
                    if own.is_empty() && rest.iter().all(|next| leads_to(last, next)) =>
                {
                    last
                }
                _ => {
                    narrow.silent.push(next.iter().copied());
                    narrow.visible.push(own.drain(..));
                    narrow.len() as u32 - 1
                }
            };
            members.iter().for_each(|&member| place[member as usize] = node);
        });
        narrow.initial = place[self.initial as usize];
        narrow
            .visible
            .items_mut()
            .iter_mut()
            .for_each(|(_, target)| *target = place[*target as usize]);
        narrow
    }
}
