//! A role's module: a struct for each state, and a method for each step.

use std::cell::RefCell;

use askama::Template;
use rustc_hash::FxHashMap;

use super::messages::Message;
use super::names::{self, Scope};
use super::{ProtocolModule, docs, layout};
use crate::model::{Action, Direction, Holding, Machine, Role, RoleId, StateId, Transition};

/// A state's name is cut to this many bytes, so that its declaration fits on a line.
const LONGEST_NAME: usize = 60;
/// How many actions of the local type that remains a state's docs show.
const ACTIONS_SHOWN: usize = 6;

#[derive(Template)]
#[template(path = "rust/role.txt", escape = "none")]
pub struct RoleModule<'a> {
    protocol: &'a ProtocolModule<'a>,
    id: RoleId,
    pub role: &'a Role,
    /// By state.
    pub names: Vec<String>,
    /// Spelt once, since many states share one.
    holdings: RefCell<FxHashMap<*const Holding, String>>,
}

/// A state other than `End`.
#[derive(Template)]
#[template(path = "rust/state.txt", escape = "none")]
pub struct State<'a> {
    module: &'a RoleModule<'a>,
    id: StateId,
    name: &'a str,
    pub sends: bool,
    pub steps: Vec<Step<'a>>,
}

pub struct Step<'a> {
    /// The method that takes it or, if it is one of several receives, its variant.
    pub name: String,
    pub message: &'a Message<'a>,
    pub target: StateId,
    next: &'a str,
    peer: &'a str,
    docs: Option<&'a str>,
}

impl<'a> RoleModule<'a> {
    pub fn new(protocol: &'a ProtocolModule<'a>, id: RoleId) -> Self {
        let role = protocol.source.role(id);
        let names = state_names(protocol, &role.machine);
        Self { protocol, id, role, names, holdings: RefCell::default() }
    }

    pub fn can_end(&self) -> bool {
        self.role.machine.states().any(|state| self.role.machine.transitions(state).is_empty())
    }

    /// `None` for `End`.
    pub fn state(&self, id: StateId) -> Option<State<'_>> {
        let (protocol, transitions) = (self.protocol, self.role.machine.transitions(id));
        let first = transitions.first()?.action;
        let sends = first.direction == Direction::Send;
        let one_peer = transitions.iter().all(|other| other.action.peer == first.peer);
        let mut scope = Scope::default();
        let step = |&Transition { action, target, span }: &Transition| {
            let message = &protocol.messages.all[&action.message];
            let (label, peer) = (&message.label, &protocol.role_words[action.peer.index()]);
            let name = match (sends, transitions.len(), one_peer) {
                (true, 1, _) => ["send_", &label.snake].concat(),
                (true, _, true) => scope.claim(format!("send_{}", label.snake)),
                (true, _, false) => scope.claim(format!("send_{}_to_{}", label.snake, peer.snake)),
                (false, 1, _) => ["recv_", &label.snake].concat(),
                (false, _, true) => scope.claim(label.camel.clone()),
                (false, _, false) => scope.claim(format!("{}From{}", label.camel, peer.camel)),
            };
            let (next, docs) = (&self.names[target.index()], protocol.source.vocabulary.docs(span));
            Step {
                name,
                message,
                target,
                next,
                peer: &protocol.source.role(action.peer).name,
                docs,
            }
        };
        let steps = transitions.iter().map(step).collect();
        Some(State { module: self, id, name: &self.names[id.index()], sends, steps })
    }

    fn states(&self) -> impl Iterator<Item = State<'_>> {
        self.role.machine.states().filter_map(|id| self.state(id))
    }

    /// Writes the local type from `state` on, until `left` actions are spent. A state that is
    /// already on the `path` stands for itself.
    fn remainder(
        &self,
        state: StateId,
        path: &mut Vec<StateId>,
        left: &mut usize,
        out: &mut String,
    ) {
        let transitions = self.role.machine.transitions(state);
        if transitions.is_empty() || path.contains(&state) {
            return *out += &self.names[state.index()];
        } else if *left == 0 {
            return *out += "…";
        }
        let shown = transitions.len().min(*left);
        *left -= shown;
        path.push(state);
        let (open, joint, close) = match (transitions.len(), transitions[0].action.direction) {
            (1, _) => ("", ".", ""),
            (_, Direction::Send) => ("⊕{ ", ": ", " }"),
            (_, Direction::Receive) => ("&{ ", ": ", " }"),
        };
        for (at, Transition { action, target, .. }) in transitions[..shown].iter().enumerate() {
            out.extend([
                if at == 0 { open } else { ", " },
                &self.protocol.source.role(action.peer).name,
            ]);
            out.push(action.direction.sign());
            out.extend([&self.protocol.messages.all[&action.message].spelling, joint]);
            self.remainder(*target, path, left, out);
        }
        out.extend([if shown < transitions.len() { ", …" } else { "" }, close]);
        path.pop();
    }
}

