//! The monitor, `jsonrpc` blocks, the guard and the typed client.
#![cfg(feature = "cli")]

mod bindings;
mod client;
#[path = "../support/command.rs"]
mod command;
mod guard;
#[path = "../../examples/handoff/protocols/mod.rs"]
mod handoff;
mod monitor;
mod official;
#[path = "../support/page.rs"]
mod page;
#[path = "../../examples/mcp/protocols/mod.rs"]
mod protocols;
#[cfg(unix)]
mod proxy;
#[path = "../support/random.rs"]
mod random;
#[path = "../support/scratch.rs"]
mod scratch;

use mpst::Analysis;
use mpst::model::Protocol;

const BACKUP_FIRST: &str = include_str!("../../protocols/backup-first.proto");

/// The last protocol of `text`, which must pass.
#[track_caller]
fn protocol(text: &str) -> &'static Protocol {
    let analysis = Box::leak(Box::new(Analysis::of_text("test.proto", text)));
    let verified = analysis.verified().unwrap_or_else(|| panic!("{:#?}", analysis.diagnostics()));
    verified.last().unwrap()
}
