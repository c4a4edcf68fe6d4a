//! State machines, and who talks to whom, as nodes and labelled arrows.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::text::Text;
use crate::model::{Direction, InteractionGraph, MessageId, Protocol, RoleId};
use crate::syntax::spell_label;

/// Between two roles, labels past this many are only counted.
const MOST_LABELS: usize = 12;

/// Arrows are ordered by the node that they leave, and two nodes have at most one each way.
#[derive(Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
}

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub text: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Start,
    State,
    End,
    Role,
}

#[derive(Debug)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub text: Text,
}

impl Graph {
    pub fn states(protocol: &Protocol, role: Option<RoleId>) -> Self {
        let roles = protocol.roles.iter().map(|role| Text::new(&role.name)).collect();
        let mut machines =
            Machines { protocol, roles, messages: FxHashMap::default(), graph: Self::default() };
        let start = Node { kind: Kind::Start, text: Text::default() };
        match (role, &protocol.graph) {
            (Some(role), _) => machines.local(start, role),
            (None, Some(global)) => machines.global(start, global),
            (None, None) => protocol.each_role().for_each(|(id, role)| {
                machines.local(Node { kind: Kind::Role, text: Text::new(&role.name) }, id);
            }),
        }
        machines.graph
    }

    pub fn roles(protocol: &Protocol, only: Option<RoleId>) -> Self {
        let mut talk = IndexMap::<_, IndexSet<_, FxBuildHasher>, FxBuildHasher>::default();
        for (from, role) in protocol.each_role() {
            for action in role.machine.all_transitions().iter().map(|step| step.action) {
                let is_shown = only.is_none_or(|only| only == from || only == action.peer);
                if action.direction == Direction::Send && is_shown {
                    let label = protocol.vocabulary.message(action.message).label;
                    talk.entry((from.index(), action.peer.index())).or_default().insert(label);
                }
            }
        }
        let mut spelt = FxHashMap::default();
        let arrows = talk.into_iter().map(|((from, to), mut labels)| {
            labels.sort_unstable();
            let spell = |&label| {
                let text = || Text::new(spell_label(protocol.vocabulary.label(label)));
                spelt.entry(label).or_insert_with(text).clone()
            };
            let mut lines: Vec<_> = labels.iter().take(MOST_LABELS).map(spell).collect();
            if labels.len() > MOST_LABELS {
                lines.push(Text::new(format_args!("and {} more", labels.len() - MOST_LABELS)));
            }
            Arrow { from, to, text: Text::stack(&lines) }
        });
        let nodes = protocol
            .roles
            .iter()
            .map(|role| Node { kind: Kind::Role, text: Text::new(&role.name) });
        Self { nodes: nodes.collect(), arrows: arrows.collect() }
    }
}

impl Node {
    pub fn is_start(&self) -> bool {
        self.kind == Kind::Start
    }
}

struct Machines<'a> {
    protocol: &'a Protocol,
    roles: Vec<Text>,
    messages: FxHashMap<MessageId, Text>,
    graph: Graph,
}

impl Machines<'_> {
    fn global(&mut self, start: Node, global: &InteractionGraph) {
        let (base, mut ways) = (self.start(start), Vec::new());
        for node in global.petgraph().node_indices() {
            for edge in global.outgoing(node) {
                let (step, message) = (&global[edge], self.message(global[edge].message));
                let [from, to] = [step.from, step.to].map(|role| self.roles[role.index()].as_str());
                ways.push((global.target(edge).index(), message.after(&[from, " → ", to, ": "])));
            }
            self.state(base, &mut ways);
        }
    }

    fn local(&mut self, start: Node, role: RoleId) {
        let machine = &self.protocol.role(role).machine;
        let (base, mut ways) = (self.start(start), Vec::new());
        for state in machine.states() {
            for step in machine.transitions(state) {
                let message = self.message(step.action.message);
                let peer = self.roles[step.action.peer.index()].as_str();
                let mut sign = [0; 4];
                let sign = step.action.direction.sign().encode_utf8(&mut sign);
                ways.push((step.target.index(), message.after(&[peer, sign])));
            }
            self.state(base, &mut ways);
        }
    }

    /// Begins a machine, and gives the node that its first state will have.
    fn start(&mut self, start: Node) -> usize {
        let from = self.graph.nodes.len();
        self.graph.nodes.push(start);
        self.graph.arrows.push(Arrow { from, to: from + 1, text: Text::default() });
        from + 1
    }

    /// Adds the next state, taking the `ways` out of it. Those to one state share an arrow.
    fn state(&mut self, base: usize, ways: &mut Vec<(usize, Text)>) {
        let from = self.graph.nodes.len();
        self.graph.nodes.push(match ways.is_empty() {
            true => Node { kind: Kind::End, text: Text::new("End") },
            false => Node { kind: Kind::State, text: Text::new(from - base) },
        });
        ways.sort_by_key(|&(target, _)| target);
        self.graph.arrows.extend(ways.chunk_by(|a, b| a.0 == b.0).map(|same| Arrow {
            from,
            to: base + same[0].0,
            text: Text::stack(same.iter().map(|(_, text)| text)),
        }));
        ways.clear();
    }

    fn message(&mut self, id: MessageId) -> Text {
        let spell = || Text::new(self.protocol.vocabulary.spell_message(id));
        self.messages.entry(id).or_insert_with(spell).clone()
    }
}
