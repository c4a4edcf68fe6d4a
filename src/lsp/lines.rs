//! Byte offsets to an editor's positions, and back. Those count lines and UTF-16 units from 0.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

/// An index of one text. Finding a position does not scan its line, which may be the whole file.
pub struct Lines {
    starts: Vec<usize>,
    /// The end of each character outside ASCII, and by how many the bytes up to there outnumber
    /// the units.
    surplus: Vec<(usize, usize)>,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let (mut starts, mut surplus, mut total) = (vec![0], Vec::new(), 0);
        for (at, c) in text.char_indices() {
            if c == '\n' || (c == '\r' && !text[at + 1..].starts_with('\n')) {
                starts.push(at + 1);
            } else if !c.is_ascii() {
                total += c.len_utf8() - c.len_utf16();
                surplus.push((at + c.len_utf8(), total));
            }
        }
        Self { starts, surplus }
    }

    pub fn range(&self, bytes: std::ops::Range<usize>) -> Range {
        Range { start: self.position(bytes.start), end: self.position(bytes.end) }
    }

    /// Where `position` is in the indexed `text`. Past the end of a line it is at that end.
    pub fn offset(&self, text: &str, Position { line, character }: Position) -> usize {
        let Some(&start) = self.starts.get(line) else { return text.len() };
        let (mut offset, mut units) = (start, 0);
        for c in text[start..].chars().take_while(|c| !matches!(c, '\r' | '\n')) {
            units += c.len_utf16();
            if units > character {
                break;
            }
            offset += c.len_utf8();
        }
        offset
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        Position { line, character: self.units(offset) - self.units(self.starts[line]) }
    }

    fn units(&self, offset: usize) -> usize {
        let passed = &self.surplus[..self.surplus.partition_point(|&(end, _)| end <= offset)];
        offset - passed.last().map_or(0, |&(_, total)| total)
    }
}
