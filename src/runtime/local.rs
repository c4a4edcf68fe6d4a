//! Bounded queues between the roles of one process.
//!
//! A session is one allocation: a lane for each ordered pair of roles that talk. The roles come from
//! one verified protocol, so nothing here checks that a message is in turn.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use super::Failure;
use super::endpoint::Message;
use super::spec::State;

/// One role's hold on the lanes of its session.
pub(super) struct Local<M> {
    lanes: Arc<[Mutex<Lane<M>>]>,
    capacity: usize,
    /// Messages taken from one lane in one go, which come before those still in it.
    backlog: VecDeque<M>,
    backlog_lane: usize,
    /// Where the next look at several lanes starts, so that a busy peer cannot starve another.
    turn: usize,
}

struct Lane<M> {
    /// The oldest message. Roles that take turns never need more, and so never allocate.
    head: Option<M>,
    rest: VecDeque<M>,
    receiver: Option<Waker>,
    sender: Option<Waker>,
    failure: Option<Arc<Failure>>,
}

impl<M> Local<M> {
    pub fn new(lanes: usize, capacity: usize) -> Self {
        let lane = |_| {
            let rest = VecDeque::new();
            Mutex::new(Lane { head: None, rest, receiver: None, sender: None, failure: None })
        };
        Self::holding((0..lanes).map(lane).collect(), capacity)
    }

    /// Another role's hold on the same session.
    pub fn share(&self) -> Self {
        Self::holding(self.lanes.clone(), self.capacity)
    }

    fn holding(lanes: Arc<[Mutex<Lane<M>>]>, capacity: usize) -> Self {
        Self { lanes, capacity, backlog: VecDeque::new(), backlog_lane: 0, turn: 0 }
    }

    /// Moves `message` into the lane once there is room.
    #[inline]
    pub fn poll_send(
        &mut self,
        cx: &Context<'_>,
        lane: usize,
        message: &mut Option<M>,
    ) -> Poll<Result<(), Arc<Failure>>> {
        let mut lane = lock(&self.lanes[lane]);
        if let Some(failure) = &lane.failure {
            return Poll::Ready(Err(failure.clone()));
        }
        if lane.head.is_none() {
            lane.head = message.take();
            let receiver = lane.receiver.take();
            unlock_and_wake(lane, receiver);
        } else if lane.rest.len() + 1 < self.capacity {
            lane.rest.extend(message.take());
        } else {
            lane.sender = Some(cx.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(Ok(()))
    }

    /// Takes a message that `state` can receive, and gives the index of its step. What was sent
    /// before a failure is still delivered.
    #[inline]
    pub fn poll_recv(
        &mut self,
        cx: &Context<'_>,
        state: &State,
    ) -> Poll<Result<(usize, M), Arc<Failure>>>
    where
        M: Message,
    {
        let mut outcome = Poll::Pending;
        let first = if self.turn < state.peers.len() { self.turn } else { 0 };
        for turn in (first..state.peers.len()).chain(0..first) {
            let (_, index) = state.peers[turn];
            // A message that no step takes is for a later state, and stays at the head of its lane.
            let step_for = |message: &M| {
                let kind = message.kind();
                state.steps.iter().position(|step| step.lane == index && step.kind == kind)
            };
            let held = self.backlog.front().filter(|_| self.backlog_lane == index);
            let taken = if let Some(message) = held {
                step_for(message).and_then(|step| Some((step, self.backlog.pop_front()?)))
            } else {
                let mut lane = lock(&self.lanes[index]);
                let Some(step) = lane.head.as_ref().and_then(step_for) else {
                    match &lane.failure {
                        Some(failure) => outcome = Poll::Ready(Err(failure.clone())),
                        None => lane.receiver = Some(cx.waker().clone()),
                    }
                    continue;
                };
                if !lane.rest.is_empty() && self.backlog.is_empty() {
                    mem::swap(&mut lane.rest, &mut self.backlog);
                    self.backlog_lane = index;
                }
                let next = lane.rest.pop_front();
                let message = mem::replace(&mut lane.head, next);
                let sender = lane.sender.take();
                unlock_and_wake(lane, sender);
                message.map(|message| (step, message))
            };
            if let Some(taken) = taken {
                self.turn = turn + 1;
                return Poll::Ready(Ok(taken));
            }
        }
        outcome
    }

    /// Fails the session and wakes every role. Gives the first failure, which may be another.
    pub fn fail(&self, failure: Arc<Failure>) -> Arc<Failure> {
        for lane in &*self.lanes {
            let mut lane = lock(lane);
            // Everyone starts at the same lane, so whoever marks that one goes on to mark them all.
            if let Some(first) = &lane.failure {
                return first.clone();
            }
            lane.failure = Some(failure.clone());
            let waiting = [lane.receiver.take(), lane.sender.take()];
            drop(lane);
            waiting.into_iter().flatten().for_each(Waker::wake);
        }
        failure
    }
}

/// No code of the user's runs under a lane's lock, so a poisoned one still holds a sound queue.
#[inline]
fn lock<M>(lane: &Mutex<Lane<M>>) -> MutexGuard<'_, Lane<M>> {
    lane.lock().unwrap_or_else(PoisonError::into_inner)
}

/// In this order, so that the task that wakes does not find the lane locked.
#[inline]
fn unlock_and_wake<M>(lane: MutexGuard<'_, Lane<M>>, waker: Option<Waker>) {
    drop(lane);
    if let Some(waker) = waker {
        waker.wake();
    }
}
