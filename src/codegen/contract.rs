//! A verified protocol as plain data, for the runtime and for comparing versions.

use rustc_hash::FxHashMap;

use crate::automaton::components;
use crate::contract::{self, Contract, Digest, Move, Payload};
use crate::model::{
    Action, Direction, MessageId, Protocol, Role, Transition, Type, TypeId, Vocabulary,
};

/// What each role of `protocol` promises, exactly as generated code shows it to its peers.
///
/// Roles, states and moves keep their positions.
pub fn contract(protocol: &Protocol) -> contract::Protocol {
    let vocabulary = &*protocol.vocabulary;
    let payloads = Payloads::new(protocol);
    let step = |transition: &Transition| {
        let Action { direction, peer, message } = transition.action;
        Move {
            direction: match direction {
                Direction::Send => contract::Direction::Send,
                Direction::Receive => contract::Direction::Receive,
            },
            peer: protocol.role(peer).name.to_string(),
            label: vocabulary.label_of(message).to_string(),
            payload: payloads.of(message),
            target: transition.target.index(),
        }
    };
    let role = |Role { name, machine, .. }: &Role| Contract {
        role: name.to_string(),
        states: Vec::from_iter(
            machine.states().map(|state| machine.transitions(state).iter().map(step).collect()),
        ),
    };
    contract::Protocol {
        name: protocol.name.to_string(),
        roles: protocol.roles.iter().map(role).collect(),
        queue_bound: protocol.queue_bound,
    }
}

/// The signatures of one protocol's payloads.
pub(super) struct Payloads<'a> {
    vocabulary: &'a Vocabulary,
    /// For each type, a digest of its definition and of all those that it reaches.
    digests: FxHashMap<TypeId, Digest>,
}

impl<'a> Payloads<'a> {
    pub fn new(protocol: &'a Protocol) -> Self {
        let vocabulary = &*protocol.vocabulary;
        let mut digests = FxHashMap::default();
        for mut group in type_groups(vocabulary, &protocol.types(), Type::declared) {
            group.sort_by_key(|&id| &vocabulary.type_def(id).name);
            let mut digest = Digest::of(group.iter().map(|&id| vocabulary.spell_type_def(id)));
            let parts = group.iter().flat_map(|&id| vocabulary.type_def(id).body.parts());
            for reached in parts.flat_map(Type::declared).filter_map(|id| digests.get(&id)) {
                digest.add(reached);
            }
            digests.extend(group.into_iter().map(|id| (id, digest)));
        }
        Self { vocabulary, digests }
    }

    pub fn of(&self, message: MessageId) -> Payload {
        let fields = &self.vocabulary.message(message).payload;
        let text = fields.iter().map(|field| self.vocabulary.spell_field(field).to_string());
        let named = Vec::from_iter(fields.iter().flat_map(|field| field.ty.declared()));
        Payload {
            text: Vec::from_iter(text).join(", "),
            types: (!named.is_empty()).then(|| Digest::of(named.iter().map(|id| self.digests[id]))),
        }
    }
}

/// The sorted `types`, in groups that reach one another by `edges`. A group comes after all those
/// that it reaches.
pub(super) fn type_groups(
    vocabulary: &Vocabulary,
    types: &[TypeId],
    edges: fn(&Type) -> Vec<TypeId>,
) -> Vec<Vec<TypeId>> {
    let successors = |at: u32| {
        let reached = vocabulary.type_def(types[at as usize]).body.parts().flat_map(edges);
        reached.filter_map(|id| types.binary_search(&id).ok()).map(|at| at as u32)
    };
    let mut groups = Vec::new();
    components(types.len(), successors, |members| {
        groups.push(members.iter().map(|&at| types[at as usize]).collect());
    });
    groups
}
