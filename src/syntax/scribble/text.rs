//! Comments and layout, which the grammar never sees.

use super::errors;
use crate::diagnostic::Diagnostic;
use crate::limits::Limits;
use crate::source::Source;
use crate::syntax::format::is_blank;
use crate::syntax::scan::{Comment, Scan, scan, slash_comment};

pub struct Text {
    /// The source with a space for each byte of a comment or of layout.
    pub plain: String,
    pub scan: Scan,
}

impl Text {
    pub fn of(source: &Source, limits: &Limits) -> Result<Self, Box<Diagnostic>> {
        let scan = scan(source, limits, comment)
            .map_err(|error| errors::unsupported_on_line(source, &error).map_or(error, Box::new))?;
        let text = source.text();
        let space = |byte| if matches!(byte, b'\t'..=b'\r') { b' ' } else { byte };
        let mut bytes = Vec::from_iter(text.bytes().map(space));
        scan.comments.iter().for_each(|&comment| bytes[source.range(comment)].fill(b' '));
        if !bytes.is_ascii() {
            for (at, blank) in text.match_indices(is_blank) {
                bytes[at..at + blank.len()].fill(b' ');
            }
        }
        let plain = String::from_utf8(bytes).expect("whole characters were replaced");
        Ok(Self { plain, scan })
    }
}

/// nuscr adds `(*) line` and `(* block *)`, which nests. Its pragmas, `(*# Name #*)`, only switch
/// on constructs that get their own error, so they are comments here.
fn comment(text: &str) -> Comment {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0);
    loop {
        match (&bytes[at..], depth) {
            ([b'(', b'*', b')', ..], 0) => {
                return Comment::Length(text.find(['\n', '\r']).unwrap_or(text.len()));
            }
            ([b'(', b'*', b')', ..], _) => at += 3,
            ([b'(', b'*', ..], _) => (at, depth) = (at + 2, depth + 1),
            (_, 0) => return slash_comment(text),
            ([b'*', b')', ..], 1) => return Comment::Length(at + 2),
            ([b'*', b')', ..], _) => (at, depth) = (at + 2, depth - 1),
            ([], _) => return Comment::Unclosed,
            _ => at += 1,
        }
    }
}
