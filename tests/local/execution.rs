//! An oracle that shares nothing with the checker: it runs automata in every order over bounded
//! queues. As in the runtime, a role that has picked a send waits for room, and cannot pick again.

use std::collections::VecDeque;
use std::fmt::Write;

use fastrand::Rng;
use mpst::diagnostic::{Event, EventKind};

use rustc_hash::FxHashMap;

use crate::projection::{Act, Automaton};
use crate::random::{self, Edge, LABELS, ROLES};

/// With more configurations than this, the oracle has no answer.
const MOST_CONFIGS: usize = 800;

#[derive(Clone, Debug, PartialEq)]
pub struct Team(pub Vec<Automaton>);

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Config {
    states: [usize; 4],
    /// By sender, then receiver. A message past the capacity is one that its sender is stuck on.
    queues: [[Queue; 4]; 4],
}

/// Each label plus one as a digit in base 4, the first message lowest.
type Queue = u32;

fn length(queue: Queue) -> usize {
    (Queue::BITS - queue.leading_zeros()).div_ceil(2) as usize
}

/// A random protocol `P`, which need not be coherent, and its naive projections.
pub fn protocol(seed: u64) -> (String, Team) {
    let random::Random { text, mut graph } = random::protocol(seed);
    // A role that waits for the very end is easily starved.
    let coda = if seed.is_multiple_of(2) { "" } else { "A → D: Go" };
    if !coda.is_empty() {
        graph[0] = vec![Edge { from: 0, to: 3, label: 0, target: graph.len() }];
        graph.push(Vec::new());
    }
    let mut roles = crate::projection::System::new(&graph).roles;
    for state in roles.iter_mut().flatten() {
        let first = state.keys().next().is_some_and(|act| act.sends);
        state.retain(|act, _| act.sends == first);
    }
    let text = format!(
        "aux protocol Q(A, B, C, D) {{\n{text}\n}}\nprotocol P(A, B, C, D) {{ do Q(A, B, C, D). {coda} }}\n"
    );
    (text, Team(roles))
}

impl Team {
    /// Roles that agree on the messages of a round, but put off reading them.
    pub fn hasty(rng: &mut Rng) -> Self {
        let (roles, mut rounds) = (rng.usize(2..4), [const { Vec::new() }; 4]);
        for _ in 0..rng.usize(2..9) {
            let (from, label) = (rng.usize(..roles), usize::from(rng.u8(..16) == 0));
            let to = (from + rng.usize(1..roles)) % roles;
            let early = rng.usize(..=rounds[from].len()) / 3;
            rounds[from].insert(early, Act { sends: true, peer: to, label });
            rounds[to].push(Act { sends: false, peer: from, label });
        }
        let repeats = rng.bool();
        let automaton = |round: Vec<Act>| {
            let next = |at: usize| if repeats { (at + 1) % round.len() } else { at + 1 };
            let states = round.iter().enumerate().map(|(at, &act)| [(act, next(at))].into());
            states.chain([[].into()]).collect()
        };
        Self(rounds.map(automaton).into())
    }

    /// Leaves out one send in about half of the choices.
    pub fn drop_sends(&mut self, rng: &mut Rng) {
        for state in self.0.iter_mut().flatten().filter(|state| state.len() > 1) {
            let dropped = rng.choice(state.keys().copied()).filter(|act| act.sends && rng.bool());
            state.retain(|&act, _| Some(act) != dropped);
        }
    }

    /// Drops, adds, redirects or reorders a step somewhere.
    pub fn mutate(&mut self, rng: &mut Rng) {
        let role = rng.usize(..4);
        let automaton = &mut self.0[role];
        let (at, target) = (rng.usize(..automaton.len()), rng.usize(..automaton.len()));
        let Some((&act, &next)) = rng.choice(&automaton[at]) else { return };
        let label = rng.usize(..LABELS.len());
        match rng.u8(..8) {
            0..3 => _ = automaton[at].remove(&act),
            3 | 4 => _ = automaton[at].insert(Act { label, ..act }, target),
            5 => {
                _ = automaton[at]
                    .insert(Act { label, peer: (role + rng.usize(1..4)) % 4, ..act }, target)
            }
            _ if automaton[at].len() == 1 => {
                let mut swapped = automaton[next].clone();
                for target in swapped.values_mut() {
                    automaton.push([(act, *target)].into());
                    *target = automaton.len() - 1;
                }
                automaton[at] = swapped;
            }
            _ => {}
        }
    }

    /// The inside of a `system`, with a definition for each state.
    pub fn entries(&self) -> String {
        let mut text = String::new();
        for (name, automaton) in ROLES.iter().zip(&self.0) {
            writeln!(text, "role {name} = {name}0").unwrap();
            for (at, state) in automaton.iter().enumerate() {
                let options = state.iter().map(|(act, next)| {
                    let sign = if act.sends { '!' } else { '?' };
                    format!("{}{sign}{}: {name}{next}", ROLES[act.peer], LABELS[act.label])
                });
                let options = Vec::from_iter(options).join(", ");
                match state.keys().next().map(|act| if act.sends { '⊕' } else { '&' }) {
                    Some(sign) => writeln!(text, "{name}{at} = {sign}{{ {options} }}").unwrap(),
                    None => writeln!(text, "{name}{at} = End").unwrap(),
                }
            }
        }
        text
    }

    pub fn text(&self) -> String {
        format!("system S {{\n{}}}", self.entries())
    }

