//! Checks traffic against a protocol, for agents that no compiler has checked.
//!
//! A [`Monitor`] follows one session. A [`Log`] follows many, from JSON lines.
//!
//! ```
//! # use mpst::monitor::Monitor;
//! let analysis = mpst::Analysis::of_text("ask.proto", "A → B: Ask. B → A: { Yes, No }");
//! let mut monitor = Monitor::new(&analysis.verified().expect("it is coherent")[0]);
//! assert!(monitor.send("B", "A", "Yes").is_err());
//! monitor.send("A", "B", "Ask").expect("A speaks first");
//! let labels: Vec<_> = monitor.allowed("B").iter().map(|operation| operation.label).collect();
//! assert_eq!(labels, ["Yes", "No"]);
//! ```

mod log;
mod payload;
mod reading;
mod tables;

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
pub use log::{Finding, Log};
use reading::Readings;
use serde::Serialize;
use tables::Tables;

use crate::diagnostic::list;
use crate::model::{Direction, MessageId, Protocol, RoleId, StateId, Transition, Vocabulary};
use crate::source::Span;

/// The most operations that a [`Violation`] lists.
const MOST_LISTED: usize = 100;

/// One session of a protocol. It is told of each message as it is sent, and works out what each
/// role has been able to receive. A clone shares its tables, so clone a new one for each session.
#[derive(Clone, Debug)]
pub struct Monitor<'p> {
    tables: Arc<Tables<'p>>,
    roles: Vec<Readings>,
    /// How many roles may send now.
    speakers: usize,
}

/// A message that one role may send to another.
#[derive(Clone, Copy, Serialize)]
pub struct Operation<'p> {
    /// The sender.
    pub from: &'p str,
    /// The receiver.
    pub to: &'p str,
    /// The label.
    pub label: &'p str,
    /// The step of the protocol.
    #[serde(skip)]
    pub span: Span,
    /// The label with its payload, in the protocol's vocabulary.
    #[serde(skip)]
    pub message: MessageId,
    #[serde(skip)]
    vocabulary: &'p Vocabulary,
}

/// A departure from the protocol.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Violation<'p> {
    /// What is wrong.
    pub message: String,
    /// Where the protocol stood.
    pub span: Span,
    /// What it allowed instead, up to 100 operations.
    pub allowed: Vec<Operation<'p>>,
}

impl<'p> Monitor<'p> {
    /// A session in which nothing has been sent.
    pub fn new(protocol: &'p Protocol) -> Self {
        let tables = Arc::new(Tables::new(protocol));
        let roles = vec![Readings::default(); protocol.roles.len()];
        let speaks = |(role, _): &(RoleId, _)| roles[role.index()].can_send(tables.role(*role));
        let speakers = protocol.each_role().filter(speaks).count();
        Self { tables, roles, speakers }
    }

