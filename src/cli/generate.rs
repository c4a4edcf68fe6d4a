//! `mpst generate`

use std::path::PathBuf;

use mpst::build::{self, Change};
use mpst::codegen::{Modules, Selection};
use mpst::diagnostic::count;
use mpst::syntax::Notation;

use super::input::Input;
use super::walk::each_file;
use super::{Failure, Outcome, output};

/// Write a Rust module for each role
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpst generate handoff.proto --out src/protocols
  mpst generate handoff.proto --out src/protocols --stubs > src/main.rs
  mpst generate handoff.proto --out src/protocols --role Target
  mpst generate protocols/ --out src/protocols --check

The modules need one dependency, mpst-toolchain, with its feature `runtime`.")]
pub struct Args {
    /// Protocol files or folders, or `-` for standard input
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The folder to write to; files in it that mpst did not write are left alone
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Only this role; may be repeated
    #[arg(long)]
    role: Vec<String>,
    /// Only this protocol; may be repeated
    #[arg(long)]
    protocol: Vec<String>,
    /// Write nothing, and fail if the folder is out of date
    #[arg(long)]
    check: bool,
    /// Also print a main.rs that runs every role, to put beside the folder
    #[arg(long, conflicts_with_all = ["role", "check"])]
    stubs: bool,
    #[command(flatten)]
    input: Input,
}

impl Args {
    pub fn run(self) -> Outcome {
        let results = each_file(&self.files, &[Notation::Native, Notation::Scribble], |entry| {
            // The end of the process frees it faster than `drop` does.
            let analysis = &*Box::leak(Box::new(self.input.analyse(&entry.path)?));
            let text = analysis.sources().files()[0].text();
            Ok((analysis.verified().is_some() || !entry.is_skipped(text)).then_some(analysis))
        })?;
        let (mut analyses, mut failures) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(analysis) => {
                    output::tell(&output::draw(analysis.diagnostics(), analysis.sources()));
                    failures.extend(analysis.verified().is_none().then_some(Failure::Findings));
                    analyses.push(analysis);
                }
                Err(failure) => failures.push(failure),
            }
        }
        Failure::all(failures)?;

        let selection = Selection { protocols: self.protocol, roles: self.role };
        let modules = Box::leak(Box::new(Modules::new(&analyses, &selection).map_err(trouble)?));
        let changes = if self.check { build::changes } else { build::write };
        let (changes, folder) = (changes(modules, &self.out).map_err(trouble)?, self.out.display());
        if changes.is_empty() {
            output::say(format_args!("{folder} is up to date"));
        } else if self.check {
            changes.iter().for_each(output::say);
            output::say("to update the folder, run the same command without --check");
            return Err(Failure::Findings);
        } else {
            let removed =
                changes.iter().filter(|change| matches!(change, Change::Stale(_))).count();
            let written = count(changes.len() - removed, "file");
            let removed = if removed > 0 { format!(", and removed {removed}") } else { "".into() };
            output::say(format_args!("wrote {written} in {folder}{removed}"));
        }
        if self.stubs {
            output::print(
                &modules.stubs(&self.out.file_name().unwrap_or(".".as_ref()).to_string_lossy()),
            )?;
        }
        Ok(())
    }
}

fn trouble(error: impl std::error::Error) -> Failure {
    Failure::Trouble(error.to_string())
}
