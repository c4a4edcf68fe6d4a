//! Source text, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// A range of bytes. All the files of one [`Sources`] share an address space, so a span also
/// identifies its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The empty span at `offset`.
    pub fn at(offset: u32) -> Self {
        Self { start: offset, end: offset }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    /// Whether `inner` lies within this span.
    pub fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }
}

/// A line and a column, both from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

/// The files that one analysis read: the root first, then its imports.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<Source>,
}

impl Sources {
    /// Adds a file.
    pub fn add(&mut self, path: PathBuf, text: String) -> &Source {
        let base = self.files.last().map_or(0, |last| last.span().end + 1);
        self.files.push(Source {
            path,
            text,
            base,
            imports: Vec::new(),
            line_starts: OnceLock::new(),
        });
        &self.files[self.files.len() - 1]
    }

    /// Records that the import at `span` names the file at `index`.
    pub(crate) fn link(&mut self, span: Span, index: usize) {
        self.files[index].imports.push(span);
    }

    /// Every file, the root first.
    pub fn files(&self) -> &[Source] {
        &self.files
    }

    /// The file that `span` is in.
    pub fn file(&self, span: Span) -> &Source {
        &self.files[self.files.partition_point(|file| file.base <= span.start) - 1]
    }

    /// The text under `span`.
    pub fn text(&self, span: Span) -> &str {
        let file = self.file(span);
        &file.text[file.range(span)]
    }

    /// Where `span` starts.
    pub fn position(&self, span: Span) -> Position {
        self.file(span).position(span.start)
    }
}

/// One file, exactly as it was saved.
#[derive(Debug)]
pub struct Source {
    path: PathBuf,
    text: String,
    base: u32,
    imports: Vec<Span>,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// The path as the user gave it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The imports that name this file. Unless it is the root, the first is in an earlier file.
    pub fn imported_at(&self) -> &[Span] {
        &self.imports
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The span of the whole text.
    pub fn span(&self) -> Span {
        self.span_of(0..self.text.len())
    }

    /// The span of a byte range of [`text`](Self::text).
    pub fn span_of(&self, range: Range<usize>) -> Span {
        Span { start: self.base + range.start as u32, end: self.base + range.end as u32 }
    }

    /// The byte range of [`text`](Self::text) that `span` covers.
    pub fn range(&self, span: Span) -> Range<usize> {
        (span.start - self.base) as usize..(span.end - self.base) as usize
    }

    /// The line and column of an offset taken from a [`Span`].
    pub fn position(&self, offset: u32) -> Position {
        let offset = (offset - self.base) as usize;
        let line = self.line_starts().partition_point(|&start| start <= offset).max(1);
        let start = self.line_starts()[line - 1].min(offset);
        Position { line, column: self.text[start..offset].chars().count() + 1 }
    }

    /// The byte range of a line, counted from 1, without its line break.
    pub fn line(&self, line: usize) -> Option<Range<usize>> {
        let start = *self.line_starts().get(line.checked_sub(1)?)?;
        let end = self.line_starts().get(line).map_or(self.text.len(), |&next| next);
        Some(start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len())
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends_line = |&at: &usize| {
                bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
            };
            let first = if self.text.starts_with('\u{feff}') { 3 } else { 0 };
            let rest = (0..bytes.len()).filter(ends_line).map(|at| at + 1);
            [first].into_iter().chain(rest).collect()
        })
    }
}
