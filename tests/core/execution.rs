//! An oracle for coherence that knows nothing of its four conditions: it projects naively, runs
//! the roles over queues, and watches for anything that goes wrong.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::random::{Edge, ROLES};

const QUEUE: usize = 2;
/// How many steps a role may get ahead of the slowest.
const LEAD: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Act {
    pub sends: bool,
    pub peer: usize,
    pub label: usize,
}

pub type Automaton = Vec<BTreeMap<Act, usize>>;

pub struct System<'a> {
    graph: &'a [Vec<Edge>],
    pub roles: Vec<Automaton>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Config {
    states: [usize; 4],
    queues: [[Vec<usize>; 4]; 4],
    /// How far the protocol has been followed by everyone.
    node: usize,
    /// What each role has done beyond that.
    ahead: [Vec<Act>; 4],
}

fn act(edge: &Edge, role: usize) -> Option<Act> {
    let sends = edge.from == role;
    (sends || edge.to == role).then(|| Act {
        sends,
        peer: edge.from + edge.to - role,
        label: edge.label,
    })
}

/// Everything that `next` leads to from `start`.
fn closure<T: Ord + Copy>(
    start: impl IntoIterator<Item = T>,
    next: impl Fn(T) -> Vec<T>,
) -> BTreeSet<T> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(start));
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            pending.extend(next(item));
        }
    }
    found
}

fn project(graph: &[Vec<Edge>], role: usize) -> Automaton {
    let silent = |node: usize| {
        graph[node]
            .iter()
            .filter(|edge| act(edge, role).is_none())
            .map(|edge| edge.target)
            .collect()
    };
    let (mut sets, mut automaton) = (vec![closure([1], silent)], Automaton::new());
    while let Some(set) = sets.get(automaton.len()).cloned() {
        let edges = || set.iter().flat_map(|&node| &graph[node]);
        let row = edges().filter_map(|edge| act(edge, role)).map(|action| {
            let next = closure(
                edges().filter(|edge| act(edge, role) == Some(action)).map(|edge| edge.target),
                silent,
            );
            if !sets.contains(&next) {
                sets.push(next.clone());
            }
            (action, sets.iter().position(|set| *set == next).unwrap())
        });
        automaton.push(row.collect());
    }
    automaton
}

impl<'a> System<'a> {
    pub fn new(graph: &'a [Vec<Edge>]) -> Self {
        Self { graph, roles: (0..ROLES.len()).map(|role| project(graph, role)).collect() }
    }

    pub fn start(&self) -> Config {
        Config { states: [0; 4], queues: Default::default(), node: 1, ahead: Default::default() }
    }

    /// The configuration after `role` does `action`, if it can.
    pub fn step(&self, config: &Config, role: usize, action: Act) -> Option<Config> {
        let target = *self.roles[role][config.states[role]].get(&action)?;
        if !action.sends && config.queues[action.peer][role].first() != Some(&action.label) {
            return None;
        }
        let mut next = config.clone();
        next.states[role] = target;
        match action.sends {
            true => next.queues[role][action.peer].push(action.label),
            false => _ = next.queues[action.peer][role].remove(0),
        }
        next.ahead[role].push(action);
        let is_done = |ahead: &[Vec<Act>], edge: &Edge| {
            [edge.from, edge.to].iter().all(|&role| ahead[role].first().copied() == act(edge, role))
        };
        while let Some(edge) = self.graph[next.node].iter().find(|edge| is_done(&next.ahead, edge))
        {
            next.ahead[edge.from].remove(0);
            next.ahead[edge.to].remove(0);
            next.node = edge.target;
        }
        Some(next)
    }

    /// Whether some run of the protocol agrees with all that every role has done.
    pub fn is_on_protocol(&self, config: &Config) -> bool {
        let follow = |edge: &Edge, mut matched: [usize; 4]| {
            for role in [edge.from, edge.to] {
                if let Some(&done) = config.ahead[role].get(matched[role]) {
                    (act(edge, role) == Some(done)).then_some(())?;
                    matched[role] += 1;
                }
            }
            Some((edge.target, matched))
        };
        let reached = closure([(config.node, [0; 4])], |(node, matched)| {
            self.graph[node].iter().filter_map(|edge| follow(edge, matched)).collect()
        });
        reached.iter().any(|(_, matched)| *matched == config.ahead.each_ref().map(Vec::len))
    }

    /// Whether, within the bounds, a run leaves the protocol or strands a role or a message.
    pub fn goes_wrong(&self) -> bool {
        let start = self.start();
        let (mut configs, mut numbers) = (vec![start.clone()], HashMap::from([(start, 0)]));
        let (mut before, mut movers) = (vec![Vec::new()], vec![Vec::new(); ROLES.len()]);
        let mut next = 0;
        while let Some(config) = configs.get(next).cloned() {
            if !self.is_on_protocol(&config) {
                return true;
            }
            for role in (0..ROLES.len()).filter(|&role| config.ahead[role].len() < LEAD) {
                let has_room =
                    |action: &&Act| !action.sends || config.queues[role][action.peer].len() < QUEUE;
                let actions = self.roles[role][config.states[role]].keys().filter(has_room);
                for after in actions.filter_map(|&action| self.step(&config, role, action)) {
                    let number = *numbers.entry(after).or_insert_with_key(|after| {
                        configs.push(after.clone());
                        before.push(Vec::new());
                        configs.len() - 1
                    });
                    before[number].push(next);
                    movers[role].push(next);
                }
            }
            next += 1;
        }
        let is_stranded = |role: usize| {
            let will_move = closure(movers[role].clone(), |number| before[number].clone());
            let is_unfinished = |config: &Config| {
                !self.roles[role][config.states[role]].is_empty()
                    || config.queues.iter().any(|from| !from[role].is_empty())
            };
            configs
                .iter()
                .enumerate()
                .any(|(number, config)| is_unfinished(config) && !will_move.contains(&number))
        };
        (0..ROLES.len()).any(is_stranded)
    }

    /// Whether `role` waits, although everyone has caught up and nothing more is meant for it.
    pub fn waits_in_vain(&self, config: &Config, role: usize) -> bool {
        let future = closure([config.node], |node| {
            self.graph[node].iter().map(|edge| edge.target).collect()
        });
        config.ahead.iter().all(Vec::is_empty)
            && self.roles[role][config.states[role]].keys().any(|action| !action.sends)
            && future
                .iter()
                .flat_map(|&node| &self.graph[node])
                .all(|edge| act(edge, role).is_none())
    }
}
