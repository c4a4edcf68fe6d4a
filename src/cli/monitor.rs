//! `mpst monitor`

use super::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Outcome {
        Err(Failure::Trouble("`mpst monitor` is not built yet".into()))
    }
}
