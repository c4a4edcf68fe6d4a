//! Text to syntax tree, for both notations, and back.

pub mod ast;
mod expected;
pub mod format;
mod native;
mod parts;
mod scan;
pub(crate) mod scribble;

use std::borrow::Cow;
use std::path::Path;

pub use native::{is_name, is_protobuf, parse};
pub(crate) use scan::after_layout;
pub use scribble::convert;

/// The notation that a file is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// mpst's own.
    Native,
    /// Scribble, in either dialect.
    Scribble,
}

impl Notation {
    /// The notation that a file's extension stands for, if any.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "proto" | "mpst" => Some(Self::Native),
            "scr" | "nuscr" => Some(Self::Scribble),
            _ => None,
        }
    }
}

/// A label as it is written: in quotes unless it is a name.
pub fn spell_label(label: &str) -> Cow<'_, str> {
    if is_name(label) { label.into() } else { format!("\"{label}\"").into() }
}
