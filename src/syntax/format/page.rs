//! Lines, indentation and where comments go.
//!
//! A comment that stands before a word stays there. Any other forces the next line break that the
//! layout allows, and is written at that break. Comments take no width. So a second run meets each
//! comment at a break that the first one took, and decides everything the same way.

use unicode_width::UnicodeWidthStr;

use super::Spelling;
use super::trivia::{Comment, Trivia, is_line_break};
use crate::source::{Source, Span};

const WIDTH: usize = 100;
/// Deeper levels are not indented further, which keeps the text linear in the tree.
const DEEPEST: usize = 24;

pub struct Page<'a> {
    pub trivia: Trivia<'a>,
    pub spelling: Option<Spelling>,
    pub level: usize,
    out: String,
    newline: &'static str,
    /// How many of the comments are on the page.
    written: usize,
    column: usize,
    has_lines: bool,
    /// Where the source has what starts the current line.
    origin: u32,
    /// Whether this is an attempt to fit something on the current line.
    is_flat: bool,
}

/// Whether a blank line comes before a line.
#[derive(Clone, Copy)]
pub enum Blank {
    Never,
    AsWritten,
    Always,
}

/// What is around the items of a list.
#[derive(Clone, Copy)]
pub struct Brackets {
    /// Where the source closes them.
    pub end: u32,
    pub closer: &'static str,
    /// What stands inside each bracket when the list is on one line, if it may be.
    pub padding: Option<&'static str>,
    pub separator: &'static str,
}

impl<'a> Page<'a> {
    pub fn new(sources: &'a [Source], comments: &[Span], spelling: Option<Spelling>) -> Self {
        let text = sources[0].text();
        let is_crlf = text.find(is_line_break).is_some_and(|at| text[at..].starts_with("\r\n"));
        let mut out = String::with_capacity(text.len());
        out.extend(text.chars().next().filter(|&first| first == '\u{feff}'));
        Self {
            trivia: Trivia::new(sources, comments),
            spelling,
            level: 0,
            out,
            newline: if is_crlf { "\r\n" } else { "\n" },
            written: 0,
            column: 0,
            has_lines: false,
            origin: 0,
            is_flat: false,
        }
    }

    pub fn finish(mut self) -> String {
        self.comments_before(u32::MAX, Blank::AsWritten);
        self.new_line(false);
        self.out
    }

    pub fn text(&mut self, text: &str) {
        self.column += if text.is_ascii() { text.len() } else { text.width() };
        self.out += text;
    }

    /// Text that the source has at `start`, after the comments that lead up to it.
    pub fn token(&mut self, start: u32, text: &str) {
        while self.pending(start).is_some_and(|comment| comment.leads.is_some()) {
            self.comment();
            self.out += " ";
        }
        self.text(text);
    }

    /// Starts a line for what the source has at `start`.
    pub fn line(&mut self, start: u32, blank: Blank) {
        let blank = self.comments_before(start, blank);
        self.origin = start;
        let start = self.pending(start).map_or(start, |comment| comment.span.start);
        self.new_line(self.is_apart(start, blank));
    }

    /// Writes what the source has at `start` after a `space`, unless that takes a line break.
    pub fn beside(&mut self, start: u32, space: &str, print: impl FnOnce(&mut Self)) -> bool {
        let before = (self.out.len(), self.column, self.written);
        let was_flat = std::mem::replace(&mut self.is_flat, true);
        if self.is_interrupted(start) {
            self.column = WIDTH;
        } else {
            self.text(space);
            print(self);
        }
        self.is_flat = was_flat;
        // Inside another attempt, it is that one which fails. The last column is for a separator.
        let fits = was_flat || self.column < WIDTH;
        if !fits {
            self.out.truncate(before.0);
            (_, self.column, self.written) = before;
        }
        fits
    }

    /// Goes on with a run that wraps: on this line if there is room, else one level below `margin`.
    pub fn fill(&mut self, margin: usize, start: u32, space: &str, print: impl Fn(&mut Self)) {
        if !self.beside(start, space, &print) {
            self.level = margin + 1;
            self.line(start, Blank::Never);
            print(self);
        }
    }

