//! Decides what becomes of each message. Both sides are treated alike.

use std::collections::{HashMap, VecDeque};
use std::mem;

use serde_json::{Value, json};

use super::policy::Policy;
use super::{Output, Settings};
use crate::monitor::Operation;
use crate::rpc::{Class, Id, Line, Malformed, Message, Side, Traffic, code, write};

/// The most requests of one side that are unanswered, or were cancelled and never answered.
const MOST_OPEN: usize = 100_000;
/// How many messages of the largest size may wait for their turn.
const BACKLOG: usize = 4;
/// A server that logs to its output must not drown the other findings.
const MOST_JUNK: u64 = 20;

#[derive(Debug)]
pub struct Judge<'p> {
    pub settings: Settings,
    pub output: Output,
    policy: Policy<'p>,
    parties: [Party<'p>; 2],
}

#[derive(Debug, Default)]
struct Party<'p> {
    requests: HashMap<Id, Request>,
    /// Its governed request that has been passed on, and is unanswered.
    awaited: Option<Id>,
    /// How many of its governed requests have been settled.
    settled: u64,
    queue: VecDeque<Call<'p>>,
    /// The bytes held for `queue`, early replies included.
    held: usize,
    stream: Stream,
    /// How many of its lines were not messages.
    junk: u64,
}

#[derive(Debug)]
enum Request {
    /// Its reply does not move the protocol.
    Ambient,
    Queued,
    /// Queued, but answered all the same, since an observer holds nothing back.
    Answered(String),
    /// Queued, and cancelled there.
    Withdrawn,
    Awaited,
    /// A reply may still come, and must not be taken for that of a later request with this id.
    Cancelled,
}

/// A governed call that waits for the reply to an earlier one.
#[derive(Debug)]
struct Call<'p> {
    id: Option<Id>,
    labels: Vec<&'p str>,
    text: String,
}

#[derive(Debug, Default, PartialEq)]
enum Stream {
    #[default]
    Open,
    /// It has closed, and that waits its turn like a call.
    Closing,
    Closed,
}

impl<'p> Judge<'p> {
    pub fn new(policy: Policy<'p>, settings: Settings) -> Self {
        Self { settings, output: Output::default(), policy, parties: Default::default() }
    }

    pub fn line(&mut self, from: Side, line: Line<'_>) {
        if line.is_blank() {
            return;
        }
        let read = if from == Side::Client { Message::read_strictly } else { Message::read };
        match read(line) {
            Err(malformed) => self.malformed(from, line, &malformed),
            Ok(message) if message.traffic.is_reply() => self.reply(from, &message),
            Ok(message) => match message.cancels() {
                Some(id) => self.cancel(from, &id, &message),
                None => self.call(from, &message),
            },
        }
        self.advance();
    }

    pub fn end(&mut self, from: Side) {
        if self.parties[from].stream == Stream::Open {
            self.parties[from].stream = Stream::Closing;
            self.advance();
        }
    }

    pub fn has_ended(&self, from: Side) -> bool {
        let stream = &self.parties[from].stream;
        *stream == Stream::Closed || (self.settings.observe && *stream == Stream::Closing)
    }

    pub fn awaited(&self) -> Option<u64> {
        let client = &self.parties[Side::Client];
        client.awaited.as_ref().map(|_| client.settled)
    }

    pub fn expire(&mut self) {
        if let Some(id) = self.parties[Side::Client].awaited.clone() {
            let reason = "the server did not answer in time";
            self.report(format!("{reason}, so request {id} is cancelled"));
            self.send(Side::Server, &write::cancel(&id, reason));
            self.abandon(Side::Client, &id, code::TIMED_OUT, reason);
            self.advance();
        }
    }

    pub fn close(&mut self, reason: &str) {
        let requests = mem::take(&mut self.parties[Side::Client]).requests.into_iter();
        let is_open =
            |request: &Request| !matches!(request, Request::Withdrawn | Request::Cancelled);
        for (id, _) in requests.filter(|(_, request)| is_open(request)) {
            self.answer(Side::Client, Some(&id), &fault(code::INTERNAL_ERROR, reason));
        }
        if let Some(debts) = self.policy.unfinished() {
            self.report(format!("the conversation is unfinished: {debts}"));
        }
    }

    fn malformed(&mut self, from: Side, line: Line<'_>, malformed: &Malformed) {
        let Malformed { reason, code, id, is_call, .. } = malformed;
        self.parties[from].junk += 1;
        if self.parties[from].junk <= MOST_JUNK {
            let start = String::from_utf8_lossy(&line.bytes[..line.bytes.len().min(80)]);
            let last = self.parties[from].junk == MOST_JUNK;
            let more = if last { " (later ones are not reported)" } else { "" };
            self.report(format!(
                "{from} sent a line that is no message{more}, as {reason}: {}",
                start.trim()
            ));
        }
        let asker = &self.parties[from.other()];
        let is_open = |id: &Id| match asker.requests.get(id) {
            Some(Request::Ambient | Request::Awaited) => true,
            Some(Request::Queued) => self.settings.observe,
            _ => false,
        };
        if let Some(id) = malformed.answers(asker.awaited.as_ref()).filter(is_open) {
            let reason = format!("the reply cannot be read, as {reason}");
            self.abandon(from.other(), &id, code::INTERNAL_ERROR, &reason);
        } else if from == Side::Client || (*is_call && id.is_some()) {
            let is_free = |id: &&Id| *is_call || !self.parties[from].requests.contains_key(id);
            let reason = format!("this line was not passed on, as {reason}");
            self.answer(from, id.as_ref().filter(is_free), &fault(*code, &reason));
        }
    }

