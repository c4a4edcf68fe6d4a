//! `mpst fmt`: its layout, its three promises, and what it does to files.
#![cfg(feature = "cli")]

mod command;
mod layout;
#[path = "../support/page.rs"]
mod page;
mod properties;
#[path = "../support/command.rs"]
mod support;

use std::path::Path;

use mpst::Options;
use mpst::syntax::format::{Spelling, format_file};

fn spelt(text: &str, spelling: Option<Spelling>) -> Option<String> {
    format_file(Path::new("test.proto"), text.into(), &Options::default(), spelling).text.ok()
}

/// The formatted text, which must format to itself.
#[track_caller]
fn formatted(text: &str) -> String {
    let once = spelt(text, None).unwrap_or_else(|| panic!("this does not parse:\n{text}"));
    assert_eq!(spelt(&once, None).as_ref(), Some(&once), "unstable, from:\n{text}\nto:\n{once}");
    once
}
