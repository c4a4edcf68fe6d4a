//! `mpst explain`

use mpst::explain::{PAGES, page};

use super::{Failure, Outcome, output};

/// Explain a diagnostic, with a failing example and its repair
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpst explain deadlock
  mpst explain            list the codes")]
pub struct Args {
    /// The code in square brackets after a message
    code: Option<String>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Some(code) = self.code else {
            let lines: String =
                PAGES.iter().map(|page| format!("{:<20}{}\n", page.code, page.summary())).collect();
            return output::print(&lines);
        };
        match page(code.to_lowercase().trim_matches(['[', ']'])) {
            Some(page) => output::print(&page.plain()),
            None => Err(Failure::Trouble(format!(
                "there is no code `{code}`; `mpst explain` lists them"
            ))),
        }
    }
}
