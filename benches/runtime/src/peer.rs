//! The workloads on telltale, with the unbounded channels that its macro sets up.

use telltale::{tell, try_session};
use tokio::spawn;

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

tell! {
    protocol Stream =
      roles A, B
      rec again
        choice A at
          | Item =>
            A -> B : Item of u64
            continue again
          | Stop =>
            A -> B : Stop
}

pub async fn stream(rounds: u64) -> u64 {
    use Stream::sessions::*;
    let Roles(mut a, mut b) = Roles::default();
    spawn(async move {
        let run = try_session(&mut a, |mut s: ASession<'_, _>| async move {
            for _ in 0..rounds {
                s = s.select(Item(1)).await?;
            }
            Outcome::Ok(((), s.select(Stop).await?))
        });
        run.await
    });
    let run = try_session(&mut b, |mut s: BSession<'_, _>| async {
        let mut sum = 0;
        loop {
            match s.branch().await? {
                BChoice1::Item(Item(n), next) => (sum, s) = (sum + n, next),
                BChoice1::Stop(Stop, end) => return Outcome::Ok((sum, end)),
            }
        }
    });
    run.await.unwrap()
}

tell! {
    protocol PingPong =
      roles A, B
      rec again
        choice A at
          | Ping =>
            A -> B : Ping of u64
            B -> A : Pong of u64
            continue again
          | Stop =>
            A -> B : Stop
}

pub async fn ping_pong(rounds: u64) -> u64 {
    use PingPong::sessions::*;
    let Roles(mut a, mut b) = Roles::default();
    spawn(async move {
        let run = try_session(&mut b, |mut s: BSession<'_, _>| async {
            loop {
                match s.branch().await? {
                    BChoice1::Ping(Ping(n), next) => s = next.send(Pong(n + 1)).await?,
                    BChoice1::Stop(Stop, end) => return Outcome::Ok(((), end)),
                }
            }
        });
        run.await
    });
    let run = try_session(&mut a, |mut s: ASession<'_, _>| async move {
        let mut n = 0;
        for _ in 0..rounds {
            (Pong(n), s) = s.select(Ping(n)).await?.receive().await?;
        }
        Outcome::Ok((n, s.select(Stop).await?))
    });
    run.await.unwrap()
}

tell! {
    protocol Ring =
      roles A, B, C
      rec again
        choice A at
          | Token =>
            A -> B : Token of u64
            B -> C : Token of u64
            C -> A : Token of u64
            continue again
          | Stop =>
            A -> B : Stop
            B -> C : Stop
}

pub async fn ring(rounds: u64) -> u64 {
    use Ring::sessions::*;
    let Roles(mut a, mut b, mut c) = Roles::default();
    spawn(async move {
        let run = try_session(&mut b, |mut s: BSession<'_, _>| async {
            loop {
                match s.branch().await? {
                    BChoice1::Token(Token(n), next) => s = next.send(Token(n)).await?,
                    BChoice1::Stop(Stop, last) => return Outcome::Ok(((), last.send(Stop).await?)),
                }
            }
        });
        run.await
    });
    spawn(async move {
        let run = try_session(&mut c, |mut s: CSession<'_, _>| async {
            loop {
                match s.branch().await? {
                    CChoice1::Token(Token(n), next) => s = next.send(Token(n + 1)).await?,
                    CChoice1::Stop(Stop, end) => return Outcome::Ok(((), end)),
                }
            }
        });
        run.await
    });
    let run = try_session(&mut a, |mut s: ASession<'_, _>| async move {
        let mut n = 0;
        for _ in 0..rounds {
            (Token(n), s) = s.select(Token(n)).await?.receive().await?;
        }
        Outcome::Ok((n, s.select(Stop).await?))
    });
    run.await.unwrap()
}

tell! {
    protocol SetUp =
      roles A, B
      A -> B : Offer of u64
      B -> A : Acknowledge of u64
      A -> B : Transfer of u64
      B -> A : Confirm of u64
}

pub async fn set_up(rounds: u64) -> u64 {
    use SetUp::sessions::*;
    let mut n = 0;
    for _ in 0..rounds {
        let Roles(mut a, mut b) = Roles::default();
        spawn(async move {
            let run = try_session(&mut b, |s: BSession<'_, _>| async {
                let (Offer(n), s) = s.receive().await?;
                let (Transfer(n), s) = s.send(Acknowledge(n)).await?.receive().await?;
                Outcome::Ok(((), s.send(Confirm(n + 1)).await?))
            });
            run.await
        });
        let run = try_session(&mut a, |s: ASession<'_, _>| async move {
            let (Acknowledge(n), s) = s.send(Offer(n)).await?.receive().await?;
            let (Confirm(n), end) = s.send(Transfer(n)).await?.receive().await?;
            Outcome::Ok((n, end))
        });
        n = run.await.unwrap();
    }
    n
}
