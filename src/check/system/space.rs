//! The configurations that a search has met, and the steps between them.
//!
//! Only one configuration is held, and moved along the tree of first visits. The others are known
//! by 128-bit fingerprints under a key that is new each time, so no input makes two likely to collide.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::network::{Channel, Network, Step};
use super::schedule::Schedule;
use crate::automaton::Rows;
use crate::check::witness::shortest_path;
use crate::limits::{Budget, Limit};

/// About the bytes that are kept for a step.
pub const STEP_COST: usize = 100;

/// A configuration, by the order in which it was met.
pub type Point = usize;

pub struct Space {
    /// The configuration at `here`.
    pub schedule: Schedule,
    pub edges: Vec<Edge>,
    pub longest_queue: usize,
    here: Point,
    key: RandomState,
    fingerprints: IndexSet<u128, FxBuildHasher>,
    /// For each point but the first, the edge by which it was found.
    parents: Vec<u32>,
}

pub struct Edge {
    from: u32,
    to: u32,
    pub step: Step,
}

impl Space {
    pub fn new(schedule: Schedule) -> Self {
        Self {
            schedule,
            edges: Vec::new(),
            longest_queue: 1,
            here: 0,
            key: RandomState::new(),
            fingerprints: IndexSet::from_iter([0]),
            parents: vec![0],
        }
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    /// The point that `step` leads to from `point`, and whether it is new. If so, moves there.
    pub fn follow(
        &mut self,
        point: Point,
        step: Step,
        budget: &mut Budget,
    ) -> Result<(Point, bool), Limit> {
        self.go_to(point);
        let before = self.fingerprint(step.channel()) ^ self.hash((step.role, step.source));
        self.schedule.shift(step, Network::apply);
        let after = self.fingerprint(step.channel()) ^ self.hash((step.role, step.target));
        let length = self.schedule.network.queue(step.channel()).map_or(0, |queue| queue.len());
        self.longest_queue = self.longest_queue.max(length);
        let (target, is_new) =
            self.fingerprints.insert_full(self.fingerprints[point] ^ before ^ after);
        if is_new {
            self.parents.push(self.edges.len() as u32);
            self.here = target;
        } else {
            self.schedule.shift(step, Network::undo);
        }
        self.edges.push(Edge { from: point as u32, to: target as u32, step });
        budget.spend(STEP_COST + 32 * length).map(|()| (target, is_new))
    }

    pub fn go_to(&mut self, goal: Point) {
        let (mut fork, mut descent) = (goal, Vec::new());
        // A parent comes before its children, so the later of the two is not the fork.
        while self.here != fork {
            let Edge { from, step, .. } = self.edges[self.parents[self.here.max(fork)] as usize];
            if self.here > fork {
                self.schedule.shift(step, Network::undo);
                self.here = from as Point;
            } else {
                descent.push(step);
                fork = from as Point;
            }
        }
        descent.into_iter().rev().for_each(|step| self.schedule.shift(step, Network::apply));
        self.here = goal;
    }

    /// The steps by which `point` was first met.
    pub fn first_run(&self, point: Point) -> Vec<Step> {
        let parent = |point: Point| (point > 0).then(|| &self.edges[self.parents[point] as usize]);
        let back = std::iter::successors(parent(point), |edge| parent(edge.from as Point));
        let mut run = Vec::from_iter(back.map(|edge| edge.step));
        run.reverse();
        run
    }

    /// The nearest goal along the edges so far, and the way there.
    pub fn nearest(
        &self,
        is_goal: impl Fn(Point) -> bool,
        budget: &mut Budget,
    ) -> Option<(Point, Vec<Step>)> {
        let leaving = Rows::invert(self.len(), self.edges.iter().map(|edge| edge.from as usize));
        let next = |point: Point| {
            let edges = leaving[point].iter().map(|&at| &self.edges[at as usize]);
            edges.map(|edge| (edge, edge.to as Point))
        };
        let path = shortest_path(0, &mut FxHashSet::default(), next, is_goal, budget).ok()??;
        Some((
            path.last().map_or(0, |edge| edge.to as Point),
            path.iter().map(|edge| edge.step).collect(),
        ))
    }

    fn fingerprint(&self, channel: Channel) -> u128 {
        self.schedule.network.queue(channel).map_or(0, |queue| self.hash((channel, queue)))
    }

    fn hash(&self, part: impl Hash) -> u128 {
        let mut hasher = self.key.build_hasher();
        part.hash(&mut hasher);
        let low = hasher.finish();
        hasher.write_u8(0);
        u128::from(hasher.finish()) << 64 | u128::from(low)
    }
}
