#[path = "../../../examples/handoff/protocols/mod.rs"]
mod protocols;

use protocols::handoff::target::Endpoint;

async fn play(target: Endpoint) {
    let _ = target.run(async |s| {
        Ok(())
    });
}

fn main() {}
