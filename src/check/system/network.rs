//! Roles running over FIFO queues, a step forwards or backwards at a time. A step costs the same
//! however many roles there are.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Action, Direction, Machine, MessageId, RoleId, StateId, Transition};

/// A look ahead in one role's automaton gives up after this many transitions.
pub const LOOK_AHEAD: usize = 128;

pub struct Network {
    /// With each state's transitions sorted by action.
    pub machines: Vec<Machine>,
    states: Vec<StateId>,
    /// For each role, its queues that are not empty, by sender.
    inboxes: Vec<BTreeMap<RoleId, VecDeque<MessageId>>>,
}

/// A queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub from: RoleId,
    pub to: RoleId,
}

/// One role's send or receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub role: RoleId,
    pub action: Action,
    pub source: StateId,
    pub target: StateId,
}

impl Step {
    pub fn is_send(self) -> bool {
        self.action.direction == Direction::Send
    }

    pub fn channel(self) -> Channel {
        let (own, peer) = (self.role, self.action.peer);
        if self.is_send() {
            Channel { from: own, to: peer }
        } else {
            Channel { from: peer, to: own }
        }
    }
}

impl Network {
    pub fn new<'a>(machines: impl Iterator<Item = &'a Machine>) -> Self {
        let mut row = Vec::<Transition>::new();
        let machines = Vec::from_iter(machines.map(|machine| {
            let mut sorted = Machine::default();
            for state in machine.states() {
                row.extend(machine.transitions(state));
                row.sort_unstable_by_key(|step| step.action);
                sorted.push(row.drain(..));
            }
            sorted
        }));
        let count = machines.len();
        Self {
            machines,
            states: vec![Machine::INITIAL; count],
            inboxes: vec![BTreeMap::new(); count],
        }
    }

    pub fn roles(&self) -> impl ExactSizeIterator<Item = RoleId> + Clone + use<> {
        (0..self.states.len()).map(RoleId::new)
    }

    /// What `role` offers now, sorted.
    pub fn offers(&self, role: RoleId) -> &[Transition] {
        self.machines[role.index()].transitions(self.states[role.index()])
    }

    pub fn is_finished(&self, role: RoleId) -> bool {
        self.offers(role).is_empty()
    }

    /// The roles that `role` listens to now.
    pub fn speakers(&self, role: RoleId) -> impl Iterator<Item = RoleId> {
        let by_peer = self.offers(role).chunk_by(|a, b| a.action.peer == b.action.peer);
        let actions = by_peer.map(|offers| offers[0].action);
        actions
            .take_while(|action| action.direction == Direction::Receive)
            .map(|action| action.peer)
    }

    /// The role that `role` listens to now, if there is exactly one.
    pub fn only_speaker(&self, role: RoleId) -> Option<RoleId> {
        let (first, last) = (self.offers(role).first()?.action, self.offers(role).last()?.action);
        (first.direction == Direction::Receive && first.peer == last.peer).then_some(first.peer)
    }

    /// The messages in a queue, unless it is empty.
    pub fn queue(&self, channel: Channel) -> Option<&VecDeque<MessageId>> {
        self.inboxes[channel.to.index()].get(&channel.from)
    }

    /// Whether `step` leaves its queue no longer than `room`.
    pub fn has_room(&self, step: Step, room: usize) -> bool {
        !step.is_send() || self.queue(step.channel()).is_none_or(|queue| queue.len() < room)
    }

    /// The queues that are not empty.
    pub fn unread(&self) -> impl Iterator<Item = Channel> {
        self.roles()
            .flat_map(|to| self.inboxes[to.index()].keys().map(move |&from| Channel { from, to }))
    }

    /// What `role` can do now, if queues have no bound.
    pub fn steps(&self, role: RoleId) -> impl Iterator<Item = Step> {
        let (offers, inbox) = (self.offers(role), &self.inboxes[role.index()]);
        let sends = offers.first().is_some_and(|offer| offer.action.direction == Direction::Send);
        // Either list can be long, so go through the shorter.
        let (heads, listed) =
            if !sends && inbox.len() < offers.len() { (inbox.len(), &[][..]) } else { (0, offers) };
        let heads = inbox
            .iter()
            .take(heads)
            .filter_map(move |(&from, queue)| self.receive(role, from, queue[0]));
        let listed = listed.iter().filter(move |Transition { action, .. }| {
            sends || inbox.get(&action.peer).is_some_and(|queue| queue[0] == action.message)
        });
        let source = self.states[role.index()];
        heads.chain(listed).map(move |&Transition { action, target, .. }| Step {
            role,
            action,
            source,
            target,
        })
    }

    pub fn apply(&mut self, step: Step) {
        self.states[step.role.index()] = step.target;
        self.edit(step.channel(), |queue| match step.is_send() {
            true => queue.push_back(step.action.message),
            false => _ = queue.pop_front(),
        });
    }

    pub fn undo(&mut self, step: Step) {
        self.states[step.role.index()] = step.source;
        self.edit(step.channel(), |queue| match step.is_send() {
            true => _ = queue.pop_back(),
            false => queue.push_front(step.action.message),
        });
    }

    /// The roles that might yet give `role` one more way to go on, while it stays where it is.
    pub fn suppliers(&self, role: RoleId) -> impl Iterator<Item = RoleId> {
        self.speakers(role).filter(move |&from| {
            let has_mail = self.queue(Channel { from: role, to: from }).is_some();
            let verdict = |action: Action| match action.direction {
                _ if action.peer != role => None,
                Direction::Send => Some(self.receive(role, from, action.message).is_some()),
                Direction::Receive => (!has_mail).then_some(false),
            };
            self.queue(Channel { from, to: role }).is_none() && self.may_reach(from, verdict)
        })
    }

    /// Whether the others might, between them, bring a supplier to send `role` a message that it
    /// takes now. Each may receive whatever is queued, or might be sent while `role` stands still.
    /// Only "no" is certain, and it gives up after `most` transitions.
    pub fn may_be_supplied(&self, role: RoleId, mut most: usize) -> bool {
        let suppliers = FxHashSet::from_iter(self.suppliers(role));
        let now = |member: RoleId| (member, self.states[member.index()]);
        let mut pending = Vec::from_iter(suppliers.iter().copied().map(now));
        let (mut seen, mut sent) = (FxHashSet::from_iter([now(role)]), FxHashSet::default());
        let mut waiting = FxHashMap::<_, Vec<_>>::default();
        while let Some((member, source)) = pending.pop() {
            if !seen.insert((member, source)) {
                continue;
            }
            for &Transition { action, target, .. } in
                self.machines[member.index()].transitions(source)
            {
                let (step, Action { peer, message, .. }) =
                    (Step { role: member, action, source, target }, action);
                let is_supply = step.is_send() && peer == role && suppliers.contains(&member);
                if most == 0 || is_supply && self.receive(role, member, message).is_some() {
                    return true;
                }
                most -= 1;
                let letter = (step.channel(), message);
                if step.is_send() {
                    sent.insert(letter);
                    pending.extend(waiting.remove(&letter).into_iter().flatten());
                }
                if sent.contains(&letter)
                    || self.queue(letter.0).is_some_and(|queue| queue.contains(&message))
                {
                    pending.push((member, target));
                } else {
                    waiting.entry(letter).or_default().push((member, target));
                    pending.push(now(peer));
                }
            }
        }
        false
    }

    /// Whether the receiver's type might let it read the first message in `channel`.
    pub fn may_read(&self, channel: Channel) -> bool {
        let head = self.queue(channel).map(|queue| queue[0]);
        self.may_reach(channel.to, |action| {
            let is_read = action.direction == Direction::Receive && action.peer == channel.from;
            is_read.then_some(Some(action.message) == head)
        })
    }

    /// Looks ahead in the type of `role` for an action whose `verdict` is yes, going past only
    /// those that have none. Only "no" is certain.
    fn may_reach(&self, role: RoleId, verdict: impl Fn(Action) -> Option<bool>) -> bool {
        let (mut seen, mut next, mut looked) = (vec![self.states[role.index()]], 0, 0);
        while let Some(&state) = seen.get(next) {
            next += 1;
            for step in self.machines[role.index()].transitions(state) {
                looked += 1;
                match verdict(step.action) {
                    found if found == Some(true) || looked > LOOK_AHEAD => return true,
                    None if !seen.contains(&step.target) => seen.push(step.target),
                    _ => {}
                }
            }
        }
        false
    }

    fn receive(&self, role: RoleId, peer: RoleId, message: MessageId) -> Option<&Transition> {
        let (offers, action) =
            (self.offers(role), Action { direction: Direction::Receive, peer, message });
        offers.binary_search_by_key(&action, |offer| offer.action).ok().map(|at| &offers[at])
    }

    fn edit(&mut self, channel: Channel, change: impl FnOnce(&mut VecDeque<MessageId>)) {
        let inbox = &mut self.inboxes[channel.to.index()];
        let queue = inbox.entry(channel.from).or_default();
        change(queue);
        if queue.is_empty() {
            inbox.remove(&channel.from);
        }
    }
}
