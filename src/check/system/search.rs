//! Whether roles over unbounded queues can always go on, and read all that is sent.
//!
//! The search follows only the steps that the [`Schedule`] picks. An *ending* is a set of points
//! that it cannot leave: a standstill, or loops with no way out. A role that could move in an
//! ending but is passed over gets its turn. Then every real run can be continued to an ending, so
//! the system is right exactly when no ending leaves a role waiting or a message unread. And those
//! continuations fit in queues as long as the longest that the search met.
//!
//! Only one configuration is held, and moved along the search tree. Points are told apart by
//! 128-bit fingerprints under a key that is new each time, so no input makes two likely to collide.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::fault::{Ending, Violation};
use super::network::{Channel, LOOK_AHEAD, Network, Step};
use super::schedule::{Pick, Schedule};
use crate::automaton::Rows;
use crate::check::witness::shortest_path;
use crate::limits::{Budget, Limit};
use crate::model::{Machine, RoleId};

/// About the bytes that are kept for a step.
const STEP_COST: usize = 100;
/// The shortest run to a fault is looked for with queues up to this long, in this many endings.
const ROOM_FOR_FAULTS: usize = 4;
const MOST_ENDINGS: usize = 64;

#[derive(Default)]
pub struct Rules {
    /// The longest queue to allow.
    pub room: usize,
    /// Whether it is known that no message can overtake one that a role is able to read.
    pub is_race_free: bool,
    /// Sends that may happen, but that nobody may count on. None is the only send of its state.
    pub unreliable: FxHashSet<Step>,
}

pub enum Verdict {
    /// With queues that hold this many messages, or more.
    Proved(usize),
    Violated(Violation),
    /// The limit that was reached, if not [`Rules::room`], and a send that was seen to put more than
    /// so many messages in its queue.
    Inconclusive(Option<Limit>, Option<(Step, usize)>),
}

pub fn decide<'a>(
    machines: impl Iterator<Item = &'a Machine> + Clone,
    rules: &Rules,
    budget: &mut Budget,
) -> Verdict {
    let (mut room, mut overflow, mut violation) = (1, None, None::<Violation>);
    loop {
        let mut search = Search::new(Network::new(machines.clone()), rules, room);
        let limit = search.run(budget).err();
        overflow = search.overflow.map(|step| (step, room)).or(overflow);
        let (is_complete, is_last) =
            (search.overflow.is_none(), limit.is_some() || room >= rules.room);
        let found = search.shortest_violation(Budget::new(budget.limits));
        match found.into_iter().chain(violation.take()).min_by_key(|found| found.run.len()) {
            Some(found) if is_complete || is_last || room >= ROOM_FOR_FAULTS => {
                return Verdict::Violated(found);
            }
            None if is_complete && limit.is_none() && search.endings.is_empty() => {
                return Verdict::Proved(search.longest_queue);
            }
            None if is_last => return Verdict::Inconclusive(limit, overflow),
            found => violation = found,
        }
        room = rules.room.min(2 * room);
    }
}

/// A configuration, by the order in which the search met it.
type Point = usize;

struct Search<'a> {
    rules: &'a Rules,
    room: usize,
    schedule: Schedule,
    /// The point that `schedule` is at.
    here: Point,
    key: RandomState,
    fingerprints: IndexSet<u128, FxBuildHasher>,
    edges: Vec<Edge>,
    /// For each point but the first, the edge by which it was found.
    parents: Vec<u32>,
    /// The points before this one are known to lead to an ending that has been inspected.
    settled: Point,
    /// Unreliable steps that are still to be followed.
    deferred: Vec<(Point, Step)>,
    longest_queue: usize,
    overflow: Option<Step>,
    /// The endings with a fault, and their points.
    endings: Vec<(Range<Point>, Ending)>,
}

struct Edge {
    from: u32,
    to: u32,
    step: Step,
}

/// A point on the path of the depth-first search.
struct Frame {
    point: Point,
    /// The earliest point that it is known to lead to.
    low: Point,
    first_edge: usize,
    steps: std::vec::IntoIter<Step>,
}

impl<'a> Search<'a> {
    fn new(network: Network, rules: &'a Rules, room: usize) -> Self {
        Self {
            rules,
            room,
            schedule: Schedule::new(network, rules.is_race_free),
            here: 0,
            key: RandomState::new(),
            fingerprints: IndexSet::from_iter([0]),
            edges: Vec::new(),
            parents: vec![0],
            settled: 0,
            deferred: Vec::new(),
            longest_queue: 1,
            overflow: None,
            endings: Vec::new(),
        }
    }

    fn run(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        self.explore(budget)?;
        while let Some((point, step)) = self.deferred.pop() {
            if self.follow(point, step, budget)?.1 {
                self.explore(budget)?;
            }
        }
        Ok(())
    }

