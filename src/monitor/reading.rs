//! Where one role stands, given only what was sent.
//!
//! A log does not say when a message is received. In a coherent protocol that makes no difference,
//! so a role takes each as soon as it can. Where messages race, every order is kept until what the
//! role sends tells them apart.

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexSet;

use super::tables::RoleTable;
use crate::model::{Direction, LabelId, Machine, RoleId, StateId, Transition};

/// Past this many orders, races are settled in the order of the roles. That can raise a false
/// alarm, but cannot hide a violation.
const MOST_READINGS: usize = 256;

/// The ways in which a role may have read its messages.
#[derive(Clone, Debug, Default)]
pub struct Readings {
    first: Reading,
    others: Vec<Reading>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Reading {
    state: StateId,
    /// The queues that are not empty. A run of one label is counted, so a stream takes no room.
    inbox: BTreeMap<RoleId, VecDeque<(LabelId, u64)>>,
}

impl Readings {
    pub fn states(&self) -> impl Iterator<Item = StateId> {
        [&self.first].into_iter().chain(&self.others).map(|reading| reading.state)
    }

    pub fn can_send(&self, table: &RoleTable<'_>) -> bool {
        table.sends_in(self.first.state)
            || self.others.iter().any(|reading| table.sends_in(reading.state))
    }

    pub fn send<'p>(
        &mut self,
        table: &RoleTable<'p>,
        to: RoleId,
        label: LabelId,
    ) -> Option<&'p Transition> {
        let step = |state| table.step(state, Direction::Send, to, label);
        if !table.has_races {
            let transition = step(self.first.state)?;
            self.first.state = transition.target;
            self.first.catch_up(table);
            return Some(transition);
        }
        let transition = self.states().find_map(step)?;
        let moved =
            |reading: Reading| Some(Reading { state: step(reading.state)?.target, ..reading });
        let survivors = self.take().filter_map(moved).collect();
        self.explore(table, survivors);
        Some(transition)
    }

    pub fn deliver(&mut self, table: &RoleTable<'_>, from: RoleId, label: LabelId) {
        let first = &mut self.first;
        if table.has_races {
            let mut readings: Vec<_> = self.take().collect();
            readings.iter_mut().for_each(|reading| reading.enqueue(from, label));
            self.explore(table, readings);
        } else if !first.inbox.contains_key(&from)
            && let Some(transition) = table.step(first.state, Direction::Receive, from, label)
        {
            first.state = transition.target;
            first.catch_up(table);
        } else {
            first.enqueue(from, label);
        }
    }

    fn take(&mut self) -> impl Iterator<Item = Reading> + use<> {
        let Self { first, others } = std::mem::take(self);
        [first].into_iter().chain(others)
    }

    /// Becomes every reading that `roots` lead to by receiving, and in which the role may rest.
    fn explore(&mut self, table: &RoleTable<'_>, mut roots: Vec<Reading>) {
        let mut seen: IndexSet<_> = roots.iter().cloned().collect();
        let mut resting = IndexSet::new();
        let mut visited = 0;
        while let Some(reading) = seen.get_index(visited).cloned() {
            visited += 1;
            if seen.len() > MOST_READINGS {
                roots.iter_mut().for_each(|root| root.catch_up(table));
                resting = roots.into_iter().collect();
                break;
            }
            let heads: Vec<_> = reading.heads(table).collect();
            for &head in &heads {
                let mut next = reading.clone();
                next.receive(head);
                seen.insert(next);
            }
            let is_silent = |step: &Transition| !reading.inbox.contains_key(&step.action.peer);
            if heads.is_empty() || table.machine.transitions(reading.state).iter().any(is_silent) {
                resting.insert(reading);
            }
        }
        self.others = resting.into_iter().collect();
        self.first = self.others.pop().expect("receiving comes to rest, as queues are finite");
    }
}

impl Reading {
    fn enqueue(&mut self, from: RoleId, label: LabelId) {
        let queue = self.inbox.entry(from).or_default();
        match queue.back_mut() {
            Some((last, count)) if *last == label => *count += 1,
            _ => queue.push_back((label, 1)),
        }
    }

    /// The receives that a waiting message allows. The state or the inbox may be vast, so this
    /// goes through the smaller.
    fn heads<'p>(&self, table: &RoleTable<'p>) -> impl Iterator<Item = &'p Transition> {
        let offered = table.machine.transitions(self.state);
        let by_state = (offered.len() < self.inbox.len()).then(|| {
            let peers = offered.chunk_by(|a, b| a.action.peer == b.action.peer);
            peers.filter_map(|steps| self.inbox.get_key_value(&steps[0].action.peer))
        });
        let by_inbox = by_state.is_none().then(|| self.inbox.iter());
        let queues = by_state.into_iter().flatten().chain(by_inbox.into_iter().flatten());
        queues.filter_map(|(&peer, queue)| {
            table.step(self.state, Direction::Receive, peer, queue.front()?.0)
        })
    }

    fn receive(&mut self, head: &Transition) {
        self.state = head.target;
        if let Some(queue) = self.inbox.get_mut(&head.action.peer) {
            queue[0].1 -= 1;
            queue.pop_front_if(|(_, count)| *count == 0);
            if queue.is_empty() {
                self.inbox.remove(&head.action.peer);
            }
        }
    }

    #[inline]
    fn catch_up(&mut self, table: &RoleTable<'_>) {
        while !self.inbox.is_empty() {
            let Some(head) = self.heads(table).next() else { break };
            self.receive(head);
        }
    }
}

impl Default for Reading {
    fn default() -> Self {
        Self { state: Machine::INITIAL, inbox: BTreeMap::new() }
    }
}
