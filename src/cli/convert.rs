//! `mpst convert`

use std::path::PathBuf;

use mpst::files::Disk;
use mpst::syntax::format::{Rewrite, Spelling};
use mpst::syntax::{Notation, convert};

use super::input::Input;
use super::{Failure, Outcome, output};

/// Print a Scribble file in mpst's notation
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpst convert Travel.scr > travel.proto
  mpst convert -I src src/demo/Smtp.scr --ascii

The result is one file, with all that the original imports. It is not checked.")]
pub struct Args {
    /// A Scribble file, or `-` for standard input
    file: PathBuf,
    /// Write `->` and `rec X.` in place of `→` and `μX.`
    #[arg(long)]
    ascii: bool,
    #[command(flatten)]
    input: Input,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (path, bytes) = self.input.read(&self.file)?;
        if Notation::of(path) == Some(Notation::Native) {
            return Err(Failure::io("convert", path, "it is in mpst's notation already"));
        }
        let spelling = if self.ascii { Spelling::Ascii } else { Spelling::Unicode };
        let Rewrite { sources, text } =
            convert(path, bytes, &Disk, &self.input.options(), spelling);
        output::print(&text.map_err(|errors| {
            output::tell(&output::draw(&errors, &sources));
            Failure::Findings
        })?)
    }
}