    fn call(&mut self, from: Side, message: &Message<'_>) {
        let Message { traffic, id, body, text } = message;
        let party = &mut self.parties[from];
        if id.as_ref().is_some_and(|id| party.requests.contains_key(id)) {
            return self.refuse(from, message, &[], "its id is in use; take a new one");
        }
        if id.is_some() && party.requests.len() >= MOST_OPEN {
            return self.refuse(from, message, &[], "too many requests are unanswered");
        }
        match self.policy.rules.classify(from, traffic, *body) {
            Err(doubt) => self.refuse(from, message, &[], &doubt),
            Ok(Class::Ambient) => {
                party.requests.extend(id.clone().map(|id| (id, Request::Ambient)));
                self.send(from.other(), text);
            }
            Ok(Class::Governed(labels)) if labels.is_empty() || party.is_idle() => {
                self.decide(from, message, &labels);
            }
            Ok(Class::Governed(labels))
                if party.held > BACKLOG.saturating_mul(self.settings.max_line) =>
            {
                self.refuse(from, message, &labels, "too many calls are waiting for their turn");
            }
            Ok(Class::Governed(labels)) => {
                party.requests.extend(id.clone().map(|id| (id, Request::Queued)));
                party.held += text.len();
                party.queue.push_back(Call { id: id.clone(), labels, text: (*text).into() });
            }
        }
    }

    fn decide(&mut self, from: Side, message: &Message<'_>, labels: &[&str]) {
        match self.policy.admit(from, labels, message.body) {
            Err(why) => self.refuse(from, message, labels, &why),
            Ok(step) => {
                self.take(step);
                self.send(from.other(), message.text);
                if let Some(id) = &message.id {
                    self.parties[from].requests.insert(id.clone(), Request::Awaited);
                    self.parties[from].awaited = Some(id.clone());
                }
            }
        }
    }

    fn refuse(&mut self, from: Side, message: &Message<'_>, labels: &[&str], why: &str) {
        let verdict = self.object(from, message, labels, why);
        let Some(id) = &message.id else { return };
        let requests = &mut self.parties[from].requests;
        if !self.settings.observe {
            self.answer(from, Some(id), &self.policy.refusal(from, &verdict));
        } else if requests.len() < MOST_OPEN {
            requests.entry(id.clone()).or_insert(Request::Ambient);
        }
    }

    fn reply(&mut self, from: Side, message: &Message<'_>) {
        let party = &mut self.parties[from.other()];
        let found = message.id.as_ref().and_then(|id| Some((id, party.requests.get_mut(id)?)));
        match found {
            Some((id, Request::Ambient)) => {
                party.requests.remove(id);
                self.send(from.other(), message.text);
            }
            Some((id, Request::Cancelled)) => _ = party.requests.remove(id),
            Some((_, Request::Withdrawn)) => {}
            Some((id, Request::Awaited)) => {
                self.settle(from, id, message);
                self.parties[from.other()].requests.remove(id);
            }
            Some((_, request @ Request::Queued)) if self.settings.observe => {
                party.held += message.text.len();
                *request = Request::Answered(message.text.into());
            }
            _ => self.report(format!("{from} answered no open request: {:.200}", message.text)),
        }
    }

    /// Judges the reply to an awaited request.
    fn settle(&mut self, from: Side, id: &Id, message: &Message<'_>) {
        let labels = self.policy.rules.labels(from, &message.traffic, message.body);
        match labels.clone().and_then(|labels| self.policy.admit(from, &labels, message.body)) {
            Ok(step) => {
                self.take(step);
                self.send(from.other(), message.text);
                self.parties[from.other()].stop_waiting();
            }
            Err(why) => {
                let verdict = self.object(from, message, &labels.unwrap_or_default(), &why);
                if message.traffic == Traffic::Error {
                    // It says more than any error of ours.
                    self.send(from.other(), message.text);
                    self.count_as_error(from.other(), &fault(code::INTERNAL_ERROR, &verdict));
                } else {
                    self.abandon(from.other(), id, code::INTERNAL_ERROR, &verdict);
                }
            }
        }
    }

    fn cancel(&mut self, from: Side, id: &Id, message: &Message<'_>) {
        // The other side has not heard of a request that is still queued.
        let request = self.parties[from].requests.get(id);
        if !matches!(request, Some(Request::Queued | Request::Withdrawn)) {
            self.send(from.other(), message.text);
        }
        self.give_up(from, id, &fault(code::CANCELLED, "cancelled"));
    }

    /// Answers a request with an error, in place of the side that it went to.
    fn abandon(&mut self, asker: Side, id: &Id, code: i32, reason: &str) {
        let error = fault(code, reason);
        self.answer(asker, Some(id), &error);
        self.give_up(asker, id, &error);
    }

