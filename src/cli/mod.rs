//! The command line: a file for each command, and the input and output that they share.

mod breaking;
mod check;
mod completions;
mod convert;
mod dual;
mod explain;
mod fmt;
mod generate;
mod graph;
mod guard;
pub mod input;
mod lsp;
mod monitor;
pub mod output;
mod project;
mod walk;

use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Write a conversation between agents once; check it, project it, and generate typed Rust.
#[derive(Parser)]
#[command(
    name = "mpst",
    version,
    after_help = "Examples:
  mpst check protocols/
  mpst project handoff.proto
  mpst generate handoff.proto --out src/protocols

Exit status: 0 clean, 1 findings, 2 wrong usage or a file that cannot be read or written."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Project(project::Args),
    Generate(generate::Args),
    Dual(dual::Args),
    Breaking(breaking::Args),
    Graph(graph::Args),
    Fmt(fmt::Args),
    Convert(convert::Args),
    Monitor(monitor::Args),
    Guard(guard::Args),
    Explain(explain::Args),
    Lsp(lsp::Args),
    Completions(completions::Args),
}

/// Why a command does not exit with 0.
#[derive(Debug)]
pub enum Failure {
    /// It found something, and has said what.
    Findings,
    /// Wrong usage, or input or output failed.
    Trouble(String),
}

pub type Outcome<T = ()> = Result<T, Failure>;

pub fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Check(args) => args.run(),
        Command::Project(args) => args.run(),
        Command::Generate(args) => args.run(),
        Command::Dual(args) => args.run(),
        Command::Breaking(args) => args.run(),
        Command::Graph(args) => args.run(),
        Command::Fmt(args) => args.run(),
        Command::Convert(args) => args.run(),
        Command::Monitor(args) => args.run(),
        Command::Guard(args) => args.run(),
        Command::Explain(args) => args.run(),
        Command::Lsp(args) => args.run(),
        Command::Completions(args) => args.run(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Findings) => ExitCode::from(1),
        Err(Failure::Trouble(message)) => {
            output::say(format_args!("error: {message}"));
            ExitCode::from(2)
        }
    }
}

impl Failure {
    /// "cannot `verb` `path`", and why.
    pub fn io(verb: &str, path: &Path, error: impl std::fmt::Display) -> Self {
        Self::Trouble(format!("cannot {verb} {}: {error}", path.display()))
    }

    /// The worst of `failures`. Each trouble but the last is reported here.
    pub fn all(failures: Vec<Self>) -> Outcome {
        let worst = failures.into_iter().reduce(|first, second| match (first, second) {
            (Self::Trouble(first), second @ Self::Trouble(_)) => {
                output::say(format_args!("error: {first}"));
                second
            }
            (Self::Findings, other) | (other, Self::Findings) => other,
        });
        worst.map_or(Ok(()), Err)
    }
}
