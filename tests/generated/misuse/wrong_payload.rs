#[path = "../../../examples/handoff/protocols/mod.rs"]
mod protocols;

use protocols::handoff::target::Endpoint;

async fn play(target: Endpoint) {
    let _ = target.run(async |s| {
        let (_goal, s) = s.recv_offer().await?;
        Ok(((), s.send_decline(503).await?))
    });
}

fn main() {}
