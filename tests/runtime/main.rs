//! The runtime, through generated code and through the transport trait.
#![cfg(feature = "runtime")]

#[path = "../../examples/handoff/agents.rs"]
mod agents;
#[path = "../../examples/handoff/protocols/mod.rs"]
mod example;
mod failures;
#[path = "protocols/mod.rs"]
mod fixtures;
mod payloads;
mod queues;
mod waiting;
mod watching;

mod protocols {
    pub use crate::example::handoff;
    pub use crate::fixtures::{burst, loan, peek, shapes, stream};
}

use mpst::runtime::{Error, conformance, memory};
use protocols::handoff::messages::Task;
use protocols::handoff::{self, lead, source, target};

#[tokio::test]
async fn the_memory_transport_conforms() {
    conformance::check(async |_, roles| memory::session(roles)).await;
}

/// The handoff's endpoints, joined by a transport.
async fn connected() -> handoff::Endpoints {
    let [lead, source, target] = memory::session([lead::ROLE, source::ROLE, target::ROLE]);
    handoff::Endpoints {
        lead: lead::Endpoint::connect(lead).await.unwrap(),
        source: source::Endpoint::connect(source).await.unwrap(),
        target: target::Endpoint::connect(target).await.unwrap(),
    }
}

/// Runs the example's agents, each on a task of its own, and gives Lead's report.
async fn hand_off(ends: handoff::Endpoints, goal: &str) -> Result<String, Error> {
    let task = Task { id: 1, goal: goal.into() };
    let lead = tokio::spawn(ends.lead.run(async |s| agents::lead(s, task).await));
    let source = tokio::spawn(ends.source.run(agents::source));
    let target = tokio::spawn(ends.target.run(agents::target));
    source.await.unwrap()?;
    target.await.unwrap()?;
    lead.await.unwrap()
}

#[tokio::test]
async fn the_same_agents_run_in_process_and_over_a_transport() {
    for (goal, report) in [
        ("refund", "Target owns it: refunding, as the customer has a receipt"),
        ("other", "Source owns it: carrying on, as Target handles only refunds"),
    ] {
        assert_eq!(hand_off(handoff::in_process(), goal).await.unwrap(), report);
        assert_eq!(hand_off(connected().await, goal).await.unwrap(), report);
    }
}
