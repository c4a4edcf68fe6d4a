//! Diagnostics and local types in each output format.

mod excerpt;
mod finding;
mod github;
mod human;
mod projection;
mod sarif;

use std::borrow::Cow;

pub use finding::{Finding, Place};
pub use github::github;
pub use human::{advice, human};
pub use projection::projection_json;
pub use sarif::sarif;

/// `text` with whatever could steer a terminal made visible.
pub fn plain(text: &str) -> Cow<'_, str> {
    match text.contains(is_steering) {
        true => text
            .chars()
            .map(|c| if is_steering(c) { char::REPLACEMENT_CHARACTER } else { c })
            .collect(),
        false => text.into(),
    }
}

/// Control characters other than tab and line feed, and the marks that reorder text.
fn is_steering(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
