//! `mpst dual`

use std::path::PathBuf;

use super::input::{self, Input};
use super::{Failure, Outcome, output};

/// Print the dual of each two-party local type: what the other end does
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpst dual client.proto
  echo 'Ask = !Request.?Response.End' | mpst dual -")]
pub struct Args {
    /// A file of local types, or `-` for standard input
    file: PathBuf,
    /// Only this type
    #[arg(long)]
    protocol: Option<String>,
    #[command(flatten)]
    input: Input,
}

impl Args {
    pub fn run(self) -> Outcome {
        let analysis = self.input.analyse_once(&self.file)?;
        match mpst::local::duals(&input::verified(analysis, self.protocol.as_deref())?).as_str() {
            "" => Err(Failure::Trouble(
                "only a type between two roles has a dual; `mpst project` prints what each role does".into(),
            )),
            duals => output::print(duals),
        }
    }
}
