//! State machines, and who talks to whom, as nodes and labelled arrows.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::text::Text;
use super::{Refusal, Room};
use crate::model::{Direction, InteractionGraph, MessageId, Protocol, RoleId};
use crate::syntax::spell_label;

/// Between two roles, labels past this many are only counted.
const MOST_LABELS: usize = 12;

/// Two nodes have at most one arrow each way.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
}

pub struct Node {
    pub kind: Kind,
    pub text: Text,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Start,
    State,
    End,
    Role,
}

pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub text: Text,
}

impl Graph {
    /// Without a role or a global type, this is each role's machine side by side.
    pub fn states(
        protocol: &Protocol,
        role: Option<RoleId>,
        room: &mut Room,
    ) -> Result<Self, Refusal> {
        let mut machines = Machines {
            protocol,
            room,
            roles: protocol.roles.iter().map(|role| Text::new(&role.name)).collect(),
            messages: FxHashMap::default(),
            ways: Vec::new(),
            graph: Self::default(),
        };
        let start = Node { kind: Kind::Start, text: Text::default() };
        match (role, &protocol.graph) {
            (Some(role), _) => machines.local(start, role),
            (None, Some(global)) => machines.global(start, global),
            (None, None) => protocol.each_role().try_for_each(|(id, role)| {
                machines.local(Node { kind: Kind::Role, text: Text::new(&role.name) }, id)
            }),
        }?;
        Ok(machines.graph)
    }

    pub fn roles(
        protocol: &Protocol,
        only: Option<RoleId>,
        room: &mut Room,
    ) -> Result<Self, Refusal> {
        let mut talk = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        for (from, role) in protocol.each_role() {
            for action in role.machine.all_transitions().iter().map(|step| step.action) {
                let is_shown = only.is_none_or(|only| only == from || only == action.peer);
                if action.direction == Direction::Send && is_shown {
                    let label = protocol.vocabulary.message(action.message).label;
                    talk.entry((from.index(), action.peer.index())).or_default().push(label);
                }
            }
        }
        let mut graph = Self::default();
        for role in &protocol.roles {
            let text = Text::new(&role.name);
            room.take(&text)?;
            graph.nodes.push(Node { kind: Kind::Role, text });
        }
        let mut spelt = FxHashMap::default();
        for ((from, to), mut labels) in talk {
            labels.sort_unstable();
            labels.dedup();
            let spell = |&label| {
                let text = || Text::new(spell_label(protocol.vocabulary.label(label)));
                spelt.entry(label).or_insert_with(text).clone()
            };
            let mut lines: Vec<_> = labels.iter().take(MOST_LABELS).map(spell).collect();
            if labels.len() > MOST_LABELS {
                lines.push(Text::new(format_args!("and {} more", labels.len() - MOST_LABELS)));
            }
            let text = Text::stack(&lines);
            room.take(&text)?;
            graph.arrows.push(Arrow { from, to, text });
        }
        Ok(graph)
    }
}

impl Node {
    pub fn is_start(&self) -> bool {
        self.kind == Kind::Start
    }
}

struct Machines<'a> {
    protocol: &'a Protocol,
    room: &'a mut Room,
    roles: Vec<Text>,
    messages: FxHashMap<MessageId, Text>,
    /// The ways out of the next state.
    ways: Vec<Way>,
    graph: Graph,
}

struct Way {
    target: usize,
    /// `A → B:`, in a global machine. It has a line of its own, which keeps the picture narrow.
    route: Option<Text>,
    message: Text,
}

impl Machines<'_> {
    fn global(&mut self, start: Node, global: &InteractionGraph) -> Result<(), Refusal> {
        let base = self.start(start)?;
        for node in global.petgraph().node_indices() {
            for edge in global.outgoing(node) {
                let (step, message) = (&global[edge], self.message(global[edge].message));
                let [from, to] = [step.from, step.to].map(|role| self.roles[role.index()].as_str());
                let route = Some(Text::join(&[from, " → ", to, ":"]));
                self.way(Way { target: global.target(edge).index(), route, message })?;
            }
            self.state(base)?;
        }
        Ok(())
    }

    fn local(&mut self, start: Node, role: RoleId) -> Result<(), Refusal> {
        let (machine, base) = (&self.protocol.role(role).machine, self.start(start)?);
        for state in machine.states() {
            for step in machine.transitions(state) {
                let message = self.message(step.action.message);
                let (peer, sign) = (&self.roles[step.action.peer.index()], &mut [0; 4]);
                let sign = step.action.direction.sign().encode_utf8(sign);
                let message = Text::join(&[peer.as_str(), sign, message.as_str()]);
                self.way(Way { target: step.target.index(), route: None, message })?;
            }
            self.state(base)?;
        }
        Ok(())
    }

    /// Begins a machine, and gives the node that its first state will have.
    fn start(&mut self, start: Node) -> Result<usize, Refusal> {
        let from = self.graph.nodes.len();
        self.room.take(&start.text)?;
        self.graph.nodes.push(start);
        self.graph.arrows.push(Arrow { from, to: from + 1, text: Text::default() });
        Ok(from + 1)
    }

    fn way(&mut self, way: Way) -> Result<(), Refusal> {
        way.route.iter().chain([&way.message]).try_for_each(|text| self.room.take(text))?;
        self.ways.push(way);
        Ok(())
    }

    /// Adds the next state. Its ways to one other state share an arrow.
    fn state(&mut self, base: usize) -> Result<(), Refusal> {
        let from = self.graph.nodes.len();
        let node = match self.ways.is_empty() {
            true => Node { kind: Kind::End, text: Text::new("End") },
            false => Node { kind: Kind::State, text: Text::new(from - base) },
        };
        self.room.take(&node.text)?;
        self.graph.nodes.push(node);
        self.ways.sort_by_key(|way| way.target);
        for ways in self.ways.chunk_by(|a, b| a.target == b.target) {
            let lines = ways
                .chunk_by(|a, b| a.route == b.route)
                .flat_map(|ways| ways[0].route.iter().chain(ways.iter().map(|way| &way.message)));
            let (to, text) = (base + ways[0].target, Text::stack(lines));
            self.graph.arrows.push(Arrow { from, to, text });
        }
        self.ways.clear();
        Ok(())
    }

    fn message(&mut self, id: MessageId) -> Text {
        let spell = || Text::new(self.protocol.vocabulary.spell_message(id));
        self.messages.entry(id).or_insert_with(spell).clone()
    }
}
