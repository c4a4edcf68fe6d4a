//! Sessions between processes: over byte streams, and over a NATS server that each test starts.
#![cfg(all(unix, feature = "cli", feature = "nats"))]

#[path = "../../examples/handoff/agents.rs"]
mod agents;
mod examples;
mod faults;
mod lines;
mod nats;
#[path = "../support/page.rs"]
mod page;
mod processes;
#[path = "../../examples/handoff/protocols/mod.rs"]
mod protocols;
#[path = "../support/random.rs"]
#[allow(dead_code, reason = "only the text of a protocol is used")]
mod random;
mod streams;
mod support;
mod versions;
