//! `mpst graph`

use std::path::PathBuf;

use mpst::draw::{self, Picture};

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
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    /// The messages in order, with their choices, loops and calls
    Sequence,
    /// The state machine of the protocol, or of one role
    States,
    /// Who sends what to whom
    Roles,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// A finished image
    #[default]
    Svg,
    /// For Markdown on a code host
    Mermaid,
    /// For Graphviz
    Dot,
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
        let picture =
            match self.view.unwrap_or(if is_global { View::Sequence } else { View::States }) {
                View::Sequence => Picture::sequence(analysis, protocol, role).ok_or_else(|| {
                    Failure::Trouble(format!(
                        "{} is made of local types, which give no one order of messages; \
                     draw it with `--view states` or `--view roles`",
                        protocol.name
                    ))
                })?,
                View::States => Picture::states(protocol, role),
                View::Roles => Picture::roles(protocol, role),
            };
        let format = match self.format {
            Format::Svg => draw::Format::Svg,
            Format::Mermaid => draw::Format::Mermaid,
            Format::Dot => draw::Format::Dot,
        };
        match picture.render(format, &self.input.options().limits) {
            Ok(text) => output::print(&text),
            Err(refusal) => {
                output::tell(&output::draw(&[*refusal], analysis.sources()));
                Err(Failure::Findings)
            }
        }
    }
}
