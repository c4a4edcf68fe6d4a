//! A diagnostic with its places worked out: the one type behind every machine-readable format.

use serde::Serialize;

use super::human::advice;
use crate::diagnostic::{Diagnostic, Event};
use crate::source::{Sources, Span};

/// A diagnostic that stands without its sources. It serialises as `mpst check --format json` does.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// `error` or `warning`.
    pub severity: &'static str,
    /// The kind of finding.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// Where it is.
    #[serde(flatten)]
    pub place: Place,
    /// What to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    pub(super) labels: Vec<Remark>,
    pub(super) run: Vec<Event>,
    pub(super) fix: Vec<Remark>,
}

/// A stretch of a file. Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    /// The path as it was given.
    pub file: String,
    /// The first line.
    pub line: usize,
    /// The first column.
    pub column: usize,
    /// The last line.
    pub end_line: usize,
    /// One past the last column.
    pub end_column: usize,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Remark {
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
}

impl Finding {
    /// Looks up the places of `diagnostic`.
    pub fn new(diagnostic: &Diagnostic, sources: &Sources) -> Self {
        let remark =
            |span, text: &String| Remark { place: Place::new(span, sources), text: text.clone() };
        Self {
            severity: diagnostic.severity.as_str(),
            code: diagnostic.code,
            message: diagnostic.message.clone(),
            place: Place::new(diagnostic.span, sources),
            help: diagnostic.help.clone(),
            labels: diagnostic.labels.iter().map(|(span, text)| remark(*span, text)).collect(),
            run: diagnostic.run.clone(),
            fix: diagnostic.fix.iter().map(|edit| remark(edit.span, &edit.text)).collect(),
        }
    }

    /// The message, the run and the help as plain text.
    pub(super) fn text(&self) -> String {
        format!("{}\n{}", self.message, advice(&self.run, self.help.as_deref())).trim_end().into()
    }
}

impl Place {
    /// Looks up `span`.
    pub fn new(span: Span, sources: &Sources) -> Self {
        let file = sources.file(span);
        let (start, end) = (file.position(span.start), file.position(span.end));
        Self {
            file: file.path().display().to_string(),
            line: start.line,
            column: start.column,
            end_line: end.line,
            end_column: end.column,
        }
    }
}
