//! The workloads on mpst's generated modules, with default options.

mod protocols {
    mpst::include_protocols!();
}

use protocols::{ping_pong, ring, set_up, stream};
use tokio::spawn;

pub async fn stream(rounds: u64) -> u64 {
    let ends = stream::in_process();
    spawn(ends.a.run(async move |mut s| {
        for _ in 0..rounds {
            s = s.send_item(1).await?;
        }
        Ok(((), s.send_stop().await?))
    }));
    let b = ends.b.run(async |mut s| {
        let mut sum = 0;
        loop {
            match s.recv().await? {
                stream::b::ItemOrStop::Item(n, next) => (sum, s) = (sum + n, next),
                stream::b::ItemOrStop::Stop(end) => return Ok((sum, end)),
            }
        }
    });
    b.await.unwrap()
}

pub async fn ping_pong(rounds: u64) -> u64 {
    let ends = ping_pong::in_process();
    spawn(ends.b.run(async |mut s| {
        loop {
            match s.recv().await? {
                ping_pong::b::PingOrStop::Ping(n, next) => s = next.send_pong(n + 1).await?,
                ping_pong::b::PingOrStop::Stop(end) => return Ok(((), end)),
            }
        }
    }));
    let a = ends.a.run(async |mut s| {
        let mut n = 0;
        for _ in 0..rounds {
            (n, s) = s.send_ping(n).await?.recv_pong().await?;
        }
        Ok((n, s.send_stop().await?))
    });
    a.await.unwrap()
}

pub async fn ring(rounds: u64) -> u64 {
    let ends = ring::in_process();
    spawn(ends.b.run(async |mut s| {
        loop {
            match s.recv().await? {
                ring::b::StopOrToken::Token(n, next) => s = next.send_token(n).await?,
                ring::b::StopOrToken::Stop(last) => return Ok(((), last.send_stop().await?)),
            }
        }
    }));
    spawn(ends.c.run(async |mut s| {
        loop {
            match s.recv().await? {
                ring::c::StopOrToken::Token(n, next) => s = next.send_token(n + 1).await?,
                ring::c::StopOrToken::Stop(end) => return Ok(((), end)),
            }
        }
    }));
    let a = ends.a.run(async |mut s| {
        let mut n = 0;
        for _ in 0..rounds {
            (n, s) = s.send_token(n).await?.recv_token().await?;
        }
        Ok((n, s.send_stop().await?))
    });
    a.await.unwrap()
}

pub async fn set_up(rounds: u64) -> u64 {
    let mut n = 0;
    for _ in 0..rounds {
        let ends = set_up::in_process();
        spawn(ends.b.run(async |s| {
            let (n, s) = s.recv_offer().await?;
            let (n, s) = s.send_acknowledge(n).await?.recv_transfer().await?;
            Ok(((), s.send_confirm(n + 1).await?))
        }));
        let a = ends.a.run(async |s| {
            let (n, s) = s.send_offer(n).await?.recv_acknowledge().await?;
            Ok(s.send_transfer(n).await?.recv_confirm().await?)
        });
        n = a.await.unwrap();
    }
    n
}
