//! A system's verdict in the user's own names and places.

use smol_str::SmolStr;

use super::fault::{Fault, Post, Violation};
use super::network::{Channel, Step};
use crate::diagnostic::{Diagnostic, Event, EventKind, count, list};
use crate::limits::{Limit, Limits};
use crate::model::{Machine, Protocol, RoleId, StateId, Transition};
use crate::source::Span;
use crate::syntax::spell_label;

/// A wait-for cycle gets a label for this many of its roles.
const MOST_LABELS: usize = 6;

/// `system` need not be minimal; with a state for each place in the source, the labels are exact.
pub fn violated(system: &Protocol, Violation { fault, run, .. }: &Violation) -> Diagnostic {
    let replay = Replay::new(system, run);
    let (mut error, note) = match *fault {
        Fault::Unexpected(channel) => replay.unexpected(channel),
        Fault::Orphan(channel) => replay.orphan(channel),
        Fault::Cycle(ref roles) => replay.cycle(roles),
        Fault::Unserved(channel) => replay.unserved(channel),
    };
    error.run = replay.events();
    error.run.last_mut().into_iter().for_each(|last| last.note = Some(note.clone()));
    error
}

/// Says which bound the search reached.
pub fn inconclusive(
    system: &Protocol,
    limit: Option<Limit>,
    overflow: Option<(Step, usize)>,
    limits: &Limits,
) -> Diagnostic {
    let bound = match limit {
        Some(_) => format!("within {} steps of search (`--max-effort`)", limits.effort),
        None => format!("with queues of up to {} (`--max-queue`)", count(limits.queue, "message")),
    };
    let message = format!("inconclusive: could not decide {} {bound}", system.name);
    let Some((Step { role, action, source, .. }, room)) = overflow else {
        return Diagnostic::error("inconclusive", system.span, message).help(
            "too many messages can race; write a global type, and let the system implement it",
        );
    };
    let (sender, receiver) = (system.role(role), &system.role(action.peer).name);
    let mut offers = sender.machine.transitions(source).iter();
    let span = offers.find(|offer| offer.action == action).map_or(sender.span, |offer| offer.span);
    let unread = count(room, "unread message");
    Diagnostic::error("inconclusive", span, message)
        .label(span, format!("{} can send this when {receiver} has {unread} from it", sender.name))
        .help(format!(
            "a queue that grows without end fills up; let {} wait for an answer now and then",
            sender.name
        ))
}

/// Where a run leaves the roles.
struct Replay<'a> {
    system: &'a Protocol,
    run: &'a [Step],
    post: Post,
    /// Where each step is written.
    spans: Vec<Span>,
    /// Each role's state, and where its last step is written.
    roles: Vec<(StateId, Span)>,
}

impl<'a> Replay<'a> {
    fn new(system: &'a Protocol, run: &'a [Step]) -> Self {
        let mut roles =
            Vec::from_iter(system.roles.iter().map(|role| (Machine::INITIAL, role.span)));
        let spans = run.iter().map(|step| {
            let place = &mut roles[step.role.index()];
            let mut offers = system.role(step.role).machine.transitions(place.0).iter();
            let taken = offers
                .find(|offer| offer.action == step.action)
                .expect("the run is of this system");
            *place = (taken.target, taken.span);
            taken.span
        });
        Self { system, run, post: Post::of(run), spans: spans.collect(), roles }
    }

    fn unexpected(&self, channel: Channel) -> (Diagnostic, String) {
        let (vocabulary, (from, to)) = (&self.system.vocabulary, self.names(channel));
        let (at, label) = self.first_unread(channel);
        let (sent, (wait, wanted)) = (self.run[at].action.message, self.wait(channel));
        let twin = self
            .offers(channel)
            .find(|offer| vocabulary.label_of(offer.action.message) == vocabulary.label_of(sent));
        let (message, wait, help) = match twin {
            Some(twin) => {
                let [sent, wanted] =
                    [sent, twin.action.message].map(|id| vocabulary.spell_message(id));
                let message =
                    format!("unexpected payload: {from} sends {sent}, but {to} expects {wanted}");
                (message, twin.span, format!("give {label} the same payload on both sides"))
            }
            None => {
                let message = format!(
                    "unexpected message: {from} can send {label} when {to} waits for {wanted}"
                );
                (
                    message,
                    wait,
                    format!("let {to} handle {label} here, or keep {from} from sending it"),
                )
            }
        };
        let error = Diagnostic::error("unexpected-message", self.spans[at], message)
            .label(self.spans[at], format!("{from} sends this"))
            .label(wait, format!("{to} waits here"));
        (error.help(help), format!("{to} cannot read this {label} from {from}"))
    }

