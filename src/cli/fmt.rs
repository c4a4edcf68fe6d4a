//! `mpst fmt`

use std::path::PathBuf;
use std::time::Duration;

use mpst::diagnostic::count;
use mpst::files::write_atomically;
use mpst::syntax::Notation;
use mpst::syntax::format::{Rewrite, Spelling, format_file};
use similar::TextDiff;

use super::input::{Input, is_stdin};
use super::walk::{Entry, each_file};
use super::{Failure, Outcome, output};

/// After this long, a diff settles for being right without being the shortest.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

/// Lay out protocol files in the one canonical way
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpst fmt protocols/
  mpst fmt --check .
  mpst fmt --ascii - < handoff.proto

A file that does not parse is left as it is.")]
pub struct Args {
    /// Files, folders, or `-` to format standard input to standard output
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing; print a diff and fail if a file is not formatted
    #[arg(long)]
    check: bool,
    /// Write `->`, `rec X.` and `+`, whatever the file uses
    #[arg(long, conflicts_with = "unicode")]
    ascii: bool,
    /// Write `→`, `μX.` and `⊕`, whatever the file uses
    #[arg(long)]
    unicode: bool,
    #[command(flatten)]
    input: Input,
}

/// What became of one file.
enum Done {
    Unchanged,
    Rewritten,
    /// The formatted text of standard input.
    Text(String),
    Diff(String),
    /// It did not parse; the errors, drawn.
    Errors(String),
}

impl Args {
    pub fn run(self) -> Outcome {
        let results = each_file(&self.paths, &[Notation::Native], |entry| self.format(entry))?;
        let (files, mut rewritten, mut differing) = (results.len(), 0, 0);
        let mut failures = Vec::new();
        for result in results {
            match result {
                Ok(Done::Unchanged) => {}
                Ok(Done::Rewritten) => rewritten += 1,
                Ok(Done::Text(text)) => output::print(&text)?,
                Ok(Done::Diff(diff)) => {
                    output::print(&diff)?;
                    differing += 1;
                }
                Ok(Done::Errors(errors)) => {
                    output::tell(&errors);
                    failures.push(Failure::Findings);
                }
                Err(failure) => failures.push(failure),
            }
        }
        let files = count(files, "file");
        if rewritten > 0 {
            output::say(format_args!("reformatted {rewritten} of {files}"));
        }
        if differing > 0 {
            output::say(format_args!("`mpst fmt` would change {differing} of {files}"));
            failures.push(Failure::Findings);
        }
        Failure::all(failures)
    }

    fn format(&self, entry: &Entry) -> Outcome<Option<Done>> {
        let (path, bytes) = self.input.read(&entry.path)?;
        match Notation::of(path) {
            Some(Notation::Scribble) => {
                let why = "it is Scribble, which `mpst convert` prints in our notation";
                return Err(Failure::io("format", path, why));
            }
            None if !is_stdin(&entry.path) => {
                return Err(Failure::io("format", path, "it does not end in .proto or .mpst"));
            }
            _ => {}
        }
        let spelling =
            self.ascii.then_some(Spelling::Ascii).or(self.unicode.then_some(Spelling::Unicode));
        let Rewrite { sources, text } = format_file(path, bytes, &self.input.options(), spelling);
        let old = sources.files()[0].text();
        Ok(Some(match text {
            Err(_) if entry.is_skipped(old) => return Ok(None),
            Err(errors) => Done::Errors(output::draw(&errors, &sources)),
            Ok(new) if is_stdin(&entry.path) && !self.check => Done::Text(new),
            Ok(new) if new == old => Done::Unchanged,
            Ok(new) if self.check => {
                let name = output::one_line(path.display());
                let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(old, &new);
                Done::Diff(diff.unified_diff().header(&name, &name).to_string())
            }
            Ok(new) => {
                write_atomically(path, &new).map_err(|error| Failure::io("write", path, error))?;
                Done::Rewritten
            }
        }))
    }
}
