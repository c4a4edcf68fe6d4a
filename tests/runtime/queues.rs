//! Order, bounds and separation.

use std::cell::Cell;
use std::time::Duration;

use mpst::runtime::{RoleError, memory};
use tokio::task::{JoinSet, yield_now};

use crate::protocols::peek::{self, a, b, c};
use crate::protocols::stream::consumer::{self, ItemOrStop};
use crate::protocols::{burst, stream};

pub async fn sum(mut s: consumer::Start<'_>) -> Result<(u64, consumer::End<'_>), RoleError> {
    let mut sum = 0;
    loop {
        match s.recv().await? {
            ItemOrStop::Item(item, next) => (sum, s) = (sum + item, next),
            ItemOrStop::Stop(end) => return Ok((sum, end)),
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn ten_thousand_sessions_at_once_do_not_cross() {
    let (mut consumers, mut producers) = (JoinSet::new(), Vec::new());
    for id in 0..10_000 {
        let ends = stream::in_process_with(stream::Options::new().capacity(2));
        consumers.spawn(async move { (id, ends.consumer.run(sum).await.unwrap()) });
        producers.push((id, ends.producer));
    }
    for (id, producer) in producers {
        tokio::spawn(producer.run(async move |mut s| {
            for _ in 0..5 {
                s = s.send_item(id).await?;
            }
            Ok(((), s.send_stop().await?))
        }));
    }
    let sums = consumers.join_all().await;
    assert_eq!(sums.len(), 10_000);
    assert!(sums.iter().all(|&(id, sum)| sum == 5 * id));
}

#[tokio::test]
async fn a_producer_a_hundred_times_faster_stays_within_its_queue() {
    for capacity in [0, 1, 2, 64] {
        let ends = stream::in_process_with(stream::Options::new().capacity(capacity));
        let (received, lead) = (Cell::new(0), Cell::new(0));
        let producer = ends.producer.run(async |mut s| {
            for item in 0..1_000 {
                s = s.send_item(item).await?;
                lead.set(lead.get().max(item + 1 - received.get()));
            }
            Ok(((), s.send_stop().await?))
        });
        let consumer = ends.consumer.run(async |mut s| {
            loop {
                for _ in 0..100 {
                    yield_now().await;
                }
                match s.recv().await? {
                    ItemOrStop::Item(item, next) => {
                        assert_eq!(received.replace(item + 1), item);
                        s = next;
                    }
                    ItemOrStop::Stop(end) => return Ok(((), end)),
                }
            }
        });
        tokio::try_join!(producer, consumer).unwrap();
        let capacity = capacity.max(1) as u64;
        assert_eq!(received.get(), 1_000);
        assert!((capacity..2 * capacity).contains(&lead.get()), "{} at {capacity}", lead.get());
    }
}

#[tokio::test(start_paused = true)]
async fn a_systems_queue_bound_overrides_a_smaller_capacity() {
    let options = burst::Options::new().capacity(1).timeout(Duration::from_secs(1));
    let ends = burst::in_process_with(options);
    let a = ends.a.run(async |s| {
        let s = s.send_item().await?.send_item().await?.send_item().await?;
        Ok(((), s.recv_item().await?.recv_item().await?.recv_item().await?))
    });
    let b = ends.b.run(async |s| {
        let s = s.send_item().await?.send_item().await?.send_item().await?;
        Ok(((), s.recv_item().await?.recv_item().await?.recv_item().await?))
    });
    tokio::try_join!(a, b).unwrap();
}

/// A lane keeps the waker of the task that last waited on it.
#[tokio::test(start_paused = true)]
async fn a_role_that_moves_to_another_task_is_woken_there() {
    let ends = stream::in_process();
    let mut consumer = Box::pin(ends.consumer.run(sum));
    tokio::spawn(ends.producer.run(async |mut s| {
        for item in 1..=4 {
            settle().await;
            s = s.send_item(item).await?;
        }
        Ok(((), s.send_stop().await?))
    }));
    let patience = Duration::from_millis(2500);
    tokio::time::timeout(patience, &mut consumer).await.unwrap_err();
    let moved = tokio::time::timeout(patience, tokio::spawn(consumer)).await;
    assert_eq!(moved.unwrap().unwrap().unwrap(), 10);
}

#[test]
fn no_wake_is_lost_between_threads() {
    let runtime = || tokio::runtime::Builder::new_current_thread().build().unwrap();
    for capacity in [1, 3] {
        let ends = stream::in_process_with(stream::Options::new().capacity(capacity));
        let producer = ends.producer.run(async |mut s| {
            for _ in 0..10_000 {
                s = s.send_item(1).await?;
            }
            Ok(((), s.send_stop().await?))
        });
        let (report, total) = std::sync::mpsc::channel();
        std::thread::spawn(move || runtime().block_on(producer));
        std::thread::spawn(move || report.send(runtime().block_on(ends.consumer.run(sum))));
        assert_eq!(total.recv_timeout(Duration::from_secs(120)).unwrap().unwrap(), 10_000);
    }
}

#[tokio::test]
async fn a_role_that_never_has_to_wait_lets_others_run() {
    let ends = stream::in_process_with(stream::Options::new().capacity(usize::MAX));
    let other = tokio::spawn(async {});
    let producer = ends.producer.run(async |mut s| {
        for item in 0..10_000 {
            s = s.send_item(item).await?;
        }
        Ok((other.is_finished(), s.send_stop().await?))
    });
    assert!(producer.await.unwrap());
    let other = tokio::spawn(async {});
    assert_eq!(ends.consumer.run(sum).await.unwrap(), (0..10_000).sum::<u64>());
    assert!(other.is_finished());
}

#[tokio::test]
async fn what_was_sent_before_a_failure_is_delivered() {
    let ends = stream::in_process();
    let failed = ends.producer.run::<()>(async |s| Err(s.send_item(7).await?.abort("enough")));
    failed.await.unwrap_err();
    let outcome = ends.consumer.run(async |s| match s.recv().await? {
        ItemOrStop::Item(7, s) => sum(s).await,
        _ => panic!("the item was lost"),
    });
    assert_eq!(outcome.await.unwrap_err().failure().detail, "enough");
}

async fn peek_sessions() -> [peek::Endpoints; 2] {
    let [a, b, c] = memory::session([a::ROLE, b::ROLE, c::ROLE]);
    let connected = peek::Endpoints {
        a: a::Endpoint::connect(a).await.unwrap(),
        b: b::Endpoint::connect(b).await.unwrap(),
        c: c::Endpoint::connect(c).await.unwrap(),
    };
    [peek::in_process(), connected]
}

async fn relay(s: b::Start<'_>) -> Result<((), b::End<'_>), RoleError> {
    settle().await;
    let end = match s.recv().await? {
        b::LeftOrRight::Left(s) => s.send_late().await?,
        b::LeftOrRight::Right(s) => s.send_early().await?,
    };
    Ok(((), end))
}

async fn listen(s: c::Start<'_>) -> Result<(&'static str, c::End<'_>), RoleError> {
    Ok(match s.recv().await? {
        c::EarlyOrFirst::FirstFromA(s) => ("first, then late", s.recv_late().await?),
        c::EarlyOrFirst::EarlyFromB(end) => ("early", end),
    })
}

/// With time paused, this returns once everyone else is waiting.
async fn settle() {
    tokio::time::sleep(Duration::from_secs(1)).await;
}

#[tokio::test(start_paused = true)]
async fn a_message_for_a_later_state_stays_in_its_queue() {
    for ends in peek_sessions().await {
        let a = ends.a.run(async |s| {
            let s = s.send_left().await?;
            settle().await;
            settle().await;
            Ok(((), s.send_first().await?))
        });
        let (_, _, heard) = tokio::try_join!(a, ends.b.run(relay), ends.c.run(listen)).unwrap();
        assert_eq!(heard, "first, then late");
    }
}

#[tokio::test(start_paused = true)]
async fn a_finished_peer_is_no_error_while_another_may_send() {
    for ends in peek_sessions().await {
        let a = ends.a.run(async |s| Ok(((), s.send_right().await?)));
        let (_, _, heard) = tokio::try_join!(a, ends.b.run(relay), ends.c.run(listen)).unwrap();
        assert_eq!(heard, "early");
    }
}