    fn orphan(&self, channel: Channel) -> (Diagnostic, String) {
        let ((from, to), (at, label)) = (self.names(channel), self.first_unread(channel));
        let (place, remark, fate) = self.fate(channel.to);
        let message = format!("orphaned send: {to} never reads {label} from {from}");
        let error = Diagnostic::error("orphaned-send", self.spans[at], message)
            .label(self.spans[at], format!("{from} sends this"))
            .label(place, remark)
            .help(format!("let {to} receive {label}, or remove the send"));
        (error, format!("{to} {fate}, and {label} stays unread"))
    }

    fn unserved(&self, channel: Channel) -> (Diagnostic, String) {
        let ((from, to), (wait, wanted)) = (self.names(channel), self.wait(channel));
        let (place, remark, fate) = self.fate(channel.from);
        let error = match self.next(channel.from) {
            [] => Diagnostic::error(
                "deadlock",
                wait,
                format!("deadlock: {to} can wait forever for {wanted}, since {from} is finished"),
            ),
            _ => Diagnostic::error(
                "starvation",
                wait,
                format!("starvation: {to} can wait forever for {wanted}, while {from} goes on"),
            ),
        };
        let help =
            format!("let {from} send {wanted}, or another message that tells {to} to stop waiting");
        let error = error.label(wait, format!("{to} waits here")).label(place, remark).help(help);
        (error, format!("{from} {fate}, but {to} still waits for {wanted}"))
    }

    fn cycle(&self, roles: &[RoleId]) -> (Diagnostic, String) {
        let waits =
            roles.iter().zip(roles.iter().cycle().skip(1)).map(|(&to, &from)| Channel { from, to });
        let links =
            waits.clone().map(|wait| self.names(wait)).enumerate().map(|(at, (from, to))| {
                format!("{to} {}for {from}", if at == 0 { "waits " } else { "" })
            });
        let circle = list(links, "and");
        let mut error =
            Diagnostic::error("deadlock", Span::default(), format!("deadlock: {circle}"));
        for channel in waits.take(MOST_LABELS) {
            let ((from, to), (wait, wanted)) = (self.names(channel), self.wait(channel));
            error = error.label(wait, format!("{to} waits for {wanted} from {from}"));
        }
        error.span = error.labels[0].0;
        (error.help("one of them has to send before it receives"), format!("now {circle}"))
    }

    /// A send is shown with its receive, if the receiver does nothing in between.
    fn events(&self) -> Vec<Event> {
        let (mut kinds, mut latest) = (Vec::new(), vec![None; self.roles.len()]);
        for (at, step) in self.run.iter().enumerate() {
            let latest = &mut latest[step.role.index()];
            match self.post.sent_by[at] {
                Some(send) if *latest < Some(send) => {
                    (kinds[send], *latest) = (Some(EventKind::Exchange), Some(send));
                    kinds.push(None);
                }
                sent_by => {
                    *latest = Some(at);
                    kinds.push(Some(sent_by.map_or(EventKind::Send, |_| EventKind::Receive)));
                }
            }
        }
        let event = |(step, kind): (&Step, Option<EventKind>)| {
            let (from, to) = self.names(step.channel());
            let label = self.system.vocabulary.label_of(step.action.message).to_string();
            Some(Event {
                kind: kind?,
                from: from.to_string(),
                to: to.to_string(),
                label,
                note: None,
            })
        };
        self.run.iter().zip(kinds).filter_map(event).collect()
    }

    /// Where `role` is, what to say at that place, and what it does from now on.
    fn fate(&self, role: RoleId) -> (Span, String, &'static str) {
        let (name, (state, last)) = (&self.system.role(role).name, self.roles[role.index()]);
        match self.next(role).first() {
            Some(next) => (next.span, format!("{name} goes on from here"), "goes on"),
            None if state == Machine::INITIAL => {
                (last, format!("{name} does nothing"), "is finished")
            }
            None => (last, format!("{name} is finished after this"), "is finished"),
        }
    }

    /// Where the receiver of `channel` waits for it, and for which labels.
    fn wait(&self, channel: Channel) -> (Span, String) {
        let span = self.offers(channel).map(|offer| offer.span).min().unwrap_or_default();
        let labels =
            self.offers(channel).map(|offer| self.system.vocabulary.label_of(offer.action.message));
        (span, list(labels.map(|label| spell_label(label)), "or"))
    }

    fn offers(&self, channel: Channel) -> impl Iterator<Item = &'a Transition> {
        self.next(channel.to).iter().filter(move |offer| offer.action.peer == channel.from)
    }

    fn next(&self, role: RoleId) -> &'a [Transition] {
        self.system.role(role).machine.transitions(self.roles[role.index()].0)
    }

    /// The step that sent the first message of `channel`, and its label.
    fn first_unread(&self, channel: Channel) -> (usize, String) {
        let at = self.post.first_unread(channel).expect("the run leaves a message there");
        (at, spell_label(self.system.vocabulary.label_of(self.run[at].action.message)).into())
    }

    fn names(&self, Channel { from, to }: Channel) -> (&'a SmolStr, &'a SmolStr) {
        (&self.system.role(from).name, &self.system.role(to).name)
    }
}
