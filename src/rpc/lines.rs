//! Cuts a stream of bytes into lines, in bounded memory.

/// The part of a stream that is not a whole line yet.
#[derive(Debug, Default)]
pub struct Lines {
    partial: Vec<u8>,
    limit: usize,
    /// The current line was too long, and has been reported.
    skipping: bool,
}

/// One line, without its line feed.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// All of it, or only its start if it is oversized.
    pub bytes: &'a [u8],
    /// Whether it is longer than the limit.
    pub oversized: bool,
}

impl Lines {
    /// The usual limit, in bytes.
    pub const LIMIT: usize = 16 << 20;

    /// For lines of at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { partial: Vec::new(), limit, skipping: false }
    }

    /// Calls `each` for every line that `chunk` completes, or takes past the limit.
    pub fn feed(&mut self, mut chunk: &[u8], mut each: impl FnMut(Line<'_>)) {
        while !chunk.is_empty() {
            let end = memchr::memchr(b'\n', chunk);
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            chunk = end.map_or(&[], |end| &chunk[end + 1..]);
            let room = self.limit - self.partial.len();
            let oversized = piece.len() > room;
            if self.skipping {
                self.skipping = end.is_none();
            } else if end.is_some() && self.partial.is_empty() && !oversized {
                each(Line { bytes: piece, oversized });
            } else {
                self.partial.extend_from_slice(&piece[..piece.len().min(room)]);
                if end.is_some() || oversized {
                    each(Line { bytes: &self.partial, oversized });
                    self.partial.clear();
                    self.skipping = end.is_none();
                }
            }
        }
    }

    /// Calls `each` for a last line that has no line feed.
    pub fn finish(&mut self, each: impl FnMut(Line<'_>)) {
        if !self.partial.is_empty() {
            self.feed(b"\n", each);
        }
    }
}

impl<'a> Line<'a> {
    /// Its bytes, without a byte-order mark or the space around them.
    pub fn trimmed(self) -> &'a [u8] {
        self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.bytes).trim_ascii()
    }

    /// Whether there is nothing in it to read.
    pub fn is_blank(self) -> bool {
        !self.oversized && self.trimmed().is_empty()
    }

    /// Its trimmed text, or why it has none.
    pub fn text(self) -> Result<&'a str, String> {
        if self.oversized {
            return Err(format!("it is longer than {} bytes", self.bytes.len()));
        }
        str::from_utf8(self.trimmed()).map_err(|_| "it is not UTF-8".into())
    }
}
