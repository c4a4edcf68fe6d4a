//! `mpst graph`

use std::path::PathBuf;

use mpst::draw::{Format, Picture, Refusal, View};
use mpst::limits::Limit;
use mpst::source::Span;

use super::input::{self, Input};
use super::{Failure, Outcome, output};

/// Draw a protocol
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpst graph handoff.proto > handoff.svg
  mpst graph handoff.proto --format mermaid
  mpst graph handoff.proto --view states --role Target > target.svg
  mpst graph handoff.proto --view roles --format dot | dot -Tpng > roles.png")]
pub struct Args {
    /// A protocol file, or `-` for standard input
    file: PathBuf,
    /// What to draw [default: sequence; states with --role, or for local types]
    #[arg(long, value_enum)]
    view: Option<View>,
    /// Only what this role sends and receives
    #[arg(long)]
    role: Option<String>,
    /// Which protocol, if the file has several
    #[arg(long)]
    protocol: Option<String>,
    /// The language of the picture
    #[arg(long, value_enum, default_value = "svg")]
    format: Format,
    #[command(flatten)]
    input: Input,
}

impl Args {
    pub fn run(self) -> Outcome {
        let analysis = self.input.analyse_once(&self.file)?;
        let protocol = input::one_verified(analysis, self.protocol.as_deref())?;
        let role = match &self.role {
            Some(name) => Some(input::with_role(&[protocol], name)?[0].1),
            None => None,
        };
        let is_global = protocol.graph.is_some() && role.is_none();
        let view = self.view.unwrap_or(if is_global { View::Sequence } else { View::States });
        let picture = Picture { protocol, view, role, format: self.format };
        let limits = self.input.options().limits;
        match picture.draw(analysis, &limits) {
            Ok(text) => output::print(&text),
            Err(refusal @ Refusal::NoOrder) => Err(Failure::Trouble(format!(
                "{} has no sequence diagram: {refusal}; use `--view states` or `--view roles`",
                protocol.name
            ))),
            Err(Refusal::TooLarge) => {
                let error = limits.refuse(Limit::Picture, Span::at(protocol.span.start));
                let error =
                    error.help("draw one `--role`, or raise the limit with `--max-picture`");
                output::tell(&output::draw(&[error], analysis.sources()));
                Err(Failure::Findings)
            }
        }
    }
}
