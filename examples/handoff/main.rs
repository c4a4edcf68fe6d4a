//! Three agents hand a task over, on the modules generated from `protocols/handoff.proto`.
//!
//! After a change to the protocol, run
//! `mpst generate protocols/handoff.proto --out examples/handoff/protocols`.

mod agents;
mod protocols;

use mpst::runtime::{Error, Trace};
use protocols::handoff::messages::Task;
use protocols::handoff::{self, Options};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let trace = Trace::new(|sent| println!("  {} → {}: {}", sent.from, sent.to, sent.label));
    for (id, goal) in [(1, "refund order 42"), (2, "translate the contract")] {
        println!("Task {id}: {goal}");
        let task = Task { id, goal: goal.into() };
        let ends = handoff::in_process_with(Options::new().trace(&trace));
        let (report, (), ()) = tokio::try_join!(
            ends.lead.run(async |s| agents::lead(s, task).await),
            ends.source.run(agents::source),
            ends.target.run(agents::target),
        )?;
        println!("  {report}");
    }
    Ok(())
}
