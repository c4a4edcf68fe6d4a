//! Local automata as JSON.

use serde::{Serialize, Serializer};

use crate::model::{Direction, Protocol, Role, StateId, Transition};

/// The automata of those roles of `protocols` that are `shown`, as `mpst project --format json`
/// prints them.
pub fn projection_json<'a>(
    protocols: &'a [&Protocol],
    shown: &'a dyn Fn(&str) -> bool,
) -> impl Serialize {
    #[derive(Serialize)]
    struct Document<P> {
        protocols: P,
    }
    #[derive(Serialize)]
    struct Entry<'a, R> {
        name: &'a str,
        roles: R,
    }
    let entry = move |&protocol: &&'a Protocol| Entry {
        name: &protocol.name,
        roles: Lazy(
            protocol
                .roles
                .iter()
                .filter(move |role| shown(&role.name))
                .map(move |role| automaton(protocol, role)),
        ),
    };
    Document { protocols: Lazy(protocols.iter().map(entry)) }
}

fn automaton<'a>(protocol: &'a Protocol, role: &'a Role) -> impl Serialize {
    #[derive(Serialize)]
    struct Automaton<'a, S> {
        name: &'a str,
        initial: usize,
        states: S,
    }
    let states =
        (0..role.machine.states().len()).map(move |id| state(protocol, role, StateId::new(id)));
    Automaton { name: &role.name, initial: 0, states: Lazy(states) }
}

fn state<'a>(protocol: &'a Protocol, role: &'a Role, id: StateId) -> impl Serialize {
    #[derive(Serialize)]
    struct State<'a, T> {
        id: usize,
        transitions: T,
        #[serde(skip_serializing_if = "Option::is_none")]
        holds: Option<Vec<&'a str>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        rights: Option<Vec<&'a str>>,
    }
    State {
        id: id.index(),
        transitions: Lazy(
            role.machine.transitions(id).iter().map(move |step| transition(protocol, step)),
        ),
        holds: role
            .holding(id)
            .map(|holding| holding.capabilities.iter().map(|name| name.as_str()).collect()),
        rights: role.holding(id).map(|holding| {
            holding.labels.iter().map(|&label| protocol.vocabulary.label(label).as_str()).collect()
        }),
    }
}

fn transition<'a>(
    protocol: &'a Protocol,
    Transition { action, target, .. }: &Transition,
) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Step<'a> {
        direction: &'a str,
        peer: &'a str,
        label: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        payload: Vec<Value<'a>>,
        target: usize,
    }
    #[derive(Serialize)]
    struct Value<'a> {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<&'a str>,
        r#type: String,
    }
    let vocabulary = &protocol.vocabulary;
    let fields = vocabulary.message(action.message).payload.iter();
    Step {
        direction: if action.direction == Direction::Send { "send" } else { "receive" },
        peer: &protocol.role(action.peer).name,
        label: vocabulary.label_of(action.message),
        payload: fields
            .map(|field| Value {
                name: field.name.as_deref(),
                r#type: vocabulary.spell_type(&field.ty),
            })
            .collect(),
        target: target.index(),
    }
}

/// A list that is produced as it is written, so that a large automaton is never held twice.
struct Lazy<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Lazy<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}
