#[path = "../../../examples/handoff/protocols/mod.rs"]
mod protocols;

use protocols::handoff::target::{End, Endpoint};

async fn play(target: Endpoint) {
    let _ = target.run(async |s| Ok(((), End { 0: s.0 })));
}

fn main() {}
