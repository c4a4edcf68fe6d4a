//! Partial-order reduction: which roles' steps to try at a point.
//!
//! Queues have no bound, so nothing that others do can change what a sender can do, or a receiver
//! that has heard from all who could still supply it or that does not mind who comes first. Such a
//! role's steps stand for every interleaving (a stubborn set, after Valmari). Any of these roles
//! would be right; their order only keeps queues short and the search small.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::merges::merging_states;
use super::network::{Channel, LOOK_AHEAD, Network, Step};
use crate::limits::{Budget, Limit};
use crate::model::{RoleId, StateId};

/// A [`Network`], with its roles that can move kept in order.
pub struct Schedule {
    pub network: Network,
    /// Whether it is known that no message can overtake one that a role is able to read.
    is_race_free: bool,
    merges: Vec<Vec<bool>>,
    ready: BTreeSet<(Urgency, RoleId)>,
    urgencies: Vec<Option<Urgency>>,
}

/// Choices wait until someone needs them, or else those of many roles would multiply.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Receives,
    IsAwaited,
    MayRace,
    Sends,
    Chooses,
}

pub enum Pick {
    /// These steps stand for all that can happen next.
    Steps(Vec<Step>),
    /// Every pick would put one message too many in a queue, as this step does.
    Overflow(Step),
    Nobody,
}

impl Schedule {
    pub fn new(network: Network, is_race_free: bool) -> Self {
        let roles = network.roles();
        let urgencies = vec![None; roles.len()];
        let merges = network.machines.iter().map(merging_states).collect();
        let mut schedule =
            Self { network, is_race_free, merges, ready: BTreeSet::new(), urgencies };
        roles.for_each(|role| schedule.refresh(role));
        schedule
    }

    /// Whether `role` listens to several peers in `state`, and does not mind who comes first.
    pub fn merges(&self, role: RoleId, state: StateId) -> bool {
        self.merges[role.index()].get(state.index()) == Some(&true)
    }

    /// Takes `step`, or takes it back, by [`Network::apply`] or [`Network::undo`].
    pub fn shift(&mut self, step: Step, how: fn(&mut Network, Step)) {
        let awaited = self.network.only_speaker(step.role);
        how(&mut self.network, step);
        let now_awaited = self.network.only_speaker(step.role);
        let others =
            [awaited, now_awaited].into_iter().flatten().filter(|&role| role != step.action.peer);
        [step.role, step.action.peer].into_iter().chain(others).for_each(|role| self.refresh(role));
    }

    /// What to try so that a `wanted` role moves, with no queue longer than `room`.
    pub fn pick(
        &self,
        wanted: impl Fn(RoleId) -> bool,
        room: usize,
        budget: &mut Budget,
    ) -> Result<Pick, Limit> {
        let mut pick = Pick::Nobody;
        for &(urgency, role) in self.ready.iter().filter(|&&(_, role)| wanted(role)) {
            let is_racing = urgency == Urgency::MayRace && self.ready.len() > 1;
            let rivals = if is_racing { self.rivals(role, budget)? } else { Vec::new() };
            let group = [&role].into_iter().chain(&rivals);
            let steps = Vec::from_iter(group.flat_map(|&role| self.network.steps(role)));
            budget.spend(8 * steps.len())?;
            match (steps.iter().find(|&&step| !self.network.has_room(step, room)), &pick) {
                (None, _) if rivals.is_empty() => return Ok(Pick::Steps(steps)),
                (None, Pick::Nobody | Pick::Overflow(_)) => pick = Pick::Steps(steps),
                (Some(&step), Pick::Nobody) => pick = Pick::Overflow(step),
                _ => {}
            }
        }
        Ok(pick)
    }

    /// The roles that can move now, and so lead to another message that `role` could take.
    fn rivals(&self, role: RoleId, budget: &mut Budget) -> Result<Vec<RoleId>, Limit> {
        let (mut group, mut next) = (IndexSet::<_, FxBuildHasher>::from_iter([role]), 0);
        while let Some(&member) = group.get_index(next) {
            next += 1;
            budget.spend(LOOK_AHEAD / 4 * self.network.offers(member).len())?;
            group.extend(self.network.suppliers(member));
        }
        let can_move = |member: &RoleId| self.urgencies[member.index()].is_some();
        let rivals = Vec::from_iter(group.iter().copied().skip(1).filter(can_move));
        if rivals.is_empty() {
            return Ok(rivals);
        }
        let most = 2 * LOOK_AHEAD * group.len();
        budget.spend(most)?;
        Ok(if self.network.may_be_supplied(role, most) { rivals } else { Vec::new() })
    }

    fn refresh(&mut self, role: RoleId) {
        let now = self.urgency(role);
        let before = std::mem::replace(&mut self.urgencies[role.index()], now);
        if before != now {
            before.map(|urgency| self.ready.remove(&(urgency, role)));
            self.ready.extend(now.map(|urgency| (urgency, role)));
        }
    }

    fn urgency(&self, role: RoleId) -> Option<Urgency> {
        let network = &self.network;
        let step = network.steps(role).next()?;
        let channel @ Channel { to, .. } = step.channel();
        Some(match step.is_send() {
            false if self.is_race_free || network.only_speaker(role).is_some() => Urgency::Receives,
            false if self.merges(role, step.source) => Urgency::Receives,
            false => Urgency::MayRace,
            true if network.only_speaker(to) == Some(role) && network.queue(channel).is_none() => {
                Urgency::IsAwaited
            }
            true if network.offers(role).len() == 1 => Urgency::Sends,
            true => Urgency::Chooses,
        })
    }
}
