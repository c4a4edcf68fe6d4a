#[path = "../../../examples/handoff/protocols/mod.rs"]
mod protocols;

use protocols::handoff::target::Endpoint;

async fn play(one: Endpoint, other: Endpoint) {
    let _ = one.run(async |s| {
        let end = s.recv_offer().await?.1.send_decline("busy".into()).await?;
        other.run(async move |_unplayed| Ok(((), end))).await?;
        Err::<((), _), _>("unreachable".into())
    });
}

fn main() {}
