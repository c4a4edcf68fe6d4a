//! `mpst lsp`

use super::input::Input;
use super::{Failure, Outcome};
use crate::lsp::{self, Ending};

/// Serve an editor, by the Language Server Protocol on standard input and output
#[derive(clap::Args)]
#[command(
    mut_arg("stdin_path", |arg| arg.hide(true)),
    after_help = "An editor starts this command; docs/editors.md has the set-up.

Examples:
  mpst lsp
  mpst lsp -I protocols/common"
)]
pub struct Args {
    /// Does nothing; some editors always pass it
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    input: Input,
}

impl Args {
    pub fn run(self) -> Outcome {
        match lsp::serve(self.input.options()) {
            Ok(Ending::Orderly) => Ok(()),
            // The Language Server Protocol asks for status 1 here.
            Ok(Ending::Abrupt) => Err(Failure::Findings),
            Err(error) => Err(Failure::Trouble(format!("cannot talk to the editor: {error}"))),
        }
    }
}
