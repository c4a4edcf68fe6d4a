//! What is wrong in an ending, its cause, and the steps that it takes.

use std::collections::VecDeque;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::network::{Channel, LOOK_AHEAD, Network, Step};
use crate::limits::{Budget, Limit};
use crate::model::RoleId;

/// Each candidate costs a pass over the run, so only so many of each kind are compared.
const MOST_CANDIDATES: usize = 6;

/// What is wrong for good. One of the lists has something in it.
pub struct Ending {
    /// The roles that wait forever, in order.
    stuck: Vec<RoleId>,
    /// The queues of other roles whose first message is never read.
    unread: Vec<Channel>,
}

pub struct Violation {
    pub fault: Fault,
    /// After these steps the fault is certain.
    pub run: Vec<Step>,
    /// Whether all the roles that it depends on have stopped.
    pub is_plain: bool,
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
    /// What is wrong if `network` only goes round and round in `steps`, except that the other roles
    /// which can move may do anything.
    pub fn at(
        network: &Network,
        steps: impl Iterator<Item = Step>,
        budget: &mut Budget,
    ) -> Result<Option<Self>, Limit> {
        let (mut is_idle, mut read) = (
            Vec::from_iter(network.roles().map(|role| !network.is_finished(role))),
            FxHashSet::default(),
        );
        for step in steps {
            is_idle[step.role.index()] = false;
            read.extend((!step.is_send()).then(|| step.channel()));
        }
        budget.spend(4 * is_idle.len() + LOOK_AHEAD * network.unread().count())?;
        let mut stuck = Vec::from_iter(network.roles().filter(|role| is_idle[role.index()]));
        let hopeful = hopeful(network, &stuck, budget)?;
        stuck.retain(|role| !hopeful.contains(role));
        let unread =
            Vec::from_iter(network.unread().filter(|&channel| match is_idle[channel.to.index()] {
                true => hopeful.contains(&channel.to) && !network.may_read(channel),
                false => !read.contains(&channel),
            }));
        Ok((!stuck.is_empty() || !unread.is_empty()).then_some(Self { stuck, unread }))
    }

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
            let needed = self.needed(network, &fault, run, &post);
            Violation {
                fault,
                is_plain: needed.is_some(),
                run: needed.unwrap_or_else(|| run.to_vec()),
            }
        };
        faults.map(violation).min_by_key(|violation| (!violation.is_plain, violation.run.len()))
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

/// Those of the `idle` roles that can move, or might after another of them has.
fn hopeful(
    network: &Network,
    idle: &[RoleId],
    budget: &mut Budget,
) -> Result<FxHashSet<RoleId>, Limit> {
    let mut pending =
        Vec::from_iter(idle.iter().copied().filter(|&role| network.steps(role).next().is_some()));
    let (mut customers, mut hopeful) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
    for &role in idle {
        budget.spend(LOOK_AHEAD / 4 * network.offers(role).len())?;
        network
            .suppliers(role)
            .for_each(|supplier| customers.entry(supplier).or_default().push(role));
    }
    while let Some(role) = pending.pop() {
        hopeful.insert(role);
        pending.extend(customers.remove(&role).into_iter().flatten());
    }
    Ok(hopeful)
}
