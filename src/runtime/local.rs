//! Bounded queues between the roles of one process.
//!
//! A session is one allocation: a lane for each ordered pair of roles that talk. The roles come from
//! one verified protocol, so nothing here checks that a message is in turn.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Waker};
use std::{mem, ptr};

use super::Failure;
use super::endpoint::Message;
use super::spec::State;

/// One role's hold on the lanes of its session.
pub(super) struct Local<M> {
    lanes: Arc<[Lane<M>]>,
    capacity: usize,
    /// Messages taken from one lane in one go, which come before those still in it.
    backlog: VecDeque<M>,
    backlog_lane: usize,
    /// Where the next look at several lanes starts, so that a busy peer cannot starve another.
    turn: usize,
    /// Steps since the role last had to wait.
    streak: u8,
    /// Why the last step was not taken. Without one, it is waiting to be woken.
    pub failure: Option<Arc<Failure>>,
}

struct Lane<M> {
    queue: Mutex<Queue<M>>,
    /// While the queue is empty, the [`identity`] of the waker that its next message will wake, or
    /// else zeros. It is written under the lock, and lets that task wait without taking it. A task
    /// that reads it just too late is about to be woken.
    awaited_by: [AtomicUsize; 2],
}

struct Queue<M> {
    /// The oldest message. Roles that take turns never need more, and so never allocate.
    head: Option<M>,
    rest: VecDeque<M>,
    receiver: Waiter,
    sender: Waiter,
    failure: Option<Arc<Failure>>,
}

/// The task at one end of a lane. Its waker is kept, since the same one nearly always waits again.
#[derive(Default)]
struct Waiter {
    waker: Option<Waker>,
    is_waiting: bool,
}

impl<M> Local<M> {
    pub fn new(lanes: usize, capacity: usize) -> Self {
        let lane = |_| {
            let (rest, receiver, sender) = Default::default();
            let queue = Mutex::new(Queue { head: None, rest, receiver, sender, failure: None });
            Lane { queue, awaited_by: Default::default() }
        };
        Self::holding((0..lanes).map(lane).collect(), capacity)
    }

    /// Another role's hold on the same session.
    pub fn share(&self) -> Self {
        Self::holding(self.lanes.clone(), self.capacity)
    }

    fn holding(lanes: Arc<[Lane<M>]>, capacity: usize) -> Self {
        Self {
            lanes,
            capacity,
            backlog: VecDeque::new(),
            backlog_lane: 0,
            turn: 0,
            streak: 0,
            failure: None,
        }
    }

    /// Moves `message` into the lane if there is room, and says whether there was.
    #[inline(always)]
    pub fn send(&mut self, cx: &Context<'_>, lane: usize, message: &mut Option<M>) -> bool {
        if self.gives_way(cx) {
            return false;
        }
        let lane = &self.lanes[lane];
        let mut queue = lane.lock();
        if queue.failure.is_some() {
            self.failure = queue.failure.clone();
            return false;
        } else if queue.head.is_none() {
            queue.head = message.take();
            lane.set_awaited_by([0, 0]);
            queue.receiver.wake();
        } else if queue.rest.len() + 1 >= self.capacity {
            queue.sender.wait(cx);
            self.streak = 0;
            return false;
        } else if let Some(message) = message.take() {
            queue.rest.push_back(message);
        }
        true
    }

