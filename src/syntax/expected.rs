//! pest's errors in a user's words, for either grammar.

use pest::error::{Error, ErrorVariant, InputLocation};

use crate::diagnostic::{Diagnostic, list};
use crate::source::Source;

/// Where a parse stopped, and the rules that could have gone on.
pub fn stop<R>(error: Error<R>) -> (usize, Vec<R>) {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    match error.variant {
        ErrorVariant::ParsingError { positives, .. } => (at, positives),
        ErrorVariant::CustomError { .. } => (at, Vec::new()),
    }
}

/// "expected this or that, found the other", at byte `at` of `source`.
pub fn expected(source: &Source, at: usize, wanted: &[&str]) -> Diagnostic {
    let rest = &source.text()[at..];
    let word = rest.chars().take_while(|&c| c.is_alphanumeric() || c == '_').take(40);
    let word: usize = word.map(char::len_utf8).sum();
    let (length, found) = match rest.chars().next() {
        None => (0, "the end of the file".into()),
        Some('\n' | '\r') => (0, "the end of the line".into()),
        Some(_) if word > 0 => (word, format!("`{}`", &rest[..word])),
        Some(c) if c.is_ascii_graphic() => (1, format!("`{c}`")),
        Some(c) => (c.len_utf8(), format!("`{}` (U+{:04X})", c.escape_debug(), c as u32)),
    };
    let mut distinct = Vec::new();
    for words in wanted {
        if !distinct.contains(&words) {
            distinct.push(words);
        }
    }
    let message = match distinct.as_slice() {
        [] => format!("did not expect {found} here"),
        _ => format!("expected {}, found {found}", list(distinct, "or")),
    };
    Diagnostic::error("syntax", source.span_of(at..at + length), message)
}
