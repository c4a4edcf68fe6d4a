//! What the runtime knows of a generated protocol.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;
use std::{fmt, ptr};

use crate::contract::{Contract, Digest, Direction, Embedded, Move, Protocol};

/// One role of a generated protocol. Each role's module has one, as `ROLE`.
///
/// Through it a transport learns the protocol's name and hash, and every role's contract.
#[derive(Clone, Copy)]
pub struct Role {
    spec: &'static Spec,
    index: usize,
}

/// A generated protocol. It is embedded as JSON, which costs rustc far less than tables would.
pub struct Spec {
    json: fn() -> &'static str,
    embedded: OnceLock<Embedded>,
    tables: OnceLock<Tables>,
}

struct Tables {
    hash: Digest,
    /// How many ordered pairs of roles talk.
    lanes: usize,
    peers: Vec<Vec<Role>>,
    states: Vec<Vec<State>>,
}

/// A state of a generated role, with its names resolved to numbers.
pub(super) struct State {
    pub name: &'static str,
    pub moves: &'static [Move],
    /// One for each of `moves`.
    pub steps: Vec<Step>,
    /// Each peer that `steps` mention, with its lane.
    pub peers: Vec<(Role, usize)>,
    /// The lane of the peer, if there is only one.
    pub only_lane: Option<usize>,
}

pub(super) struct Step {
    pub spec: &'static Move,
    pub peer: Role,
    /// The queue that the message goes through.
    pub lane: usize,
    /// The variant of the generated message enum.
    pub kind: usize,
    pub target: usize,
}

impl Role {
    /// The role's name, as the protocol spells it.
    pub fn name(self) -> &'static str {
        &self.contract().role
    }

    /// The role's position in [`Protocol::roles`]. Peers may number roles differently, so only
    /// names belong on the wire.
    pub fn index(self) -> usize {
        self.index
    }

    /// What the role does.
    pub fn contract(self) -> &'static Contract {
        &self.protocol().roles[self.index]
    }

    /// The protocol's name, queue bound and contracts.
    pub fn protocol(self) -> &'static Protocol {
        &self.spec.embedded().protocol
    }

    /// The protocol's [hash](Protocol::hash), computed once.
    pub fn protocol_hash(self) -> Digest {
        self.spec.tables().hash
    }

    /// The protocol's `jsonrpc` block, if it has one.
    pub fn jsonrpc(self) -> Option<&'static serde_json::Value> {
        self.spec.embedded().jsonrpc.as_ref()
    }

    /// Every role of the protocol, this one included.
    pub fn all(self) -> impl ExactSizeIterator<Item = Role> {
        (0..self.protocol().roles.len()).map(move |index| self.spec.role(index))
    }

    /// The roles that this one sends to or receives from. Each has this one among its own peers.
    pub fn peers(self) -> &'static [Role] {
        &self.spec.tables().peers[self.index]
    }

    /// The peer with this name.
    pub fn peer(self, name: &str) -> Option<Role> {
        self.peers().iter().copied().find(|peer| peer.name() == name)
    }

    pub(super) fn states(self) -> &'static [State] {
        &self.spec.tables().states[self.index]
    }
}

impl PartialEq for Role {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && ptr::eq(self.spec, other.spec)
    }
}

impl Eq for Role {}

impl std::hash::Hash for Role {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.index.hash(state);
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Spec {
    /// `json` is called when the protocol is first used.
    pub const fn new(json: fn() -> &'static str) -> Self {
        Self { json, embedded: OnceLock::new(), tables: OnceLock::new() }
    }

    /// The role at this position in the protocol.
    pub const fn role(&'static self, index: usize) -> Role {
        Role { spec: self, index }
    }

    pub(super) fn lanes(&'static self) -> usize {
        self.tables().lanes
    }

    fn embedded(&self) -> &Embedded {
        let parse = || serde_json::from_str((self.json)());
        self.embedded.get_or_init(|| parse().expect("generated code was edited: generate it again"))
    }

    #[inline]
    fn tables(&'static self) -> &'static Tables {
        self.tables.get_or_init(|| self.resolve())
    }

    fn resolve(&'static self) -> Tables {
        let Embedded { protocol, state_names, messages, .. } = self.embedded();
        let roles: HashMap<_, _> = protocol.roles.iter().map(|c| &c.role).zip(0..).collect();
        let kinds: HashMap<_, _> = messages.iter().map(|(l, p)| (l, p)).zip(0..).collect();
        let pair = |role: usize, step: &Move| match step.direction {
            Direction::Send => (role, roles[&step.peer]),
            Direction::Receive => (roles[&step.peer], role),
        };

        let mut lanes = HashMap::new();
        let mut peers = vec![BTreeSet::new(); roles.len()];
        for (role, contract) in protocol.roles.iter().enumerate() {
            for step in contract.states.iter().flatten() {
                let ((from, to), next) = (pair(role, step), lanes.len());
                lanes.entry((from, to)).or_insert(next);
                peers[from].insert(to);
                peers[to].insert(from);
            }
        }

        let state = |role, name: &'static String, moves: &'static Vec<Move>| {
            let step = |spec: &'static Move| Step {
                spec,
                peer: self.role(roles[&spec.peer]),
                lane: lanes[&pair(role, spec)],
                kind: kinds[&(&spec.label, &spec.payload)],
                target: spec.target,
            };
            let steps: Vec<_> = moves.iter().map(step).collect();
            let mut peers: Vec<_> = steps.iter().map(|step| (step.peer, step.lane)).collect();
            peers.sort_by_key(|&(_, lane)| lane);
            peers.dedup();
            let only_lane = if let [(_, lane)] = *peers { Some(lane) } else { None };
            State { name, moves, steps, peers, only_lane }
        };
        let states = (state_names.iter().zip(&protocol.roles).enumerate()).map(
            |(role, (names, contract))| {
                names
                    .iter()
                    .zip(&contract.states)
                    .map(|(name, moves)| state(role, name, moves))
                    .collect()
            },
        );
        Tables {
            hash: protocol.hash(),
            lanes: lanes.len(),
            peers: peers.iter().map(|set| set.iter().map(|&i| self.role(i)).collect()).collect(),
            states: states.collect(),
        }
    }
}