    /// A message that `state` can receive, with the position of its step. What was sent before a
    /// failure is still delivered.
    #[inline(always)]
    pub fn recv(&mut self, cx: &Context<'_>, state: &State) -> Option<(usize, M)>
    where
        M: Message,
    {
        match state.only_lane {
            _ if self.gives_way(cx) => None,
            Some(lane) => self.take(cx, lane, state),
            None => self.take_from_any(cx, state),
        }
    }

    /// Whether to let other tasks run, as a role that never has to wait does every so often.
    /// tokio's own budget costs as much as the rest of a step.
    #[inline]
    fn gives_way(&mut self, cx: &Context<'_>) -> bool {
        self.streak = self.streak.wrapping_add(1);
        if self.streak == 0 {
            cx.waker().wake_by_ref();
        }
        self.streak == 0
    }

    #[inline(never)]
    fn take_from_any(&mut self, cx: &Context<'_>, state: &State) -> Option<(usize, M)>
    where
        M: Message,
    {
        let first = if self.turn < state.peers.len() { self.turn } else { 0 };
        let streak = self.streak;
        (first..state.peers.len()).chain(0..first).find_map(|turn| {
            let taken = self.take(cx, state.peers[turn].1, state)?;
            (self.turn, self.streak, self.failure) = (turn + 1, streak, None);
            Some(taken)
        })
    }

    #[inline(always)]
    fn take(&mut self, cx: &Context<'_>, index: usize, state: &State) -> Option<(usize, M)>
    where
        M: Message,
    {
        // A message that no step takes is for a later state, and stays at the head of its lane.
        let step_for = |message: &M| {
            let kind = message.kind();
            state.steps.iter().position(|step| step.kind == kind && step.lane == index)
        };
        if let Some(message) = self.backlog.front()
            && self.backlog_lane == index
        {
            return Some((step_for(message)?, self.backlog.pop_front()?));
        }
        let lane = &self.lanes[index];
        if lane.awaited_by.each_ref().map(|part| part.load(Relaxed)) == identity(cx.waker()) {
            self.streak = 0;
            return None;
        }
        let queue = &mut *lane.lock();
        let Some(step) = queue.head.as_ref().and_then(step_for) else {
            if queue.failure.is_some() {
                self.failure = queue.failure.clone();
            }
            self.streak = 0;
            queue.receiver.wait(cx);
            if queue.head.is_none() {
                lane.await_next(queue);
            }
            return None;
        };
        let message = queue.head.take();
        if !queue.rest.is_empty() && self.backlog.is_empty() {
            mem::swap(&mut queue.rest, &mut self.backlog);
            self.backlog_lane = index;
        }
        match queue.rest.pop_front() {
            // A task that has waited here is likely to again, and a needless wake is harmless.
            None => lane.await_next(queue),
            next => queue.head = next,
        }
        queue.sender.wake();
        Some((step, message?))
    }

    /// Fails the session and wakes every role. Gives the first failure, which may be another.
    pub fn fail(&self, failure: Arc<Failure>) -> Arc<Failure> {
        for lane in &*self.lanes {
            let mut queue = lane.lock();
            // Everyone starts at the same lane, so whoever marks that one goes on to mark them all.
            if let Some(first) = &queue.failure {
                return first.clone();
            }
            queue.failure = Some(failure.clone());
            lane.set_awaited_by([0, 0]);
            queue.receiver.wake();
            queue.sender.wake();
        }
        failure
    }
}

impl<M> Lane<M> {
    /// Only wakers run under the lock, so a poisoned one still holds a sound queue.
    #[inline]
    fn lock(&self) -> MutexGuard<'_, Queue<M>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the next message into the empty `queue` wake the last task that waited for one.
    #[inline]
    fn await_next(&self, queue: &mut Queue<M>) {
        if let (Some(waker), None) = (&queue.receiver.waker, &queue.failure) {
            self.set_awaited_by(identity(waker));
            queue.receiver.is_waiting = true;
        }
    }

    #[inline]
    fn set_awaited_by(&self, [data, vtable]: [usize; 2]) {
        self.awaited_by[0].store(data, Relaxed);
        self.awaited_by[1].store(vtable, Relaxed);
    }
}

impl Waiter {
    #[inline]
    fn wait(&mut self, cx: &Context<'_>) {
        match &mut self.waker {
            Some(waker) => waker.clone_from(cx.waker()),
            None => self.waker = Some(cx.waker().clone()),
        }
        self.is_waiting = true;
    }

    #[inline]
    fn wake(&mut self) {
        if mem::take(&mut self.is_waiting)
            && let Some(waker) = &self.waker
        {
            waker.wake_by_ref();
        }
    }
}

/// What `Waker::will_wake` compares. The second part is never zero.
#[inline]
fn identity(waker: &Waker) -> [usize; 2] {
    [waker.data().addr(), ptr::from_ref(waker.vtable()).addr()]
}
