//! What the tree leaves out: comments, blank lines and how signs were spelt.

use std::borrow::Cow;

use super::Spelling;
use crate::source::{Source, Span};

pub struct Trivia<'a> {
    sources: &'a [Source],
    pub comments: Vec<Comment<'a>>,
}

pub struct Comment<'a> {
    pub span: Span,
    /// With the markers of our notation.
    pub text: Cow<'a, str>,
    /// The word that it stands before on its line. Any other comment has to end a line.
    pub leads: Option<u32>,
    /// Where the first comment that ends a line starts, counting from this one.
    pub next_break: u32,
}

impl<'a> Trivia<'a> {
    pub fn new(sources: &'a [Source], spans: &[Span]) -> Self {
        let mut trivia = Self { sources, comments: Vec::with_capacity(spans.len()) };
        for &span in spans.iter().rev() {
            let (written, after) =
                trivia.around(span.start).1.split_at((span.end - span.start) as usize);
            let rest = after.trim_start_matches(|c| is_blank(c) && !is_line_break(c));
            let next = span.end + (after.len() - rest.len()) as u32;
            let following = trivia.comments.last();
            let leads = match following {
                _ if written.contains(is_line_break) => None,
                Some(following) if following.span.start == next => following.leads,
                _ => rest.starts_with(|c| !"\r\n.,;:={})>".contains(c)).then_some(next),
            };
            let later = following.map_or(u32::MAX, |following| following.next_break);
            let next_break = if leads.is_some() { later } else { span.start };
            trivia.comments.push(Comment {
                span,
                text: in_our_markers(written),
                leads,
                next_break,
            });
        }
        trivia.comments.reverse();
        trivia
    }

    /// The line breaks between `offset` and what is written before it. A file starts after two.
    pub fn breaks_before(&self, offset: u32) -> usize {
        let before = self.around(offset).0;
        match before.trim_end_matches(is_blank).len() {
            0 => 2,
            end => {
                let count = |mark| before[end..].bytes().filter(|&byte| byte == mark).count();
                count(b'\n').max(count(b'\r'))
            }
        }
    }

    /// Where the first thing from `offset` on is that is not layout, a comment or a list's comma.
    pub fn sign_after(&self, mut offset: u32) -> u32 {
        loop {
            let after = self.around(offset).1;
            let rest = after.trim_start_matches(|c| is_blank(c) || c == ',' || c == ';');
            offset += (after.len() - rest.len()) as u32;
            match self.comments.binary_search_by_key(&offset, |comment| comment.span.start) {
                Ok(index) => offset = self.comments[index].span.end,
                Err(_) => return offset,
            }
        }
    }

    pub fn spelling_at(&self, offset: u32) -> Spelling {
        match self.around(self.sign_after(offset)).1.starts_with(|c: char| c.is_ascii()) {
            true => Spelling::Ascii,
            false => Spelling::Unicode,
        }
    }

    pub fn is_quote(&self, offset: u32) -> bool {
        self.around(offset).1.starts_with('"')
    }

    pub fn file(&self, offset: u32) -> &'a Source {
        &self.sources[self.sources.partition_point(|source| source.span().start <= offset) - 1]
    }

    /// The text of a file before and after `offset`.
    fn around(&self, offset: u32) -> (&'a str, &'a str) {
        let source = self.file(offset);
        source.text().split_at(source.range(Span::at(offset)).start)
    }
}

pub fn is_line_break(c: char) -> bool {
    c == '\n' || c == '\r'
}

pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Scribble also has `(*) line` and `(* block *)`.
fn in_our_markers(comment: &str) -> Cow<'_, str> {
    if let Some(line) = comment.strip_prefix("(*)") {
        format!("//{}", line.trim_end()).into()
    } else if let Some(block) = comment.strip_prefix("(*").and_then(|rest| rest.strip_suffix("*)"))
    {
        format!("/*{}*/", block.replace("*/", "* /")).into()
    } else {
        comment.trim_end().into()
    }
}
