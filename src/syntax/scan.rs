//! One pass before parsing. It finds the comments, and guarantees that comments and strings end
//! and that brackets balance within the nesting limit.

use super::format::is_blank;
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits};
use crate::source::{Source, Span};

/// Types are compiled by rustc, whose own recursion limit is not far above this.
const TYPE_NESTING: usize = 32;

/// A generous bound on what a pest parser needs for one level of brackets.
const STACK_PER_LEVEL: usize = if cfg!(debug_assertions) { 64 << 10 } else { 8 << 10 };

pub struct Scan {
    pub comments: Vec<Span>,
    depth: usize,
}

/// What a notation finds at the start of some text.
pub enum Comment {
    Absent,
    Unclosed,
    Length(usize),
}

pub fn scan(
    source: &Source,
    limits: &Limits,
    comment: impl Fn(&str) -> Comment,
) -> Result<Scan, Box<Diagnostic>> {
    let text = source.text();
    let bytes = text.as_bytes();
    let here = |at: usize| source.span_of(at..at + 1);
    let error = |at, message: &str| Box::new(Diagnostic::error("syntax", here(at), message));
    let mut scan = Scan { comments: Vec::new(), depth: 0 };
    let (mut open, mut angles, mut next) = (Vec::new(), 0, 0);
    while let Some(skipped) = bytes[next..].iter().position(|&byte| is_mark(byte)) {
        let at = next + skipped;
        next = at + 1;
        match (bytes[at], comment(&text[at..])) {
            (_, Comment::Length(length)) => {
                next = at + length;
                scan.comments.push(source.span_of(at..next));
            }
            (_, Comment::Unclosed) => return Err(error(at, "this comment is never closed")),
            (b'"', _) => match text[next..].find(['"', '\n', '\r']) {
                Some(length) if bytes[next + length] == b'"' => next += length + 1,
                _ => return Err(error(at, "this quote is not closed on its line")),
            },
            (b'{' | b'(', _) if open.len() == limits.nesting => {
                return Err(Box::new(limits.refuse(Limit::Nesting, here(at))));
            }
            (b'{' | b'(', _) => {
                open.push(at);
                scan.depth = scan.depth.max(open.len());
            }
            (closer @ (b'}' | b')'), _) => {
                let opener = if closer == b'}' { b'{' } else { b'(' };
                match open.pop() {
                    Some(start) if bytes[start] == opener => {}
                    Some(start) if closer == b'}' => return Err(unclosed(source, start)),
                    _ => {
                        return Err(error(
                            at,
                            &format!("this `{}` closes nothing", closer as char),
                        ));
                    }
                }
            }
            (b'<', _) if angles == TYPE_NESTING => {
                let message = format!("more than {TYPE_NESTING} `<` are open here");
                return Err(Box::new(Diagnostic::error("limit", here(at), message)));
            }
            (b'<', _) => angles += 1,
            (b'>', _) => angles = angles.saturating_sub(1),
            _ => {}
        }
    }
    open.pop().map_or(Ok(scan), |start| Err(unclosed(source, start)))
}

impl Scan {
    /// Runs a parser with enough stack for the nesting that was found.
    pub fn with_stack<T>(&self, parse: impl FnOnce() -> T) -> T {
        let needed = (self.depth + TYPE_NESTING + 16) * STACK_PER_LEVEL;
        stacker::maybe_grow(needed, needed, parse)
    }
}

/// A `//` or `/* */` comment.
pub fn slash_comment(text: &str) -> Comment {
    match text.as_bytes() {
        [b'/', b'/', ..] => Comment::Length(text.find(['\n', '\r']).unwrap_or(text.len())),
        [b'/', b'*', ..] => {
            text[2..].find("*/").map_or(Comment::Unclosed, |inner| Comment::Length(inner + 4))
        }
        _ => Comment::Absent,
    }
}

/// `text` without the spaces, line breaks and comments that it starts with.
pub fn after_layout(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_blank);
        let Comment::Length(length) = slash_comment(text) else { return text };
        text = &text[length..];
    }
}

fn is_mark(byte: u8) -> bool {
    matches!(byte, b'/' | b'"' | b'{' | b'}' | b'(' | b')' | b'<' | b'>')
}

fn unclosed(source: &Source, at: usize) -> Box<Diagnostic> {
    let (opener, closer) =
        if source.text()[at..].starts_with('{') { "{}" } else { "()" }.split_at(1);
    let message = format!("this `{opener}` is never closed");
    let help = format!("add the missing `{closer}`, to this bracket or to one inside it");
    Box::new(Diagnostic::error("syntax", source.span_of(at..at + 1), message).help(help))
}