    fn give_up(&mut self, asker: Side, id: &Id, error: &Value) {
        match self.parties[asker].requests.get_mut(id) {
            Some(request @ Request::Ambient) => *request = Request::Cancelled,
            Some(request @ Request::Queued) => *request = Request::Withdrawn,
            Some(Request::Awaited) => self.count_as_error(asker, error),
            _ => {}
        }
    }

    /// Moves the protocol as if the awaited request of `asker` had got this error.
    fn count_as_error(&mut self, asker: Side, error: &Value) {
        let Some(id) = self.parties[asker].stop_waiting() else { return };
        self.parties[asker].requests.insert(id.clone(), Request::Cancelled);
        let offer = |judge: &Self| judge.policy.offer_for(asker.other(), &Traffic::Error, error);
        // A request that the other side made on the way fails with it.
        if offer(self).is_none()
            && let Some(inner) = self.parties[asker.other()].awaited.clone()
        {
            self.abandon(
                asker.other(),
                &inner,
                code::CANCELLED,
                "the request that it serves has failed",
            );
        }
        if let Some(step) = offer(self) {
            self.take(step);
        } else if !mem::replace(&mut self.policy.is_lost, true) {
            self.report(format!("request {id} failed, and the protocol has no branch for that"));
        }
    }

    /// Judges what has waited for its turn.
    fn advance(&mut self) {
        while Side::BOTH.into_iter().any(|from| self.release(from) || self.finish(from)) {}
    }

    fn release(&mut self, from: Side) -> bool {
        let (party, policy) = (&mut self.parties[from], &self.policy);
        let is_due = |call: &mut Call<'_>| {
            party.awaited.is_none() || policy.offer(from, &call.labels).is_some()
        };
        let Some(Call { id, labels, text }) = party.queue.pop_front_if(is_due) else {
            return false;
        };
        party.held -= text.len();
        let request = id.as_ref().and_then(|id| party.requests.remove(id));
        if self.settings.observe || !matches!(request, Some(Request::Withdrawn)) {
            self.decide(from, &reread(&text), &labels);
        }
        match (request, id) {
            (Some(Request::Answered(reply)), _) => {
                self.parties[from].held -= reply.len();
                self.reply(from.other(), &reread(&reply));
            }
            (Some(Request::Withdrawn), Some(id)) => {
                self.give_up(from, &id, &fault(code::CANCELLED, "cancelled"));
            }
            _ => {}
        }
        true
    }

    fn finish(&mut self, from: Side) -> bool {
        let party = &mut self.parties[from];
        let is_due = party.stream == Stream::Closing && party.is_idle();
        if is_due {
            party.stream = Stream::Closed;
            if let Some(step) = self.policy.offer_for(from, &Traffic::Eof, &Value::Null) {
                self.take(step);
            }
        }
        is_due
    }

    fn take(&mut self, step: Operation<'p>) {
        self.policy.take(step);
        self.trace(step.from, step.to, step.label);
    }

    /// Reports a message that the protocol does not allow, and gives the verdict.
    fn object(&mut self, from: Side, message: &Message<'_>, labels: &[&str], why: &str) -> String {
        let Message { traffic, id, .. } = message;
        let outcome = if self.settings.observe { "would be refused" } else { "is refused" };
        let id = id.as_ref().map(|id| format!(" (id {id})")).unwrap_or_default();
        self.report(format!("{from}'s {traffic}{id} {outcome}: {why}"));
        if self.settings.observe {
            let label = labels.first().map_or_else(|| traffic.to_string(), |&label| label.into());
            self.trace(self.policy.role(from), self.policy.role(from.other()), &label);
        }
        format!("{from}'s {traffic} {outcome}: {why}")
    }

    fn trace(&mut self, from: &str, to: &str, label: &str) {
        if let Some(session) = &self.settings.trace {
            let line = json!({ "session": session, "from": from, "to": to, "label": label });
            write::line(&mut self.output.trace, &line.to_string());
        }
    }

    fn report(&mut self, finding: String) {
        self.output.findings.push(finding);
    }

    fn answer(&mut self, to: Side, id: Option<&Id>, error: &Value) {
        // A side that writes and never reads must not fill memory with its own errors.
        if self.output.to[to].len() <= BACKLOG.saturating_mul(self.settings.max_line.max(1 << 22)) {
            self.send(to, &write::error(id, error));
        }
    }

    fn send(&mut self, to: Side, message: &str) {
        if !self.settings.observe {
            write::line(&mut self.output.to[to], message);
        }
    }
}

impl Party<'_> {
    fn is_idle(&self) -> bool {
        self.awaited.is_none() && self.queue.is_empty()
    }

    fn stop_waiting(&mut self) -> Option<Id> {
        self.settled += 1;
        self.awaited.take()
    }
}

fn fault(code: i32, reason: &str) -> Value {
    write::fault(code, &format!("mpst guard: {reason}"))
}

fn reread(text: &str) -> Message<'_> {
    Message::parse(text).expect("it was read before it was queued")
}
