#[path = "../../../examples/handoff/protocols/mod.rs"]
mod protocols;

use protocols::handoff::target::Endpoint;

async fn play(target: Endpoint) {
    let mut kept = None;
    let _ = target.run(async |s| {
        kept = Some(s.recv_offer().await?.1.send_decline("busy".into()).await?);
        Err::<((), _), _>("unreachable".into())
    });
}

fn main() {}