    /// What `role` may send right now: nothing if it is waiting, has finished, or is no role.
    pub fn allowed(&self, role: &str) -> Vec<Operation<'p>> {
        self.tables
            .find_role(role)
            .map(|role| self.moves(role, Direction::Send))
            .unwrap_or_default()
    }

    /// Takes a step. A message that is not allowed changes nothing.
    pub fn send(
        &mut self,
        from: &str,
        to: &str,
        label: &str,
    ) -> Result<Operation<'p>, Violation<'p>> {
        self.step(from, to, label).ok_or_else(|| self.violation(from, to, label))
    }

    /// Whether every role has reached `End`.
    pub fn is_finished(&self) -> bool {
        // A verified protocol cannot deadlock, so silence is the end.
        self.speakers == 0
    }

    /// Who owes what, if the session were to stop here. Nobody does if it has finished, or is in
    /// a part of the protocol that never ends.
    pub fn unfinished(&self) -> Option<Violation<'p>> {
        let protocol = self.tables.protocol;
        let roles = || protocol.each_role().map(|(role, _)| role);
        let may = |role, test: &dyn Fn(StateId) -> bool| self.states(role).any(test);
        let has_ended =
            |role| may(role, &|state| protocol.role(role).machine.transitions(state).is_empty());
        let can_end = |role| may(role, &|state| self.tables.role(role).can_end(state));
        if roles().all(has_ended) || !roles().all(can_end) {
            return None;
        }
        let allowed = self.open();
        let debts = allowed.chunk_by(|a, b| a.from == b.from).map(|debt| {
            let to_each = debt.chunk_by(|a, b| a.to == b.to).map(|operations| {
                let labels = list(operations.iter().map(|operation| operation.label), "or");
                format!("{} {labels}", operations[0].to)
            });
            format!("{} owes {}", debt[0].from, list(to_each, "or"))
        });
        Some(self.departure(list(debts, "and"), allowed.clone()))
    }

    /// The states that `role` may be in: one, unless messages race to it.
    pub(crate) fn states(&self, role: RoleId) -> impl Iterator<Item = StateId> {
        self.roles[role.index()].states()
    }

    /// The step that [`send`](Self::send) would take.
    pub(crate) fn offer(&self, from: &str, to: &str, label: &str) -> Option<Operation<'p>> {
        let (from, to, label) = self.tables.find(from, to, label)?;
        let step = |state| self.tables.role(from).step(state, Direction::Send, to, label);
        Some(self.operation(from, self.states(from).find_map(step)?))
    }

    pub(crate) fn step(&mut self, from: &str, to: &str, label: &str) -> Option<Operation<'p>> {
        let tables = &*self.tables;
        let (from, to, label) = tables.find(from, to, label)?;
        let (sender, receiver) = (tables.role(from), tables.role(to));
        let transition = self.roles[from.index()].send(sender, to, label)?;
        self.speakers -= usize::from(!self.roles[from.index()].can_send(sender));

        let readings = &mut self.roles[to.index()];
        self.speakers -= usize::from(readings.can_send(receiver));
        readings.deliver(receiver, from, label);
        self.speakers += usize::from(readings.can_send(receiver));
        Some(self.operation(from, transition))
    }

    fn violation(&self, from: &str, to: &str, label: &str) -> Violation<'p> {
        let protocol = self.tables.protocol;
        let (sender, receiver) = (self.tables.find_role(from), self.tables.find_role(to));
        let moves = |direction| sender.map(|role| self.moves(role, direction)).unwrap_or_default();
        let (own, awaited) = (moves(Direction::Send), moves(Direction::Receive));
        let why = if sender.is_none() || receiver.is_none() {
            let stranger = if sender.is_none() { from } else { to };
            format!(": {} has no role `{stranger:.80}`", protocol.name)
        } else if protocol.vocabulary.find_label(label).is_none() {
            format!(": {} has no such label", protocol.name)
        } else if !own.is_empty() {
            " now".into()
        } else if awaited.is_empty() {
            format!(": {from} has finished")
        } else {
            let awaited = awaited.iter().map(|step| format!("{} from {}", step.label, step.from));
            format!(": {from} is waiting for {}", list(awaited, "or"))
        };
        let message = format!("{from:.80} → {to:.80}: {label:.80} is not allowed{why}");
        self.departure(message, if own.is_empty() { self.open() } else { own })
    }

    fn departure(&self, message: String, mut allowed: Vec<Operation<'p>>) -> Violation<'p> {
        allowed.truncate(MOST_LISTED);
        let span = allowed.first().map_or(self.tables.protocol.span, |operation| operation.span);
        Violation { message, span, allowed }
    }

    /// What any role may send.
    fn open(&self) -> Vec<Operation<'p>> {
        let roles = self.tables.protocol.each_role();
        roles.flat_map(|(role, _)| self.moves(role, Direction::Send)).take(MOST_LISTED).collect()
    }

    fn moves(&self, role: RoleId, direction: Direction) -> Vec<Operation<'p>> {
        let machine = &self.tables.protocol.role(role).machine;
        let states = self.states(role).map(|state| machine.transitions(state));
        let facing =
            states.filter(|all| all.first().is_some_and(|t| t.action.direction == direction));
        let distinct: IndexMap<_, _> = facing.flatten().map(|step| (step.action, step)).collect();
        distinct.values().map(|transition| self.operation(role, transition)).collect()
    }

    fn operation(&self, role: RoleId, transition: &Transition) -> Operation<'p> {
        let (protocol, Transition { action, span, .. }) = (self.tables.protocol, *transition);
        let (from, to) = match action.direction {
            Direction::Send => (role, action.peer),
            Direction::Receive => (action.peer, role),
        };
        Operation {
            from: &protocol.role(from).name,
            to: &protocol.role(to).name,
            label: protocol.vocabulary.label_of(action.message),
            span,
            message: action.message,
            vocabulary: &protocol.vocabulary,
        }
    }
}

impl Operation<'_> {
    /// Checks a payload, written as JSON, against the declared types. Named fields make an object,
    /// one unnamed value stands for itself, and several make an array.
    pub fn check_payload(&self, json: &str) -> Result<(), String> {
        payload::check(self.vocabulary, self.message, json)
    }
}

/// As in a protocol: `Source → Target: Offer(goal: String)`.
impl fmt::Display for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} → {}: {}", self.from, self.to, self.vocabulary.spell_message(self.message))
    }
}

impl fmt::Debug for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
