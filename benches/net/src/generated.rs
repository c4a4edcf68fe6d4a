//! The roles on the generated API.

use crate::Load;
use crate::protocols::traffic::server::EchoOrKeepOrStop as Request;
use crate::protocols::traffic::{client, server};

pub async fn client(endpoint: client::Endpoint, load: Load) {
    let run = endpoint.run(async move |mut s| {
        for id in 0..load.items {
            if load.echo {
                let echoed;
                (echoed, s) = s.send_echo(load.item(id)).await?.recv_echoed().await?;
                assert_eq!(echoed.id, id);
            } else {
                s = s.send_keep(load.item(id)).await?;
            }
        }
        Ok(((), s.send_stop().await?))
    });
    run.await.unwrap();
}

/// Gives the count of items. `keep` is told of each that is not sent back.
pub async fn server(endpoint: server::Endpoint, mut keep: impl FnMut(u64) + Send) -> u64 {
    let run = endpoint.run(async move |mut s| {
        let mut count = 0;
        loop {
            s = match s.recv().await? {
                Request::Echo(item, s) => s.send_echoed(item).await?,
                Request::Keep(item, s) => {
                    assert_eq!(item.id, count);
                    keep(count);
                    s
                }
                Request::Stop(end) => return Ok((count, end)),
            };
            count += 1;
        }
    });
    run.await.unwrap()
}
