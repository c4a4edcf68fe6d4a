//! `mpst guard`

mod relay;

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use mpst::guard::{Guard, Settings};
use mpst::rpc::Lines;

use super::input::{self, Input};
use super::{Failure, Outcome};

/// Enforce a protocol in front of a stdio JSON-RPC server, such as an MCP server
#[derive(clap::Args)]
#[command(after_help = "Give this command to a client in place of the server's own.

Examples:
  mpst guard policy.proto -- python server.py
  mpst guard policy.proto --observe --log trace.jsonl -- node server.js")]
pub struct Args {
    /// A protocol file with a `jsonrpc` block
    file: PathBuf,
    /// The server, and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    /// The protocol to enforce, if several have a `jsonrpc` block
    #[arg(long)]
    protocol: Option<String>,
    /// Pass everything, and only report
    #[arg(long)]
    observe: bool,
    /// Add each step to this file, as a trace for `mpst monitor`
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Cancel a governed request that the server has not answered in this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "observe")]
    timeout: Option<Duration>,
    /// Once the client has left, how long the server has for each answer, and then to exit
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "3")]
    grace: Duration,
    #[command(flatten)]
    input: Input,
    /// Bytes in a message
    #[arg(long, value_name = "N", default_value_t = Lines::LIMIT, help_heading = "Limits")]
    max_line: usize,
}

impl Args {
    pub fn run(self) -> Outcome {
        if input::is_stdin(&self.file) {
            let message =
                "standard input carries the client's messages; put the protocol in a file";
            return Err(Failure::Trouble(message.into()));
        }
        let analysis = self.input.analyse_once(&self.file)?;
        let mut protocols = input::verified(analysis, self.protocol.as_deref())?;
        protocols.retain(|protocol| protocol.binding.is_some());
        if protocols.len() > 1 {
            let message = "several protocols have a `jsonrpc` block; pick one with --protocol";
            return Err(Failure::Trouble(message.into()));
        }
        let trace = self.log.is_some().then(|| {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            format!("{}-{}", now.as_secs(), std::process::id())
        });
        let settings = Settings { observe: self.observe, max_line: self.max_line, trace };
        let guard = protocols.first().and_then(|protocol| Guard::new(protocol, settings));
        let guard = guard.ok_or_else(|| {
            let message =
                "the protocol needs a `jsonrpc` block that says which message each label is";
            Failure::Trouble(message.into())
        })?;
        let log = self.log.as_ref().map(|path| {
            let file = File::options().create(true).append(true).open(path);
            file.map_err(|error| Failure::io("write", path, error))
        });
        let log = log.transpose()?;

        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        let cannot_run = |error| Failure::io("run", self.command[0].as_ref(), error);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(cannot_run)?;
        let outcome = runtime.block_on(relay::run(guard, command, log, self.timeout, self.grace));
        // A write to a client that does not read may never return.
        runtime.shutdown_background();
        outcome.map_err(cannot_run)?
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, such as 30 or 0.5")
}
