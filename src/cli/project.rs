//! `mpst project`

use std::path::PathBuf;

use super::input::{self, Input};
use super::{Outcome, output};

/// Print each role's local type
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mpst project handoff.proto
  mpst project handoff.proto --role Target --format json")]
pub struct Args {
    /// A protocol file, or `-` for standard input
    file: PathBuf,
    /// Only this role
    #[arg(long)]
    role: Option<String>,
    /// Only this protocol
    #[arg(long)]
    protocol: Option<String>,
    /// Local types, or their automata
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl Args {
    pub fn run(self) -> Outcome {
        let analysis = self.input.analyse_once(&self.file)?;
        let mut protocols = input::verified(analysis, self.protocol.as_deref())?;
        if let Some(role) = &self.role {
            protocols = input::with_role(&protocols, role)?
                .into_iter()
                .map(|(protocol, _)| protocol)
                .collect();
        }
        let shown = |name: &str| self.role.as_deref().is_none_or(|role| role == name);
        match self.format {
            Format::Text => output::print(&mpst::local::systems(&protocols, shown)),
            Format::Json => output::print_json(&mpst::report::projection_json(&protocols, &shown)),
        }
    }
}