    /// The rest of a list after its opening bracket: on this line, or else a line for each item.
    pub fn list<T>(
        &mut self,
        Brackets { end, closer, padding, separator }: Brackets,
        items: &[T],
        start: impl Fn(&T) -> u32,
        print: impl Fn(&mut Self, &T),
    ) {
        let padding = if items.is_empty() { Some("") } else { padding };
        let is_flat = padding.is_some_and(|padding| {
            self.beside(end, padding, |page| {
                page.joined(items, ", ", &print);
                page.text(padding);
                page.text(closer);
            })
        });
        if !is_flat {
            self.level += 1;
            self.lines(items, Blank::Never, separator, start, print);
            self.comments_before(
                end,
                if items.is_empty() { Blank::Never } else { Blank::AsWritten },
            );
            self.level -= 1;
            self.new_line(false);
            self.text(closer);
        }
    }

    /// A line for each item, with `separator` after all but the last.
    pub fn lines<T>(
        &mut self,
        items: &[T],
        first: Blank,
        separator: &str,
        start: impl Fn(&T) -> u32,
        print: impl Fn(&mut Self, &T),
    ) {
        for (index, item) in items.iter().enumerate() {
            self.text(if index == 0 { "" } else { separator });
            self.line(start(item), if index == 0 { first } else { Blank::AsWritten });
            print(self, item);
        }
    }

    fn pending(&self, before: u32) -> Option<&Comment<'a>> {
        self.trivia.comments.get(self.written).filter(|comment| comment.span.start < before)
    }

    /// Whether a comment before `offset` is waiting for a line break.
    fn is_interrupted(&self, offset: u32) -> bool {
        self.pending(offset).is_some_and(|comment| comment.next_break < offset)
    }

    /// Ends the line with the comments before `offset`. The first of them that gets a line to
    /// itself takes `blank`; the result is what is left for the next line.
    fn comments_before(&mut self, offset: u32, mut blank: Blank) -> Blank {
        let mut has_room = self.has_lines;
        while let Some(comment) = self.pending(offset).filter(|it| it.leads != Some(offset)) {
            let (start, is_block) = (comment.span.start, comment.text.starts_with("/*"));
            if self.trivia.file(start).span().start > self.origin {
                self.origin = start;
                self.new_line(true);
            } else if has_room && self.trivia.breaks_before(start) == 0 {
                self.out += " ";
            } else {
                self.new_line(self.is_apart(start, blank));
                blank = Blank::AsWritten;
            }
            self.comment();
            has_room = is_block;
        }
        blank
    }

    fn comment(&mut self) {
        let text = &self.trivia.comments[self.written].text;
        match text.contains(is_line_break) {
            true => self.out += &text.replace("\r\n", "\n").replace(is_line_break, self.newline),
            false => self.out += text,
        }
        self.written += 1;
    }

    fn is_apart(&self, start: u32, blank: Blank) -> bool {
        match blank {
            Blank::Never => false,
            Blank::AsWritten => self.trivia.breaks_before(start) > 1,
            Blank::Always => true,
        }
    }

    fn new_line(&mut self, is_apart: bool) {
        if std::mem::replace(&mut self.has_lines, true) {
            self.out.extend(std::iter::repeat_n(self.newline, 1 + usize::from(is_apart)));
        }
        self.column = 2 * self.level.min(DEEPEST);
        self.out.extend(std::iter::repeat_n(' ', self.column));
    }
}

impl Brackets {
    /// `{ a, b }`
    pub fn braces(end: u32, may_be_flat: bool) -> Self {
        Self { end, closer: "}", padding: may_be_flat.then_some(" "), separator: "," }
    }

    /// Brackets around lines, which are never joined.
    pub fn block(end: u32, closer: &'static str, separator: &'static str) -> Self {
        Self { end, closer, padding: None, separator }
    }
}
