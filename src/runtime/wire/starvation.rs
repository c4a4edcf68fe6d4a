//! Whether a mix of versions leaves a role or a message waiting while the others go on forever.
//!
//! A safe replacement may lack a send, and that send may be the only way out of a loop. This runs
//! the roles in turn through all their choices, and looks for a point after which a role can never
//! move or a queue can never be read. What it finds is real. `mpst breaking` has the full search.

use std::collections::{HashMap, VecDeque};
use std::iter;

use crate::contract::{Contract, Direction, Move};

/// The search stops at this many configurations times roles and queues.
const BUDGET: usize = 1 << 18;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Configuration<'a> {
    turn: usize,
    states: Vec<usize>,
    queues: Vec<VecDeque<&'a str>>,
}

/// A move or a passed turn: where it leads, and the role and the queue whose wait it ends.
type Step<'a> = (Configuration<'a>, [Option<usize>; 2]);

struct Mix<'a> {
    roles: &'a [&'a Contract],
    /// The position of each queue, by sender and receiver.
    queues: HashMap<(&'a str, &'a str), usize>,
    /// For each role, the queues that it sends to.
    outgoing: Vec<Vec<usize>>,
    queue_bound: usize,
}

/// What can wait forever when `roles` run together, as a clause.
pub(super) fn starvation(roles: &[&Contract], queue_bound: usize) -> Option<String> {
    let (mut queues, mut ends) = (HashMap::new(), Vec::new());
    let mut outgoing = vec![Vec::new(); roles.len()];
    for (contract, outgoing) in roles.iter().zip(&mut outgoing) {
        for step in contract.states.iter().flatten().filter(|m| m.direction == Direction::Send) {
            queues.entry((&*contract.role, &*step.peer)).or_insert_with(|| {
                outgoing.push(ends.len());
                ends.push((&contract.role, &step.peer));
                ends.len() - 1
            });
        }
    }
    let stuck = Mix { roles, queues, outgoing, queue_bound }.search()?;
    Some(match stuck.checked_sub(roles.len()).map(|queue| ends[queue]) {
        None => format!("{} can wait forever", roles[stuck].role),
        Some((from, to)) => format!("{to} may never read a message from {from}"),
    })
}

impl<'a> Mix<'a> {
    /// Something that can wait forever, numbering the roles and then the queues.
    fn search(&self) -> Option<usize> {
        let (roles, waiters) = (self.roles.len(), self.roles.len() + self.queues.len());
        let queues = vec![VecDeque::new(); self.queues.len()];
        let start = Configuration { turn: 0, states: vec![0; roles], queues };
        let mut numbers = HashMap::from([(start.clone(), 0)]);
        let (mut found, mut sources) = (vec![start], vec![Vec::new()]);
        // For each waiter, the configurations in which it is served.
        let mut served = vec![Vec::new(); waiters];
        let (mut explored, mut spent) = (0, 0);
        while explored < found.len() && spent < BUDGET {
            for (next, ended) in self.steps(&found[explored]) {
                spent += waiters + next.queues.iter().map(VecDeque::len).sum::<usize>();
                let number = *numbers.entry(next).or_insert_with_key(|next| {
                    found.push(next.clone());
                    sources.push(Vec::new());
                    found.len() - 1
                });
                sources[number].push(explored);
                ended.into_iter().flatten().for_each(|waiter| served[waiter].push(explored));
            }
            explored += 1;
        }

        served.into_iter().enumerate().position(|(waiter, mut hopeful)| {
            // Anything may happen beyond the part that was explored.
            hopeful.extend(explored..found.len());
            let mut has_hope = vec![false; found.len()];
            while let Some(at) = hopeful.pop() {
                if !std::mem::replace(&mut has_hope[at], true) {
                    hopeful.extend(&sources[at]);
                }
            }
            let waits = |at: &Configuration<'_>| match waiter.checked_sub(roles) {
                None => !self.roles[waiter].moves(at.states[waiter]).is_empty(),
                Some(queue) => !at.queues[queue].is_empty(),
            };
            iter::zip(&found, has_hope).any(|(at, has_hope)| !has_hope && waits(at))
        })
    }

    /// The steps of the next role that has any.
    fn steps(&self, from: &Configuration<'a>) -> Vec<Step<'a>> {
        let count = self.roles.len();
        let mut turns = (0..count).map(|offset| self.steps_of((from.turn + offset) % count, from));
        turns.find(|steps| !steps.is_empty()).unwrap_or_default()
    }

    fn steps_of(&self, role: usize, from: &Configuration<'a>) -> Vec<Step<'a>> {
        // A role chooses first and then waits for room, so it stops once a queue is overfull.
        if self.outgoing[role].iter().any(|&queue| from.queues[queue].len() > self.queue_bound) {
            return Vec::new();
        }
        let (name, moves) = (&*self.roles[role].role, self.roles[role].moves(from.states[role]));
        let pass = || Configuration { turn: (role + 1) % self.roles.len(), ..from.clone() };
        let take = |step: &'a Move| {
            let (mut next, read) = if step.direction == Direction::Send {
                let mut next = pass();
                next.queues[self.queues[&(name, &*step.peer)]].push_back(&step.label);
                (next, None)
            } else {
                let &queue = self.queues.get(&(&*step.peer, name))?;
                from.queues[queue].front().filter(|&&label| label == step.label)?;
                let mut next = pass();
                next.queues[queue].pop_front();
                (next, Some(self.roles.len() + queue))
            };
            next.states[role] = step.target;
            Some((next, [Some(role), read]))
        };
        let mut steps: Vec<_> = moves.iter().filter_map(take).collect();
        // Another peer's message may still get there first.
        let races =
            |step: &Move| step.direction == Direction::Receive && step.peer != moves[0].peer;
        if !steps.is_empty() && moves.iter().any(races) {
            steps.push((pass(), [None; 2]));
        }
        steps
    }
}
