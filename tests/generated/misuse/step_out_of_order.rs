#[path = "../../../examples/handoff/protocols/mod.rs"]
mod protocols;

use protocols::handoff::target::Endpoint;

async fn play(target: Endpoint) {
    let _ = target.run(async |s| {
        let (_goal, s) = s.recv_offer().await?;
        let s = s.send_acknowledge().await?.send_confirm().await?;
        Ok(((), s.send_progress("done".into()).await?))
    });
}

fn main() {}
