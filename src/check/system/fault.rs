//! From an ending in which something is wrong to its cause, and the steps that it takes.

use std::collections::VecDeque;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::network::{Channel, Network, Step};
use crate::model::RoleId;

/// Each candidate costs a pass over the run, so only so many of each kind are compared.
const MOST_CANDIDATES: usize = 6;

/// What is wrong for good. One of the lists has something in it.
pub struct Ending {
    /// The roles that wait forever, in order.
    pub stuck: Vec<RoleId>,
    /// The queues of other roles whose first message is never read.
    pub unread: Vec<Channel>,
}

pub struct Violation {
    pub fault: Fault,
    /// After these steps the fault is certain.
    pub run: Vec<Step>,
}

pub enum Fault {
    /// The receiver waits for something other than the queue's first message.
    Unexpected(Channel),
    /// The receiver is finished, or goes on without ever reading the queue.
    Orphan(Channel),
    /// Each waits for the next, and the last for the first.
    Cycle(Vec<RoleId>),
    /// The receiver waits for the sender, who is finished or goes on without sending.
    Unserved(Channel),
}

/// Which step of a run sent each message.
pub struct Post {
    /// For each step that receives, its send.
    pub sent_by: Vec<Option<usize>>,
    /// The sends that are left in each queue.
    pub unread: FxHashMap<Channel, VecDeque<usize>>,
}

impl Ending {
    /// The fault that takes the fewest steps of `run`, which has brought `network` to this ending.
    pub fn violation(&self, network: &Network, run: &[Step]) -> Option<Violation> {
        let heard = self
            .stuck
            .iter()
            .flat_map(|&to| network.speakers(to).map(move |from| Channel { from, to }));
        let unexpected = heard.filter(|&channel| {
            network.queue(channel).is_some()
                && (network.only_speaker(channel.to).is_some() || !network.may_read(channel))
        });
        let faults = (unexpected.map(Fault::Unexpected).take(MOST_CANDIDATES))
            .chain(self.unread.iter().copied().map(Fault::Orphan).take(MOST_CANDIDATES))
            .chain(
                self.stuck
                    .iter()
                    .take(MOST_CANDIDATES)
                    .filter_map(|&role| self.cause(network, role)),
            );
        let post = Post::of(run);
        let violation = |fault| {
            let run = self.needed(network, &fault, run, &post).unwrap_or_else(|| run.to_vec());
            Violation { fault, run }
        };
        faults.map(violation).min_by_key(|violation| violation.run.len())
    }

    fn is_stuck(&self, role: RoleId) -> bool {
        self.stuck.binary_search(&role).is_ok()
    }

    /// Follows who waits for whom, from the stuck role `to`.
    fn cause(&self, network: &Network, mut to: RoleId) -> Option<Fault> {
        let mut chain = IndexSet::<_, FxBuildHasher>::default();
        loop {
            if let (start, false) = chain.insert_full(to) {
                return Some(Fault::Cycle(chain.drain(start..).collect()));
            }
            let channels = || network.speakers(to).map(move |from| Channel { from, to });
            let silent = || channels().filter(|&channel| network.queue(channel).is_none());
            let Some(next) = silent().find(|channel| self.is_stuck(channel.from)) else {
                let busy = silent().find(|channel| !network.is_finished(channel.from));
                let wrong = channels().find(|&channel| network.queue(channel).is_some());
                let unserved = silent().next().map(Fault::Unserved);
                return busy.map(Fault::Unserved).or(wrong.map(Fault::Unexpected)).or(unserved);
            };
            to = next.from;
        }
    }

    /// The steps of `run` that lead up to `fault`, unless it depends on a role that goes on.
    fn needed(
        &self,
        network: &Network,
        fault: &Fault,
        run: &[Step],
        post: &Post,
    ) -> Option<Vec<Step>> {
        let mut is_needed = vec![false; run.len()];
        let mut keep_first =
            |channel| post.first_unread(channel).map(|at| is_needed[at] = true).is_some();
        let mut pending = vec![match fault {
            Fault::Cycle(roles) => roles[0],
            Fault::Unexpected(channel) | Fault::Orphan(channel) | Fault::Unserved(channel) => {
                keep_first(*channel);
                channel.to
            }
        }];
        let mut roles = FxHashSet::default();
        while let Some(to) = pending.pop() {
            (self.is_stuck(to) || network.is_finished(to)).then_some(())?;
            if roles.insert(to) {
                pending
                    .extend(network.speakers(to).filter(|&from| !keep_first(Channel { from, to })));
            }
        }
        for (at, step) in run.iter().enumerate().rev() {
            if is_needed[at] || roles.contains(&step.role) {
                roles.insert(step.role);
                post.sent_by[at].into_iter().chain([at]).for_each(|at| is_needed[at] = true);
            }
        }
        Some(
            run.iter()
                .zip(is_needed)
                .filter_map(|(&step, is_needed)| is_needed.then_some(step))
                .collect(),
        )
    }
}

impl Post {
    pub fn of(run: &[Step]) -> Self {
        let mut unread = FxHashMap::<_, VecDeque<_>>::default();
        let sent_by = run.iter().enumerate().map(|(at, step)| {
            let queue = unread.entry(step.channel()).or_default();
            queue.extend(step.is_send().then_some(at));
            queue.pop_front_if(|_| !step.is_send())
        });
        Self { sent_by: sent_by.collect(), unread }
    }

    pub fn first_unread(&self, channel: Channel) -> Option<usize> {
        self.unread.get(&channel)?.front().copied()
    }
}
