//! Deadlines, and waiting for two things at once.

use std::time::Duration;

use mpst::runtime::{Cause, Timed, memory};
use tokio::time::{Instant, sleep};

use crate::protocols::stream::consumer::{self, ItemOrStop};
use crate::protocols::stream::{self, Options, producer};
use crate::queues::sum;

const SECOND: Duration = Duration::from_secs(1);

/// A session in process, and one over a transport.
async fn session(is_connected: bool, options: Options) -> stream::Endpoints {
    if !is_connected {
        return stream::in_process_with(options);
    }
    let [producer, consumer] = memory::session([producer::ROLE, consumer::ROLE]);
    stream::Endpoints {
        producer: producer::Endpoint::connect_with(producer, options).await.unwrap(),
        consumer: consumer::Endpoint::connect(consumer).await.unwrap(),
    }
}

/// Sends 1, 2 and 3, each after two and a half seconds.
async fn slowly(endpoint: producer::Endpoint) -> mpst::runtime::Result<()> {
    let run = endpoint.run(async |mut s| {
        for item in 1..=3 {
            sleep(SECOND * 5 / 2).await;
            s = s.send_item(item).await?;
        }
        Ok(((), s.send_stop().await?))
    });
    run.await
}

#[tokio::test(start_paused = true)]
async fn a_receive_that_runs_out_of_time_hands_the_state_back() {
    for is_connected in [false, true] {
        let ends = session(is_connected, Options::new()).await;
        let consumer = ends.consumer.run(async |mut s| {
            let mut seen = Vec::new();
            loop {
                let (item, next) = match s.recv_within(SECOND).await? {
                    Timed::Elapsed(s) => (0, s),
                    Timed::Received(ItemOrStop::Item(item, s)) => (item, s),
                    Timed::Received(ItemOrStop::Stop(end)) => return Ok((seen, end)),
                };
                seen.push(item);
                s = next;
            }
        });
        let ((), seen) = tokio::try_join!(slowly(ends.producer), consumer).unwrap();
        assert_eq!(seen, [0, 0, 1, 0, 0, 2, 0, 0, 3]);
    }
}

#[tokio::test(start_paused = true)]
async fn ready_can_be_cancelled_and_repeated_without_loss() {
    for is_connected in [false, true] {
        let ends = session(is_connected, Options::new()).await;
        let consumer = ends.consumer.run(async |mut s| {
            let mut ticks = 0;
            loop {
                tokio::select! {
                    ready = s.ready() => break ready?,
                    () = sleep(SECOND) => ticks += 1,
                }
            }
            s.ready().await?;
            let (total, end) = sum(s).await?;
            Ok(((ticks, total), end))
        });
        assert_eq!(tokio::try_join!(slowly(ends.producer), consumer).unwrap(), ((), (2, 6)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_past_its_time_limit_fails_wherever_its_code_waits() {
    for is_connected in [false, true] {
        let start = Instant::now();
        let ends = session(is_connected, Options::new().timeout(3 * SECOND)).await;
        let (producer, consumer) =
            tokio::join!(biased; slowly(ends.producer), ends.consumer.run(sum));
        let (producer, consumer) = (producer.unwrap_err(), consumer.unwrap_err());
        assert_eq!(producer.failure().cause, Cause::TimedOut);
        assert_eq!(producer.failure(), consumer.failure());
        assert_eq!((consumer.role(), consumer.state()), ("Consumer", "AwaitItemOrStop"));
        assert_eq!(start.elapsed().as_secs(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_within_its_time_limit_is_unaffected() {
    for limit in [8 * SECOND, Duration::MAX] {
        let ends = stream::in_process_with(Options::new().timeout(limit));
        assert_eq!(
            tokio::try_join!(slowly(ends.producer), ends.consumer.run(sum)).unwrap(),
            ((), 6)
        );
    }
}
