//! The receive condition: while a role waits for one peer, can another peer's message for a later
//! point arrive and be taken for one that is due now?

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::rc::Rc;

use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::coherence::Fault;
use crate::automaton::components;
use crate::limits::{Budget, Limit};
use crate::local::views::View;
use crate::model::{Interaction, InteractionGraph, LabelId, RoleId, Vocabulary};

/// Visits to one node that the first search keeps apart. It merges the rest, which can find a race
/// that is not there but never misses one.
const VISITS_KEPT_APART: usize = 4;

pub struct Races<'a> {
    graph: &'a InteractionGraph,
    vocabulary: &'a Vocabulary,
    layout: OnceCell<Layout>,
}

/// What lets a search stop early.
struct Layout {
    /// For each node, a number that no edge increases.
    height: Vec<u32>,
    /// For each sender, receiver and label, the least height at which it is sent.
    lowest: FxHashMap<(RoleId, RoleId, LabelId), u32>,
    /// Whether each node is entered more than one way.
    is_join: Vec<bool>,
}

/// What one path has done to the roles. Both lists are sorted.
#[derive(Clone)]
struct Marks {
    /// Those that wait, directly or not, for the role that is being checked.
    blocked: Vec<RoleId>,
    /// Those whose next message to that role is known, and harmless.
    cleared: Vec<RoleId>,
    /// How many of the view's senders are in neither list.
    suspects: usize,
}

struct Search<'a> {
    races: &'a Races<'a>,
    layout: &'a Layout,
    role: RoleId,
    /// An edge of the view for each sender and label that it takes.
    taken: FxHashMap<(RoleId, LabelId), EdgeIndex>,
    senders: FxHashSet<RoleId>,
    floor: u32,
    seen: FxHashMap<NodeIndex, Vec<Marks>>,
    kept_apart: usize,
    has_merged: bool,
}

impl<'a> Races<'a> {
    pub fn new(graph: &'a InteractionGraph, vocabulary: &'a Vocabulary) -> Self {
        Self { graph, vocabulary, layout: OnceCell::new() }
    }

    /// A race in a view that only receives.
    pub fn find(
        &self,
        role: RoleId,
        view: &View,
        budget: &mut Budget,
    ) -> Result<Option<Fault>, Limit> {
        let layout = self.layout.get_or_init(|| self.lay_out());
        let keyed = view.by_action().map(|moves| {
            ((moves[0].action.peer, self.label(&self.graph[moves[0].edge])), moves[0].edge)
        });
        let taken: FxHashMap<_, _> = keyed.collect();
        let floor = taken
            .keys()
            .map(|&(from, label)| layout.lowest[&(from, role, label)])
            .min()
            .unwrap_or(0);
        let senders = taken.keys().map(|&(from, _)| from).collect();
        let mut search = Search {
            races: self,
            layout,
            role,
            taken,
            senders,
            floor,
            seen: FxHashMap::default(),
            kept_apart: VISITS_KEPT_APART,
            has_merged: false,
        };
        match search.race(view, budget)? {
            Some(_) if search.has_merged => {
                Search { seen: FxHashMap::default(), kept_apart: usize::MAX, ..search }
                    .race(view, budget)
            }
            certain => Ok(certain),
        }
    }

    fn label(&self, interaction: &Interaction) -> LabelId {
        self.vocabulary.message(interaction.message).label
    }

    fn lay_out(&self) -> Layout {
        let (graph, count) = (self.graph, self.graph.petgraph().node_count());
        let (mut height, mut level) = (vec![0; count], 0);
        let successors =
            |node: u32| graph.outgoing(node.into()).map(|edge| graph.target(edge).index() as u32);
        components(count, successors, |members| {
            members.iter().for_each(|&node| height[node as usize] = level);
            level += 1;
        });
        let (mut lowest, mut is_entered, mut is_join) =
            (FxHashMap::default(), vec![false; count], vec![false; count]);
        is_entered[graph.initial().index()] = true;
        for edge in graph.petgraph().raw_edges() {
            let least = lowest
                .entry((edge.weight.from, edge.weight.to, self.label(&edge.weight)))
                .or_insert(u32::MAX);
            *least = height[edge.source().index()].min(*least);
            is_join[edge.target().index()] =
                std::mem::replace(&mut is_entered[edge.target().index()], true);
        }
        Layout { height, lowest, is_join }
    }
}

