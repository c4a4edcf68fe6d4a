//! Scribble: what it means, what is said about it, and `mpst convert`.
#![cfg(feature = "cli")]

#[path = "../support/command.rs"]
mod command;
mod convert;
mod errors;
mod generate;
mod meaning;
mod modules;
#[path = "../support/page.rs"]
mod page;
#[path = "../support/scratch.rs"]
mod scratch;

use std::collections::HashMap;

use mpst::syntax::format::Spelling;
use mpst::{Analysis, Options};

/// Paths and texts, the root first.
type Files<'a> = &'a [(&'a str, &'a str)];

fn in_memory(files: Files) -> HashMap<std::path::PathBuf, String> {
    files.iter().map(|&(path, text)| (path.into(), text.into())).collect()
}

fn analyse(files: Files) -> Analysis {
    Analysis::new(files[0].0.as_ref(), files[0].1.into(), &in_memory(files), &Options::default())
}

fn drawn(analysis: &Analysis) -> String {
    mpst::report::human(analysis.diagnostics(), analysis.sources(), false)
}

/// Each diagnostic's code, and the source text that it points at.
fn findings(files: Files) -> Vec<String> {
    let analysis = analyse(files);
    let line = |found: &mpst::diagnostic::Diagnostic| {
        format!("{}: {}", found.code, analysis.sources().text(found.span))
    };
    analysis.diagnostics().iter().map(line).collect()
}

#[track_caller]
fn converted(files: Files) -> String {
    let (path, text) = files[0];
    let (files, options) = (in_memory(files), Options::default());
    let new = mpst::syntax::convert(path.as_ref(), text.into(), &files, &options, Spelling::Ascii);
    new.text
        .unwrap_or_else(|errors| panic!("{}", mpst::report::human(&errors, &new.sources, false)))
}

#[track_caller]
fn systems(analysis: &Analysis) -> String {
    let protocols = analysis.verified().unwrap_or_else(|| panic!("{}", drawn(analysis)));
    mpst::local::systems(&Vec::from_iter(protocols), |_| true)
}

/// The local type of each role called `A`. Converting the files must not change any local type.
#[track_caller]
fn types_of_a(files: Files) -> Vec<String> {
    let (systems, native) = (systems(&analyse(files)), converted(files));
    assert_eq!(self::systems(&Analysis::of_text("new.proto", &native)), systems, "{native}");
    let types = systems.split("role A = ").skip(1).filter_map(|rest| rest.split("\n  role").next());
    types.map(|text| text.split("\n}").next().unwrap().split_whitespace().collect()).collect()
}

/// A protocol of A and B.
fn protocol(body: &str) -> String {
    format!("global protocol P(role A, role B) {{ {body} }}")
}
