#[path = "../../../examples/handoff/protocols/mod.rs"]
mod protocols;

use protocols::handoff::target::Endpoint;

async fn play(target: Endpoint) {
    let _ = target.run(async |s| {
        let (_goal, s) = s.recv_offer().await?;
        let _first = s.send_acknowledge().await?;
        Ok(((), s.send_decline("busy".into()).await?))
    });
}

fn main() {}
