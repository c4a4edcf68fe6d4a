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

impl Position {
    /// Where it is in `text`. Past the end of a line it is at that end.
    pub fn offset(self, text: &str) -> usize {
        let Some(start) = line_start(text.as_bytes(), self.line) else { return text.len() };
        let (mut offset, mut units) = (start, 0);
        for c in text[start..].chars().take_while(|c| !matches!(c, '\r' | '\n')) {
            units += c.len_utf16();
            if units > self.character {
                break;
            }
            offset += c.len_utf8();
        }
        offset
    }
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
            if ends_line_at(text.as_bytes(), at) {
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

    fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        Position { line, character: self.units(offset) - self.units(self.starts[line]) }
    }

    fn units(&self, offset: usize) -> usize {
        let passed = &self.surplus[..self.surplus.partition_point(|&(end, _)| end <= offset)];
        offset - passed.last().map_or(0, |&(_, total)| total)
    }
}

/// Each keystroke comes here, so whole blocks are passed with a count that the compiler vectorises.
fn line_start(bytes: &[u8], line: usize) -> Option<usize> {
    const BLOCK: usize = 128;
    let (mut start, mut ahead) = (0, line);
    while let Some(block) = bytes[start..].first_chunk::<{ BLOCK + 1 }>() {
        let ends: u8 = (0..BLOCK).map(|at| u8::from(ends_line(block[at], block[at + 1]))).sum();
        if usize::from(ends) >= ahead {
            break;
        }
        (start, ahead) = (start + BLOCK, ahead - usize::from(ends));
    }
    let starts = (start..bytes.len()).filter(|&at| ends_line_at(bytes, at)).map(|at| at + 1);
    [start].into_iter().chain(starts).nth(ahead)
}

fn ends_line_at(bytes: &[u8], at: usize) -> bool {
    ends_line(bytes[at], bytes.get(at + 1).copied().unwrap_or_default())
}

fn ends_line(byte: u8, next: u8) -> bool {
    (byte == b'\n') | ((byte == b'\r') & (next != b'\n'))
}
