#[path = "../../../examples/handoff/protocols/mod.rs"]
mod protocols;

use protocols::handoff::lead::{DoneOrFailed, Endpoint};

async fn play(lead: Endpoint) {
    let _ = lead.run(async |s| match s.send_task(Default::default()).await?.recv().await? {
        DoneOrFailed::Done(s) => Ok(s.recv_progress().await?),
    });
}

fn main() {}
