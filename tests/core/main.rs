//! The compiler and the commands that check and project.
#![cfg(feature = "cli")]

mod capabilities;
mod cases;
mod cli;
mod coherence;
#[path = "../support/command.rs"]
mod command;
mod docs;
mod execution;
mod language;
mod limits;
#[path = "../support/page.rs"]
mod page;
#[path = "../support/random.rs"]
mod random;
mod repair;

use std::path::{Path, PathBuf};

use mpst::Analysis;

fn analyse(text: &str) -> Analysis {
    Analysis::of_text("test.proto", text)
}

fn codes(analysis: &Analysis) -> Vec<&'static str> {
    analysis.diagnostics().iter().map(|diagnostic| diagnostic.code).collect()
}

fn drawn(analysis: &Analysis) -> String {
    mpst::report::human(analysis.diagnostics(), analysis.sources(), false)
}

/// What `mpst project` prints.
#[track_caller]
fn projected(text: &str) -> String {
    let analysis = analyse(text);
    let protocols = analysis.verified().unwrap_or_else(|| panic!("{}", drawn(&analysis)));
    mpst::local::systems(&Vec::from_iter(protocols), |_| true)
}

/// The files in a folder of the project that have this extension, in order. There is at least one.
fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    paths.sort();
    assert!(!paths.is_empty(), "{folder}");
    paths
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}
