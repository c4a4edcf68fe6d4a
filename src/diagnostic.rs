//! Findings as plain data. [`report`](crate::report) writes them in each output format.

use std::fmt;

use serde::Serialize;

use crate::source::Span;

/// Something wrong or suspicious in a protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether it fails the check.
    pub severity: Severity,
    /// The kind of finding, as `mpst explain` knows it.
    pub code: &'static str,
    /// One line that says what is wrong.
    pub message: String,
    /// Where it is.
    pub span: Span,
    /// What to say at `span` and at other places.
    pub labels: Vec<(Span, String)>,
    /// A run in which it goes wrong.
    pub run: Vec<Event>,
    /// What to do about it.
    pub help: Option<String>,
    /// Edits that are known to repair it.
    pub fix: Vec<Edit>,
}

/// Whether a finding fails the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not, unless warnings are denied.
    Warning,
}

/// One step of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Event {
    /// How far the message gets in this step.
    pub kind: EventKind,
    /// The sender.
    pub from: String,
    /// The receiver.
    pub to: String,
    /// The message.
    pub label: String,
    /// Why the step matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// How far a message gets in one [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    /// It is sent and read.
    Exchange,
    /// It is sent, and stays in the queue.
    Send,
    /// It is taken from the queue.
    Receive,
}

/// A replacement of source text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    /// What to replace; empty for an insertion.
    pub span: Span,
    /// What to put there.
    pub text: String,
}

impl Diagnostic {
    /// A finding that fails the check.
    pub fn error(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message: message.into(),
            span,
            labels: Vec::new(),
            run: Vec::new(),
            help: None,
            fix: Vec::new(),
        }
    }

    /// A finding that does not fail the check.
    pub fn warning(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, span, message) }
    }

    /// Adds a remark at a place.
    #[must_use]
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }

    /// Whether it fails the check.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Severity {
    /// `error` or `warning`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, label, .. } = self;
        match self.kind {
            EventKind::Exchange | EventKind::Send => write!(f, "{from} → {to}: {label}"),
            EventKind::Receive => write!(f, "{to} reads {label} from {from}"),
        }
    }
}

/// `a`, `a or b`, `a, b or c`, with `joint` for `or`. A long list is cut short.
pub fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>, joint: &str) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let mut words: Vec<_> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        more => words.push(format!("{more} more")),
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {joint} {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// `1 role`, `2 roles`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
