//! Users' words in a picture: how much room they take, and how each format keeps them as text.

use std::fmt::{self, Display, Write};

use smol_str::{SmolStr, ToSmolStr};
use unicode_width::UnicodeWidthChar;

use crate::report::plain;

/// The height of a line, in pixels.
pub const LINE: i64 = 16;
/// The width of a character of the 13-pixel monospace font, rounded up.
const COLUMN: i64 = 8;
/// A list goes on to a new line instead of passing this many bytes.
const WRAP: usize = 44;
/// One label can be drawn any number of times, so it is cut short at this many characters.
const LONGEST: usize = 500;

/// Lines without control characters. It is cheap to clone.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Text(SmolStr);

impl Text {
    pub fn new(words: impl Display) -> Self {
        let mut words = words.to_smolstr();
        if words.len() <= WRAP && words.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Self(words);
        }
        if let Some((cut, _)) = words.char_indices().nth(LONGEST) {
            words = SmolStr::from_iter([&words[..cut], "…"]);
        }
        // XML cannot hold the last two in any form.
        let words = plain(&words)
            .replace(['\t', '\n', '\u{2028}', '\u{2029}'], " ")
            .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        let (mut lines, mut line_start) = (String::new(), 0);
        for piece in words.split_inclusive(", ") {
            if lines.len() - line_start + piece.len() > WRAP && lines.pop().is_some() {
                lines.push('\n');
                line_start = lines.len();
            }
            lines += piece;
        }
        Self(lines.into())
    }

    /// `parts`, one below the other.
    pub fn stack<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let lines = parts.into_iter().flat_map(|part| ["\n", part.as_str()]);
        Self(lines.skip(1).collect())
    }

    /// Pieces of texts, and words of our own, side by side.
    pub fn join(pieces: &[&str]) -> Self {
        Self(pieces.iter().copied().collect())
    }

    /// What it counts for against the limit on a picture, which so bounds the output too.
    pub fn parts(&self) -> usize {
        1 + self.0.len() / WRAP
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.lines()
    }

    /// In pixels, never too few: past Cyrillic, a monospace font leaves most scripts to wider ones.
    pub fn width(&self) -> i64 {
        let columns = |c: char| match c.width() {
            Some(0) => 0,
            _ if c < '\u{500}' || c == '→' => 1,
            _ => 2,
        };
        COLUMN * self.lines().map(|line| line.chars().map(columns).sum()).max().unwrap_or(0)
    }

    pub fn height(&self) -> i64 {
        LINE * self.lines().count() as i64
    }

    /// As a DOT string, in which `\` starts an escape and `&` an entity.
    pub fn dot(&self) -> impl Display {
        fmt::from_fn(|f| {
            f.write_char('"')?;
            self.0.chars().try_for_each(|c| match c {
                '"' | '\\' => write!(f, "\\{c}"),
                '&' => f.write_str("&amp;"),
                '\n' => f.write_str("\\n"),
                _ => f.write_char(c),
            })?;
            f.write_char('"')
        })
    }

    /// As a Mermaid label. Mermaid looks for HTML, Markdown, mathematics and directives in those,
    /// so all but the plainest characters become entities. A state diagram takes no `colons`.
    pub fn mermaid(&self, colons: bool) -> impl Display {
        fmt::from_fn(move |f| {
            self.0.char_indices().try_for_each(|(at, c)| {
                let (before, after) = (&self.0[..at], &self.0[at + c.len_utf8()..]);
                let is_plain = match c {
                    '\n' => return f.write_str("<br>"),
                    // `direction LR` is a statement wherever it stands.
                    ' ' => !before.get(at.saturating_sub(9)..).is_some_and(is_direction),
                    ':' => colons && after.starts_with(' '),
                    '_' => {
                        before.ends_with(char::is_alphanumeric)
                            && after.starts_with(char::is_alphanumeric)
                    }
                    _ => c.is_alphanumeric() || "(),!?→".contains(c),
                };
                if is_plain { f.write_char(c) } else { write!(f, "#{};", u32::from(c)) }
            })
        })
    }
}

fn is_direction(word: &str) -> bool {
    word.eq_ignore_ascii_case("direction")
}
