//! `mpst check`

use std::collections::HashSet;
use std::path::PathBuf;

use mpst::Analysis;
use mpst::diagnostic::{Severity, count};
use mpst::files::{Disk, Files, write_atomically};
use mpst::repair;
use mpst::report::{self, Finding};
use mpst::syntax::Notation;
use serde::Serialize;

use super::input::{Input, is_stdin};
use super::walk::{Entry, each_file};
use super::{Failure, Outcome, output};

/// Prove protocols free of deadlock, orphaned sends and races
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpst check handoff.proto
  mpst check --fix handoff.proto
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
    /// Add the messages that tell roles of a choice, where the result then checks
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// What is kept of one file.
struct Checked {
    protocols: usize,
    /// A line for each message that `--fix` added.
    added: Vec<String>,
    /// The analysis, if it found anything.
    analysis: Option<Analysis>,
}

impl Args {
    pub fn run(self) -> Outcome {
        if self.fix && self.paths.iter().any(|path| is_stdin(path)) {
            return Err(Failure::Trouble(
                "--fix changes a file in place, so it cannot take `-`".into(),
            ));
        }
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
            checked.added.iter().for_each(output::say);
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
            Format::Github => output::print(&report::github(&findings))?,
            Format::Sarif => output::print_json(&report::sarif(&findings))?,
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
        let mut analysis = self.input.analyse(&entry.path)?;
        let added = if self.fix { self.repair(&mut analysis)? } else { Vec::new() };
        let protocols = analysis.verified().map(<[_]>::len);
        if protocols.is_none() && entry.is_skipped(analysis.sources().files()[0].text()) {
            return Ok(None);
        }
        let mut analysis = Some(analysis);
        let clean = analysis.take_if(|analysis| analysis.diagnostics().is_empty());
        if self.paths.len() == 1 && entry.is_named {
            // The process is about to end, which frees it faster than `drop` does.
            std::mem::forget(clean);
        }
        Ok(Some(Checked { protocols: protocols.unwrap_or(0), added, analysis }))
    }

    /// Saves the repaired file if its text checks, and says what was added.
    fn repair(&self, analysis: &mut Analysis) -> Outcome<Vec<String>> {
        let mut fixes = analysis.diagnostics().iter().map(|diagnostic| &diagnostic.fix);
        let Some(fix) = fixes.find(|fix| !fix.is_empty()) else { return Ok(Vec::new()) };
        let source = &analysis.sources().files()[0];
        let (path, text) = (source.path(), repair::apply(source, fix));
        let repaired = Analysis::new(path, text.clone().into(), &Disk, &self.input.options());
        if repaired.verified().is_none() {
            return Ok(Vec::new());
        }
        write_atomically(path, &text).map_err(|error| Failure::io("write", path, error))?;
        let added = fix.iter().map(|edit| {
            let steps: Vec<_> = edit
                .text
                .trim_matches([':', '.', ' ', '\t', '\r', '\n'])
                .split_whitespace()
                .collect();
            format!(
                "{}:{}: added `{}`",
                path.display(),
                source.position(edit.span.start).line,
                steps.join(" ")
            )
        });
        let added = added.collect();
        *analysis = repaired;
        Ok(added)
    }
}
