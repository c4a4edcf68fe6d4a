//! Many interleaved sessions, from JSON lines.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::payload::without_position;
use super::{Monitor, Operation, Violation};
use crate::model::Protocol;
use crate::rpc::{Line, Lines};
use crate::source::Span;

/// Checks a log that has one JSON object for each message sent. It keeps only the open sessions.
#[derive(Debug)]
pub struct Log<'p> {
    lines: Lines,
    sessions: Sessions<'p>,
}

/// Something wrong in a log.
#[derive(Clone, Debug)]
pub struct Finding<'p> {
    /// `bad-line`, `violation`, `bad-payload` or `unfinished`.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// The line of the log, from 1. For an unfinished session, it is that of its last message.
    pub line: usize,
    /// The session, if the line names one.
    pub session: Option<String>,
    /// Where the protocol stood, unless the line could not be read.
    pub span: Option<Span>,
    /// What the protocol allowed instead.
    pub allowed: Vec<Operation<'p>>,
}

#[derive(Debug)]
struct Sessions<'p> {
    fresh: Monitor<'p>,
    /// Each open session, and the line of its last message. Lines that name none are session "".
    open: HashMap<Box<str>, (Monitor<'p>, usize)>,
    line: usize,
    messages: usize,
    begun: usize,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    session: Option<&'a RawValue>,
    #[serde(borrow)]
    from: Cow<'a, str>,
    #[serde(borrow)]
    to: Cow<'a, str>,
    #[serde(borrow)]
    label: Cow<'a, str>,
    #[serde(borrow, default, deserialize_with = "present")]
    payload: Option<&'a RawValue>,
}

impl<'p> Log<'p> {
    /// For a log whose lines have at most `max_line` bytes; usually [`Lines::LIMIT`].
    pub fn new(protocol: &'p Protocol, max_line: usize) -> Self {
        let (fresh, open) = (Monitor::new(protocol), HashMap::new());
        let sessions = Sessions { fresh, open, line: 0, messages: 0, begun: 0 };
        Self { lines: Lines::new(max_line), sessions }
    }

    /// Checks the next bytes of the log, which may stop anywhere. A line with a finding is skipped,
    /// unless only its payload is wrong.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Finding<'p>> {
        let mut findings = Vec::new();
        self.lines.feed(bytes, |line| self.sessions.check(line, &mut findings));
        findings
    }

    /// Ends the log, and reports the sessions that it leaves unfinished.
    pub fn finish(&mut self) -> Vec<Finding<'p>> {
        let mut findings = Vec::new();
        self.lines.finish(|line| self.sessions.check(line, &mut findings));
        let last = findings.len();
        findings.extend(self.sessions.open.drain().filter_map(|(session, (monitor, line))| {
            Some(Finding::new("unfinished", line, &session, monitor.unfinished()?))
        }));
        findings[last..].sort_by_key(|finding| finding.line);
        findings
    }

    /// How many lines were messages, allowed or not.
    pub fn messages(&self) -> usize {
        self.sessions.messages
    }

    /// How many sessions have begun.
    pub fn sessions(&self) -> usize {
        self.sessions.begun
    }
}

impl<'p> Sessions<'p> {
    fn check(&mut self, line: Line<'_>, findings: &mut Vec<Finding<'p>>) {
        self.line += 1;
        if line.is_blank() {
            return;
        }
        match read(line) {
            Ok((session, entry)) => self.step(&session, &entry, findings),
            Err(reason) => findings.push(Finding {
                code: "bad-line",
                message: format!("this line is not a message: {reason:.200}"),
                line: self.line,
                session: None,
                span: None,
                allowed: Vec::new(),
            }),
        }
    }

    fn step(&mut self, session: &str, entry: &Entry<'_>, findings: &mut Vec<Finding<'p>>) {
        let (Entry { from, to, label, payload, .. }, line) = (entry, self.line);
        self.messages += 1;
        let sent = if let Some((monitor, last)) = self.open.get_mut(session) {
            let sent = monitor.send(from, to, label).inspect(|_| *last = line);
            if monitor.is_finished() {
                self.open.remove(session);
            }
            sent
        } else {
            let mut monitor = self.fresh.clone();
            let sent = monitor.send(from, to, label).map_err(|mut violation| {
                violation.message += " (the session has not begun, or is over)";
                violation
            });
            self.begun += usize::from(sent.is_ok());
            if sent.is_ok() && !monitor.is_finished() {
                self.open.insert(session.into(), (monitor, line));
            }
            sent
        };
        match sent {
            Err(violation) => findings.push(Finding::new("violation", line, session, violation)),
            Ok(operation) => {
                if let Some(Err(fault)) = payload.map(|json| operation.check_payload(json.get())) {
                    let message = format!("{label} does not carry what it should: {fault}");
                    let violation =
                        Violation { message, span: operation.span, allowed: vec![operation] };
                    findings.push(Finding::new("bad-payload", line, session, violation));
                }
            }
        }
    }
}

impl<'p> Finding<'p> {
    fn new(code: &'static str, line: usize, session: &str, violation: Violation<'p>) -> Self {
        let Violation { message, span, allowed } = violation;
        let session = (!session.is_empty()).then(|| session.into());
        Self { code, message, line, session, span: Some(span), allowed }
    }
}

/// The session that a line names, and the rest of it.
fn read(line: Line<'_>) -> Result<(Cow<'_, str>, Entry<'_>), String> {
    let text = line.text()?;
    if !text.starts_with('{') {
        return Err("it is not a JSON object".into());
    }
    let entry: Entry = serde_json::from_str(text).map_err(|error| without_position(&error))?;
    let json = entry.session.map_or("\"\"", RawValue::get);
    let session = match json.as_bytes() {
        [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => json[1..=inner.len()].into(),
        [b'-' | b'0'..=b'9', ..] => json.into(),
        _ => serde_json::from_str(json).map_err(|_| "`session` is not a string or a number")?,
    };
    Ok((session, entry))
}

/// Tells `null` from an absent field.
fn present<'de, D: serde::Deserializer<'de>>(parser: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(parser).map(Some)
}