impl State<'_> {
    /// The enum that a receive gives, if there are several.
    pub fn choice(&self) -> Option<String> {
        let rest = self.name.strip_prefix("Await").filter(|_| self.steps.len() > 1)?;
        // With these few exceptions, what follows `Await` is no other name in the module.
        let is_own = rest.starts_with(|c: char| c.is_ascii_uppercase())
            && rest.contains("Or")
            && !["Any", "Await", "Choose", "Send"].iter().any(|word| rest.starts_with(word));
        Some(if is_own { rest.into() } else { format!("Any{rest}") })
    }

    fn remainder(&self) -> String {
        let mut out = String::new();
        self.module.remainder(self.id, &mut Vec::new(), &mut { ACTIONS_SHOWN }, &mut out);
        out
    }

    fn holding(&self) -> Option<String> {
        let holding = self.module.role.holding(self.id)?;
        let spell =
            || docs::prose(&docs::code(&holding.spell(&self.module.protocol.source.vocabulary)));
        Some(self.module.holdings.borrow_mut().entry(holding).or_insert_with(spell).clone())
    }

    /// The head of the method that sends `step`, and the value that it sends.
    fn sender(&self, step: &Step) -> (String, String) {
        let (parameters, value) = self.module.protocol.messages.arguments(step.message);
        (layout::method(&step.name, &parameters, &[&format!("{}<'s>", step.next)]), value)
    }

    /// What receiving `step` gives: its value if it has one, and the next state.
    fn received(&self, step: &Step) -> Vec<String> {
        let value = self.module.protocol.messages.value_type(step.message);
        value.into_iter().chain([format!("{}<'s>", step.next)]).collect()
    }

    /// The method that receives: its name, its head, and the type that it gives.
    fn receiver(&self) -> (&str, String, String) {
        let (name, outputs) = match self.choice() {
            Some(choice) => ("recv", vec![format!("{choice}<'s>")]),
            None => (&*self.steps[0].name, self.received(&self.steps[0])),
        };
        let outputs = Vec::from_iter(outputs.iter().map(String::as_str));
        let output =
            if let [only] = *outputs { only.into() } else { format!("({})", outputs.join(", ")) };
        (name, layout::method(name, &[], &outputs), output)
    }
}

/// Names each state after what happens in it. States that would share a name add their peer, then
/// the message that leads to them, and only then a number.
fn state_names(protocol: &ProtocolModule, machine: &Machine) -> Vec<String> {
    let label = |action: Action| &*protocol.messages.all[&action.message].label.camel;
    let describe = |state| {
        let transitions = machine.transitions(state);
        let mut labels = Vec::from_iter(transitions.iter().map(|step| label(step.action)));
        labels.sort_unstable();
        labels.dedup();
        if labels.len() > 3 {
            labels.splice(2.., ["Other"]);
        }
        let verb = match (transitions.first().map(|step| step.action.direction), transitions.len())
        {
            (None, _) => "End",
            (Some(Direction::Receive), _) => "Await",
            (Some(Direction::Send), 1) => "Send",
            (Some(Direction::Send), _) => "Choose",
        };
        [verb, &labels.join("Or")].concat()
    };
    let mut names = Vec::from_iter(machine.states().map(describe));

    qualify(&mut names, |state| {
        let transitions = machine.transitions(state);
        let Action { direction, peer, .. } = transitions.first()?.action;
        let word = if direction == Direction::Send { "To" } else { "From" };
        let one_peer = transitions.iter().all(|step| step.action.peer == peer);
        one_peer.then(|| [word, &protocol.role_words[peer.index()].camel])
    });
    let mut entries = vec![None::<&str>; names.len()];
    for step in machine.all_transitions().iter().filter(|step| step.target != Machine::INITIAL) {
        let (entry, label) = (&mut entries[step.target.index()], label(step.action));
        *entry = Some(entry.map_or(label, |other| other.min(label)));
    }
    qualify(&mut names, |state| Some(["After", entries[state.index()]?]));

    let mut scope = Scope::default();
    names.iter().map(|name| scope.claim(names::cut(name, LONGEST_NAME).into())).collect()
}

/// Adds its `qualifier` to each of the states that share a name, unless they share that too.
fn qualify<'q>(names: &mut [String], qualifier: impl Fn(StateId) -> Option<[&'q str; 2]>) {
    let qualifier = |at| qualifier(StateId::new(at));
    let mut firsts = FxHashMap::default();
    let firsts = Vec::from_iter(
        names.iter().enumerate().map(|(at, name)| *firsts.entry(name.as_str()).or_insert(at)),
    );
    let qualifiers = Vec::from_iter((0..names.len()).map(qualifier));
    let mut differs = vec![false; names.len()];
    for (at, &first) in firsts.iter().enumerate() {
        differs[first] |= qualifiers[at] != qualifiers[first];
    }
    for (at, name) in names.iter_mut().enumerate().filter(|&(at, _)| differs[firsts[at]]) {
        name.extend(qualifiers[at].into_iter().flatten());
    }
}