impl Search<'_> {
    fn race(&mut self, view: &View, budget: &mut Budget) -> Result<Option<Fault>, Limit> {
        let graph = self.races.graph;
        let mut starts: Vec<_> = view
            .moves
            .iter()
            .map(|step| (graph.target(step.edge), step.action.peer, step.edge))
            .collect();
        starts.sort_unstable();
        for same_node in starts.chunk_by(|a, b| a.0 == b.0) {
            let ((node, sender, edge), (_, other_sender, other_edge)) =
                (same_node[0], same_node[same_node.len() - 1]);
            // A sender cannot overtake its own message.
            let cleared = Vec::from_iter((sender == other_sender).then_some(sender));
            if let Some((arrival, mistaken)) = self.from(node, cleared, budget)? {
                let expected = if graph[mistaken].from == sender { other_edge } else { edge };
                return Ok(Some(Fault::Receive { expected, arrival, mistaken }));
            }
        }
        Ok(None)
    }

    /// The shortest path from `start` to a message that can arrive and that the view takes, and
    /// the edge that it is taken for.
    fn from(
        &mut self,
        start: NodeIndex,
        cleared: Vec<RoleId>,
        budget: &mut Budget,
    ) -> Result<Option<(Vec<EdgeIndex>, EdgeIndex)>, Limit> {
        let graph = self.races.graph;
        let marks = Marks {
            blocked: vec![self.role],
            suspects: self.senders.len() - cleared.len(),
            cleared,
        };
        let mut trail: Vec<(Option<usize>, EdgeIndex)> = Vec::new();
        let mut queue = VecDeque::from([(start, Rc::new(marks), None)]);
        while let Some((node, mut marks, step)) = queue.pop_front() {
            if marks.suspects == 0
                || self.layout.height[node.index()] < self.floor
                || self.is_covered(node, &mut marks, budget)?
            {
                continue;
            }
            let edges = graph.outgoing(node);
            budget.spend(edges.len() * if edges.len() > 1 { 16 + marks.len() } else { 8 })?;
            for (edge, mut marks) in edges.clone().zip(std::iter::repeat_n(marks, edges.len())) {
                let Interaction { from, to, .. } = graph[edge];
                trail.push((step, edge));
                if marks.blocked.binary_search(&from).is_ok() {
                    if let Err(place) = marks.blocked.binary_search(&to) {
                        let was_suspect = self.is_suspect(&marks, to);
                        let marks = Rc::make_mut(&mut marks);
                        marks.blocked.insert(place, to);
                        marks.suspects -= usize::from(was_suspect);
                    }
                } else if to == self.role && self.is_suspect(&marks, from) {
                    if let Some(&mistaken) = self.taken.get(&(from, self.races.label(&graph[edge])))
                    {
                        let steps =
                            std::iter::successors(Some(trail.len() - 1), |&step| trail[step].0);
                        let mut arrival: Vec<_> = steps.map(|step| trail[step].1).collect();
                        arrival.reverse();
                        return Ok(Some((arrival, mistaken)));
                    }
                    let marks = Rc::make_mut(&mut marks);
                    marks.cleared.insert(marks.cleared.partition_point(|&role| role < from), from);
                    marks.suspects -= 1;
                }
                queue.push_back((graph.target(edge), marks, Some(trail.len() - 1)));
            }
        }
        Ok(None)
    }

    fn is_suspect(&self, marks: &Marks, role: RoleId) -> bool {
        self.senders.contains(&role) && !marks.rules_out(role)
    }

    /// Whether earlier visits to `node` found all that this one could. If not, records this one,
    /// and leaves in `marks` what it has to go on with.
    fn is_covered(
        &mut self,
        node: NodeIndex,
        marks: &mut Rc<Marks>,
        budget: &mut Budget,
    ) -> Result<bool, Limit> {
        if !self.layout.is_join[node.index()] {
            return Ok(false);
        }
        let visits = self.seen.entry(node).or_default();
        for earlier in visits.iter_mut() {
            budget.spend(earlier.len())?;
            if earlier.blocked.iter().all(|role| marks.blocked.binary_search(role).is_ok()) {
                if earlier.cleared.iter().all(|&role| marks.rules_out(role)) {
                    return Ok(true);
                }
                // Senders are independent, so two visits with the same blocked roles add up.
                if earlier.blocked.len() == marks.blocked.len() {
                    earlier.cleared.retain(|&role| marks.rules_out(role));
                    return Ok(false);
                }
            }
        }
        budget.spend(64 + 4 * marks.len())?;
        if visits.len() == self.kept_apart
            && let Some(last) = visits.pop()
        {
            self.has_merged = true;
            *marks = Rc::new(marks.common(&last, &self.senders));
        }
        visits.push(Marks::clone(marks));
        Ok(false)
    }
}

impl Marks {
    /// What holds on both paths.
    fn common(&self, other: &Self, senders: &FxHashSet<RoleId>) -> Self {
        let is_blocked = |role: &RoleId| {
            [self, other].iter().all(|marks| marks.blocked.binary_search(role).is_ok())
        };
        let mut roles = [&self.blocked[..], &self.cleared].concat();
        roles.sort_unstable();
        roles.dedup();
        roles.retain(|&role| other.rules_out(role));
        let suspects = senders.len() - roles.iter().filter(|role| senders.contains(role)).count();
        let (blocked, cleared) = roles.into_iter().partition(is_blocked);
        Self { blocked, cleared, suspects }
    }

    fn len(&self) -> usize {
        self.blocked.len() + self.cleared.len()
    }

    fn rules_out(&self, role: RoleId) -> bool {
        self.blocked.binary_search(&role).is_ok() || self.cleared.binary_search(&role).is_ok()
    }
}
