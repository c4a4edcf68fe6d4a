//! Whether roles over unbounded queues can always go on, and read all that is sent.
//!
//! The search follows only the steps that the [`Schedule`] picks. An *ending* is a set of points
//! that it cannot leave: a standstill, or loops with no way out. A role that could move in an
//! ending but is passed over gets its turn. Then every real run can be continued to an ending, so
//! the system is right exactly when no ending leaves a role waiting or a message unread. And those
//! continuations fit in queues as long as the longest that the search met.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::fault::{Ending, Violation};
use super::network::{Network, Step};
use super::schedule::{Pick, Schedule};
use super::space::{Point, STEP_COST, Space};
use crate::limits::{Budget, Limit, Limits};
use crate::model::Machine;

/// A role that seems to go on may only be held up by a queue, unless that can be this long.
const AMPLE_ROOM: usize = 8;
/// What may be spent on looking for a shorter run to a fault.
const SHORTENING: usize = 4_000_000;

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
    /// The limit that was reached, if not [`Rules::room`], and a send that was seen to put more
    /// than so many messages in its queue.
    Inconclusive(Option<Limit>, Option<(Step, usize)>),
}

/// Searches with ever longer queues.
pub fn decide<'a>(
    machines: impl Iterator<Item = &'a Machine> + Clone,
    rules: &Rules,
    budget: &mut Budget,
) -> Verdict {
    let (mut room, mut overflow, mut violation) = (1, None, None);
    loop {
        let space = Space::new(Schedule::new(Network::new(machines.clone()), rules.is_race_free));
        let mut search = Search {
            rules,
            room,
            space,
            settled: 0,
            deferred: Vec::new(),
            overflow: None,
            endings: Vec::new(),
        };
        let limit = search.run(budget).err();
        let is_complete = search.overflow.is_none() && limit.is_none();
        if is_complete && search.endings.is_empty() {
            return Verdict::Proved(search.space.longest_queue);
        }
        overflow = search.overflow.map(|step| (step, room)).or(overflow);
        let is_last = is_complete || limit.is_some() || room >= rules.room;
        let found = violation.into_iter().chain(search.violation(budget.limits));
        match found.min_by_key(|found: &Violation| !found.is_plain) {
            Some(found) if found.is_plain || is_last || room >= AMPLE_ROOM => {
                return Verdict::Violated(found);
            }
            None if is_last => return Verdict::Inconclusive(limit, overflow),
            found => violation = found,
        }
        room = rules.room.min(2 * room);
    }
}

/// A shortest run to a plain fault, if that is shorter than the one `found`, or else that one. This
/// tries every order of steps, with short queues first, and in a large system it soon gives up.
pub fn shorten<'a>(
    machines: impl Iterator<Item = &'a Machine> + Clone,
    found: Violation,
    budget: &mut Budget,
) -> Violation {
    [1, 2, usize::MAX].into_iter().fold(found, |found, room| {
        let mut space = Space::new(Schedule::new(Network::new(machines.clone()), false));
        let mut share = Budget::new(Limits { effort: SHORTENING, ..budget.limits });
        let shorter = budget
            .spend(space.schedule.network.roles().len())
            .and_then(|()| plain_fault(&mut space, found.run.len(), room, &mut share));
        // The fault stands even if this uses up the effort.
        _ = budget.spend(STEP_COST * space.edges.len());
        shorter.ok().flatten().unwrap_or(found)
    })
}

/// Searches breadth first, through runs of fewer than `steps`.
fn plain_fault(
    space: &mut Space,
    steps: usize,
    room: usize,
    budget: &mut Budget,
) -> Result<Option<Violation>, Limit> {
    let mut level = 0..1;
    for _ in 0..steps {
        for point in level.clone() {
            space.go_to(point);
            let network = &space.schedule.network;
            let ending = Ending::at(network, std::iter::empty(), budget)?;
            let found =
                ending.and_then(|ending| ending.violation(network, &space.first_run(point)));
            if found.as_ref().is_some_and(|found| found.is_plain) {
                return Ok(found);
            }
            let all = network.roles().flat_map(|role| network.steps(role));
            for step in Vec::from_iter(all.filter(|&step| network.has_room(step, room))) {
                space.follow(point, step, budget)?;
            }
        }
        level = level.end..space.len();
    }
    Ok(None)
}

