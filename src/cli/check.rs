//! `mpst check`

use std::collections::HashSet;
use std::path::PathBuf;

use mpst::Analysis;
use mpst::diagnostic::{Severity, count};
use mpst::files::{Disk, Files};
use mpst::report::Finding;
use mpst::syntax::Notation;
use serde::Serialize;

use super::input::Input;
use super::walk::{Entry, each_file};
use super::{Failure, Outcome, output};

/// Prove protocols free of deadlock, orphaned sends and races
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpst check handoff.proto
  mpst check --deny-warnings --format github protocols/")]
pub struct Args {
    /// Files, folders, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to report the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
}

/// What is kept of one file.
struct Checked {
    protocols: usize,
    /// The analysis, if it found anything.
    analysis: Option<Analysis>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let results = each_file(&self.paths, &[Notation::Native, Notation::Scribble], |entry| {
            self.check(entry)
        })?;
        let (files, mut protocols, mut unread) = (results.len(), 0, Vec::new());
        let (mut findings, mut seen) = (Vec::new(), HashSet::new());
        for result in results {
            let checked = match result {
                Ok(checked) => checked,
                Err(failure) => {
                    unread.push(failure);
                    continue;
                }
            };
            protocols += checked.protocols;
            let Some(analysis) = checked.analysis else { continue };
            // A fault in a file that several import is reported once.
            let (sources, mut fresh) = (analysis.sources(), analysis.diagnostics().to_vec());
            fresh.retain(|diagnostic| {
                let file = sources.file(diagnostic.span);
                seen.insert((
                    Disk.identity(file.path()),
                    file.range(diagnostic.span),
                    diagnostic.message.clone(),
                ))
            });
            if self.format == Format::Human {
                output::tell(&output::draw(&fresh, sources));
            }
            findings.extend(fresh.iter().map(|diagnostic| Finding::new(diagnostic, sources)));
        }
        let errors =
            findings.iter().filter(|finding| finding.severity == Severity::Error.as_str()).count();
        let warnings = findings.len() - errors;
        let passes = errors == 0 && !(self.deny_warnings && warnings > 0);
        match self.format {
            Format::Human if passes && unread.is_empty() => {
                let warnings = if warnings == 0 {
                    String::new()
                } else {
                    format!(", {}", count(warnings, "warning"))
                };
                output::print(&format!(
                    "ok: {} in {}{warnings}\n",
                    count(protocols, "protocol"),
                    count(files, "file")
                ))?;
            }
            Format::Human => {
                if let Some(first) = findings.first() {
                    let (errors, warnings) = (count(errors, "error"), count(warnings, "warning"));
                    output::say(format_args!(
                        "{errors}, {warnings}; to learn more, try `mpst explain {}`",
                        first.code
                    ));
                }
            }
            Format::Json => {
                #[derive(Serialize)]
                struct Document<'a> {
                    diagnostics: &'a [Finding],
                }
                output::print_json(&Document { diagnostics: &findings })?;
            }
        }
        Failure::all(unread)?;
        if passes { Ok(()) } else { Err(Failure::Findings) }
    }

    fn check(&self, entry: &Entry) -> Outcome<Option<Checked>> {
        let analysis = self.input.analyse(&entry.path)?;
        let protocols = analysis.verified().map(<[_]>::len);
        if protocols.is_none() && entry.is_skipped(analysis.sources().files()[0].text()) {
            return Ok(None);
        }
        let analysis = Some(analysis).filter(|analysis| !analysis.diagnostics().is_empty());
        Ok(Some(Checked { protocols: protocols.unwrap_or(0), analysis }))
    }
}