    /// Where `run` leads and how many sends and receives it has, if it can happen.
    pub fn replay(&self, run: &[Event]) -> Option<(Config, usize)> {
        let (mut config, mut length) = (Config::default(), 0);
        for event in run {
            let [from, to] = [&event.from, &event.to]
                .map(|name| ROLES.iter().position(|role| role == name).unwrap());
            let label = LABELS.iter().position(|label| *label == event.label).unwrap();
            for (role, peer, sends, skipped) in
                [(from, to, true, EventKind::Receive), (to, from, false, EventKind::Send)]
            {
                if event.kind != skipped {
                    config = self.step(&config, role, Act { sends, peer, label })?;
                    length += 1;
                }
            }
        }
        Some((config, length))
    }

    /// Whether every run leaves each role able to go on, and each message able to be read.
    pub fn is_live(&self, capacity: usize) -> Option<bool> {
        Some(!self.explore(Config::default(), capacity)?.doomed(self, |_| true).contains(&true))
    }

    /// Whether at `config` a role is already waiting in vain, or a message will never be read.
    pub fn is_doomed(&self, config: Config) -> Option<bool> {
        let longest = config.queues.into_iter().flatten().map(length).max().unwrap();
        Some(self.explore(config, longest.max(1))?.doomed(self, |act| !act.sends)[0])
    }

    /// The fewest sends and receives after which a fault is plain to see: a finished role with
    /// mail, or roles that cannot move and listen only to each other and to finished ones.
    pub fn shortest_plain_fault(&self, capacity: usize) -> Option<usize> {
        let space = self.explore(Config::default(), capacity)?;
        let is_plain = |config: &Config| {
            let offers = |role: usize| self.0[role][config.states[role]].keys();
            let mut halted =
                Vec::from_iter((0..4).filter(|&role| {
                    offers(role).all(|&act| self.step(config, role, act).is_none())
                }));
            let is_hopeful = |halted: &[usize], role: usize| {
                offers(role)
                    .any(|act| config.queues[act.peer][role] == 0 && !halted.contains(&act.peer))
            };
            while let Some(at) = halted.iter().position(|&role| is_hopeful(&halted, role)) {
                halted.remove(at);
            }
            halted.iter().any(|&role| {
                offers(role).len() > 0 || config.queues.iter().any(|from| from[role] != 0)
            })
        };
        space.configs.iter().position(is_plain).map(|at| space.depths[at])
    }

    fn step(&self, config: &Config, role: usize, act: Act) -> Option<Config> {
        let target = *self.0[role][config.states[role]].get(&act)?;
        let (digit, mut next) = (act.label as Queue + 1, *config);
        next.states[role] = target;
        match act.sends {
            true => {
                next.queues[role][act.peer] |= digit << (2 * length(next.queues[role][act.peer]))
            }
            false if next.queues[act.peer][role] % 4 == digit => next.queues[act.peer][role] /= 4,
            false => return None,
        }
        Some(next)
    }

    fn explore(&self, start: Config, capacity: usize) -> Option<Space> {
        let mut numbers = FxHashMap::from_iter([(start, 0)]);
        let mut space = Space { configs: vec![start], depths: vec![0], entering: vec![Vec::new()] };
        let mut at = 0;
        while let Some(&config) = space.configs.get(at) {
            (at < MOST_CONFIGS).then_some(())?;
            for role in (0..4)
                .filter(|&role| config.queues[role].iter().all(|&queue| length(queue) <= capacity))
            {
                for &act in self.0[role][config.states[role]].keys() {
                    let Some(next) = self.step(&config, role, act) else { continue };
                    let number = *numbers.entry(next).or_insert_with(|| {
                        space.configs.push(next);
                        space.depths.push(space.depths[at] + 1);
                        space.entering.push(Vec::new());
                        space.configs.len() - 1
                    });
                    space.entering[number].push((at, role, act));
                }
            }
            at += 1;
        }
        Some(space)
    }
}

/// Configurations, nearest first.
struct Space {
    configs: Vec<Config>,
    depths: Vec<usize>,
    entering: Vec<Vec<(usize, usize, Act)>>,
}

impl Space {
    /// For each configuration, whether a queue is never read again, or a role that offers a step
    /// which `counts` never moves again.
    fn doomed(&self, team: &Team, counts: impl Fn(&Act) -> bool) -> Vec<bool> {
        let bit = |role: usize, peer: usize| 1u16 << (4 * role + peer);
        // A role's bit with itself is for any move, and with a peer for reading from that peer.
        let mut future = vec![0; self.configs.len()];
        let mut pending = VecDeque::from_iter((0..future.len()).rev());
        while let Some(after) = pending.pop_front() {
            for &(before, role, act) in &self.entering[after] {
                let gained = future[after]
                    | bit(role, role)
                    | if act.sends { 0 } else { bit(role, act.peer) };
                if gained & !future[before] != 0 {
                    future[before] |= gained;
                    pending.push_back(before);
                }
            }
        }
        let is_doomed = |(config, future): (&Config, u16)| {
            let is_due = |role: usize, peer: usize| match role == peer {
                true => team.0[role][config.states[role]].keys().any(&counts),
                false => config.queues[peer][role] != 0,
            };
            (0..16).any(|pair| is_due(pair / 4, pair % 4) && future & bit(pair / 4, pair % 4) == 0)
        };
        self.configs.iter().zip(future).map(is_doomed).collect()
    }
}