struct Search<'a> {
    rules: &'a Rules,
    room: usize,
    space: Space,
    /// The points before this one are known to lead to an ending that has been inspected.
    settled: Point,
    /// Unreliable steps that are still to be followed.
    deferred: Vec<(Point, Step)>,
    overflow: Option<Step>,
    /// The endings with a fault, and their points.
    endings: Vec<(Range<Point>, Ending)>,
}

/// A point on the path of the depth-first search.
struct Frame {
    point: Point,
    /// The earliest point that it is known to lead to.
    low: Point,
    first_edge: usize,
    steps: std::vec::IntoIter<Step>,
}

impl Search<'_> {
    fn run(&mut self, budget: &mut Budget) -> Result<(), Limit> {
        self.explore(budget)?;
        while let Some((point, step)) = self.deferred.pop() {
            if self.space.follow(point, step, budget)?.1 {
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
                Some(step) => match self.space.follow(frame.point, step, budget)? {
                    (_, true) => path.push(self.enter(budget)?),
                    (known, false) => frame.low = frame.low.min(known),
                },
                None if frame.point >= self.settled && frame.low >= frame.point => {
                    frame.steps = self.inspect(frame, budget)?.into_iter();
                }
                None => {
                    let low = frame.low;
                    path.pop();
                    if let Some(parent) = path.last_mut() {
                        parent.low = parent.low.min(low);
                    }
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, budget: &mut Budget) -> Result<Frame, Limit> {
        let steps = match self.space.schedule.pick(|_| true, self.room, budget)? {
            Pick::Steps(steps) => steps,
            Pick::Overflow(_) | Pick::Nobody => Vec::new(),
        };
        let (point, first_edge) = (self.space.len() - 1, self.space.edges.len());
        Ok(Frame { point, low: point, first_edge, steps: steps.into_iter() })
    }

    /// `frame` and the points after it form an ending, unless a role was passed over there: then
    /// this gives the steps that are its turn.
    fn inspect(&mut self, frame: &Frame, budget: &mut Budget) -> Result<Vec<Step>, Limit> {
        self.space.go_to(frame.point);
        let schedule = &self.space.schedule;
        let steps = self.space.edges[frame.first_edge..].iter().map(|edge| edge.step);
        budget.spend(4 * steps.len())?;
        let movers = FxHashSet::from_iter(steps.clone().map(|step| step.role));
        let held_up = match schedule.pick(|role| !movers.contains(&role), self.room, budget)? {
            Pick::Steps(steps) => return Ok(steps),
            Pick::Overflow(step) => Some(step),
            Pick::Nobody => None,
        };
        (self.overflow, self.settled) = (self.overflow.or(held_up), self.space.len());
        // A role that merges streams does not wait for one that is held up, and may do more later.
        if held_up.is_none() || !steps.clone().any(|step| schedule.merges(step.role, step.source)) {
            let ending = Ending::at(&schedule.network, steps, budget)?;
            self.endings.extend(ending.map(|ending| (frame.point..self.settled, ending)));
        }
        Ok(Vec::new())
    }

    /// The fault of the nearest ending that has one.
    fn violation(mut self, limits: Limits) -> Option<Violation> {
        self.endings.first()?;
        let ending = |point: Point| {
            let at = self.endings.partition_point(|(points, _)| points.end <= point);
            self.endings.get(at).filter(|(points, _)| points.contains(&point))
        };
        // The search may have spent all the effort, and paid more for each edge than this does.
        let (point, run) =
            self.space.nearest(|point| ending(point).is_some(), &mut Budget::new(limits))?;
        self.space.go_to(point);
        ending(point)?.1.violation(&self.space.schedule.network, &run)
    }
}
