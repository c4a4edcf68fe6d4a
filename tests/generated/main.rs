//! What `mpst generate` and build scripts write, and what rustc makes of it.
#![cfg(feature = "cli")]

mod build;
#[path = "../support/command.rs"]
mod command;
mod compiles;
mod docs;
mod names;
mod output;
#[path = "../support/page.rs"]
mod page;
#[path = "../support/random.rs"]
mod random;
#[path = "../support/scratch.rs"]
mod scratch;

use std::path::Path;

/// Runs `mpst generate` in `folder`. It must succeed, and this is what it prints.
#[track_caller]
fn generate(folder: impl AsRef<Path>, args: &[&str]) -> String {
    let ran = command::mpst(folder, &[&["generate"], args].concat(), "");
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stdout
}

#[test]
fn the_committed_modules_are_fresh() {
    generate(".", &["protocols/handoff.proto", "--out", "examples/handoff/protocols", "--check"]);
    generate(".", &["tests/runtime/fixtures.proto", "--out", "tests/runtime/protocols", "--check"]);
}

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/generated/misuse/*.rs");
}
