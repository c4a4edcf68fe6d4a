//! Local types as input: duality, systems, conformance and breaking changes.
#![cfg(feature = "cli")]

mod breaking;
#[path = "../support/command.rs"]
mod command;
mod execution;
mod notation;
#[path = "../support/page.rs"]
mod page;
#[expect(dead_code, reason = "only its naive projection is used here")]
#[path = "../core/execution.rs"]
mod projection;
mod properties;
#[path = "../support/random.rs"]
mod random;
#[cfg(feature = "net")]
mod runtime;
#[cfg(feature = "net")]
#[path = "../support/scratch.rs"]
mod scratch;
mod systems;
mod versions;

use mpst::Analysis;
use mpst::model::Protocol;

fn analyse(text: &str) -> Analysis {
    Analysis::of_text("test.proto", text)
}

fn drawn(analysis: &Analysis) -> String {
    mpst::report::human(analysis.diagnostics(), analysis.sources(), false)
}

/// The codes that `text` gets.
fn codes(text: &str) -> Vec<&'static str> {
    analyse(text).diagnostics().iter().map(|diagnostic| diagnostic.code).collect()
}

/// The protocols of a text that has to pass.
#[track_caller]
fn verified(text: &str) -> Vec<&'static Protocol> {
    let analysis = Box::leak(Box::new(analyse(text)));
    let Some(protocols) = analysis.verified() else { panic!("{text:.2000}\n{}", drawn(analysis)) };
    protocols.iter().collect()
}

/// What `mpst project` prints.
#[track_caller]
fn projected(text: &str) -> String {
    mpst::local::systems(&verified(text), |_| true)
}

/// What each protocol does, payload types included.
#[track_caller]
fn hashes(text: &str) -> Vec<mpst::contract::Digest> {
    verified(text).into_iter().map(|protocol| mpst::codegen::contract(protocol).hash()).collect()
}

/// The path and the text of each file in a folder of the project, in order.
fn files(folder: &str) -> Vec<(String, String)> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|found| found == "proto"));
    let mut files = Vec::from_iter(
        paths.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())),
    );
    files.sort();
    assert!(!files.is_empty(), "{folder}");
    files
}