    /// Visits all that reliable steps lead to from the newest point, finding endings as Tarjan
    /// finds components.
    fn explore(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        let mut path = vec![self.enter(budget)?];
        while let Some(frame) = path.last_mut() {
            match frame.steps.next() {
                Some(step) if self.rules.unreliable.contains(&step) => {
                    self.deferred.push((frame.point, step))
                }
                Some(step) => match self.follow(frame.point, step, budget)? {
                    (_, true) => path.push(self.enter(budget)?),
                    (known, false) => frame.low = frame.low.min(known),
                },
                None if frame.point >= self.settled && frame.low >= frame.point => {
                    frame.steps = self.inspect(frame, budget)?.into_iter();
                }
                None => {
                    let low = frame.low;
                    path.pop();
                    path.last_mut().into_iter().for_each(|parent| parent.low = parent.low.min(low));
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, budget: &mut Budget) -> Result<Frame, Limit> {
        let steps = match self.schedule.pick(|_| true, self.room, budget)? {
            Pick::Steps(steps) => steps,
            Pick::Overflow(_) | Pick::Nobody => Vec::new(),
        };
        Ok(Frame {
            point: self.here,
            low: self.here,
            first_edge: self.edges.len(),
            steps: steps.into_iter(),
        })
    }

    /// The point that `step` leads to from `point`, and whether it is new. If so, moves there.
    fn follow(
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

    /// `frame` and the points after it form an ending, unless a role was passed over there: then
    /// this gives the steps that are its turn.
    fn inspect(&mut self, frame: &Frame, budget: &mut Budget) -> Result<Vec<Step>, Limit> {
        self.go_to(frame.point);
        let (network, edges) = (&self.schedule.network, &self.edges[frame.first_edge..]);
        budget.spend(4 * (network.roles().len() + edges.len()))?;
        let mut moves = vec![false; network.roles().len()];
        edges.iter().for_each(|edge| moves[edge.step.role.index()] = true);
        match self.schedule.pick(|role| !moves[role.index()], self.room, budget)? {
            Pick::Steps(steps) => return Ok(steps),
            Pick::Overflow(step) => self.overflow = self.overflow.or(Some(step)),
            Pick::Nobody => {}
        }
        let is_idle = |role: &RoleId| !moves[role.index()] && !network.is_finished(*role);
        let mut stuck = Vec::from_iter(network.roles().filter(is_idle));
        let hopeful = self.hopeful(&stuck, budget)?;
        stuck.retain(|role| !hopeful.contains(role));
        let receives = edges.iter().filter(|edge| !edge.step.is_send());
        let read = FxHashSet::from_iter(receives.map(|edge| edge.step.channel()));
        let unread =
            Vec::from_iter(network.unread().filter(|channel| match is_idle(&channel.to) {
                true => hopeful.contains(&channel.to) && !network.may_read(*channel),
                false => !read.contains(channel),
            }));
        budget.spend(LOOK_AHEAD * network.unread().count())?;
        self.settled = self.fingerprints.len();
        if !stuck.is_empty() || !unread.is_empty() {
            self.endings.push((frame.point..self.settled, Ending { stuck, unread }));
        }
        Ok(Vec::new())
    }

    /// Those of the `idle` roles that only the bound on queues holds up, as far as one can tell.
    fn hopeful(&self, idle: &[RoleId], budget: &mut Budget) -> Result<FxHashSet<RoleId>, Limit> {
        let mut pending =
            Vec::from_iter(idle.iter().copied().filter(|&role| self.schedule.can_move(role)));
        let (mut customers, mut hopeful) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for &role in idle {
            budget.spend(LOOK_AHEAD / 4 * self.schedule.network.offers(role).len())?;
            for supplier in self.schedule.network.suppliers(role) {
                customers.entry(supplier).or_default().push(role);
            }
        }
        while let Some(role) = pending.pop() {
            hopeful.insert(role);
            pending.extend(customers.remove(&role).into_iter().flatten());
        }
        Ok(hopeful)
    }

    fn shortest_violation(&mut self, mut budget: Budget) -> Option<Violation> {
        self.endings.first()?;
        let leaving =
            Rows::invert(self.parents.len(), self.edges.iter().map(|edge| edge.from as usize));
        let (mut explained, mut found) = (FxHashSet::default(), Vec::new());
        while explained.len() < MOST_ENDINGS.min(self.endings.len()) {
            let ending = |point: Point| {
                let at = self.endings.partition_point(|(points, _)| points.end <= point);
                self.endings
                    .get(at)
                    .is_some_and(|(points, _)| points.contains(&point))
                    .then_some(at)
            };
            let next = |point: Point| {
                leaving[point]
                    .iter()
                    .map(|&at| &self.edges[at as usize])
                    .map(|edge| (edge, edge.to as Point))
            };
            let is_goal = |point| ending(point).is_some_and(|at| !explained.contains(&at));
            let Ok(Some(path)) =
                shortest_path(0, &mut FxHashSet::default(), next, is_goal, &mut budget)
            else {
                break;
            };
            let last = path.last().map_or(0, |edge| edge.to as Point);
            let (at, run) = (ending(last)?, Vec::from_iter(path.iter().map(|edge| edge.step)));
            explained.insert(at);
            self.go_to(last);
            found.extend(self.endings[at].1.violation(&self.schedule.network, &run));
        }
        found.into_iter().min_by_key(|violation| violation.run.len())
    }

    /// Moves the configuration along the search tree, in which a parent comes before its children.
    fn go_to(&mut self, goal: Point) {
        let (mut fork, mut descent) = (goal, Vec::new());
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
