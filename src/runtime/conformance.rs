//! The tests that every [`Transport`] must pass.
//!
//! ```
//! use mpst::runtime::{conformance, memory};
//!
//! # #[tokio::main] async fn main() {
//! conformance::check(async |_session, roles| memory::session(roles)).await;
//! # }
//! ```

use std::pin::pin;
use std::time::Duration;

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tokio::{join, select};

use super::spec::Spec;
use super::{Cause, Failure, Frame, Incoming, Role, Transport, Waiting};
use crate::contract::{Contract, Direction, Move, Payload, Protocol};

/// The roles of the suite's protocol, `Conformance`: `A`, `B` and `C`, each a peer of the others.
pub const ROLES: [Role; 3] = [A, B, C];

const A: Role = SPEC.role(0);
const B: Role = SPEC.role(1);
const C: Role = SPEC.role(2);
const QUEUE_BOUND: usize = 4;
/// How long one test may take before it counts as a hang.
const PATIENCE: Duration = Duration::from_secs(120);

/// Runs the suite. `make(session, roles)` gives three unopened transports, one for each of `roles`,
/// that will find each other. The session id is new at each call.
///
/// The largest payload is 256 KiB. It needs a tokio runtime with timers.
///
/// # Panics
///
/// At the first promise that the transport breaks.
pub async fn check<T: Transport>(mut make: impl AsyncFnMut(String, [Role; 3]) -> [T; 3]) {
    let mut sessions = 0_u64;
    let mut session = async || {
        sessions += 1;
        let [a, b, c] = make(format!("conformance-{sessions}"), ROLES).await;
        // Peers may start in any order.
        let late = |role: u64| Duration::from_millis((role + sessions) % 3 * 10);
        join!(End::open(a, A, late(0)), End::open(b, B, late(1)), End::open(c, C, late(2)))
    };
    macro_rules! run {
        ($($test:ident($($ends:expr),*);)*) => {$(
            let test = Box::pin(async { $test($($ends.await),*).await });
            assert!(timeout(PATIENCE, test).await.is_ok(), "{} hangs", stringify!($test));
        )*};
    }
    run! {
        payloads_arrive_unchanged(session());
        frames_arrive_in_order_before_the_finish(session());
        other_peers_frames_stay_queued(session());
        the_queue_bound_is_accepted_unread(session());
        a_cancelled_receive_loses_nothing(session());
        a_fast_sender_waits(session());
        a_failure_is_passed_on_unchanged(session());
        a_dropped_peer_is_a_failure(session());
        a_waiting_sender_learns_of_a_failure(session());
        sessions_do_not_cross(session(), session());
    }
}

type Ends<T> = (End<T>, End<T>, End<T>);

async fn payloads_arrive_unchanged<T: Transport>((mut a, mut b, c): Ends<T>) {
    let text = json!("line\nbreak, \"quotes\", \u{0}, 倉庫");
    for payload in [Value::Null, json!(u64::MAX), text, json!({"a": [1.5, null]}), padded(0, 256)] {
        let ((), echoed) = join!(a.send(B, &payload), b.value(A));
        let ((), returned) = join!(b.send(A, &echoed), a.value(B));
        assert!(returned == payload, "a payload changed on its way");
    }
    finish((a, b, c)).await;
}

async fn frames_arrive_in_order_before_the_finish<T: Transport>((a, b, mut c): Ends<T>) {
    let produce = async |mut end: End<T>| {
        for n in 0..200 {
            end.send(C, &json!(n)).await;
        }
        end.finish().await;
    };
    let consume = async move {
        let (mut open, mut counts) = (vec![A, B], [0, 0]);
        while !open.is_empty() {
            match c.recv(&open).await.expect("a peer that finishes is no failure") {
                Incoming::Frame(from, frame) => {
                    assert_eq!(value_of(&frame), counts[from.index()], "out of order");
                    counts[from.index()] += 1;
                }
                Incoming::Finished(from) => open.retain(|&peer| peer != from),
            }
        }
        assert_eq!(counts, [200, 200], "frames were lost when their sender finished");
        c.finish().await;
    };
    join!(produce(a), produce(b), consume);
}

async fn other_peers_frames_stay_queued<T: Transport>((mut a, mut b, mut c): Ends<T>) {
    a.send(C, &json!("early")).await;
    sleep(Duration::from_millis(20)).await;
    b.send(C, &json!("late")).await;
    assert_eq!(c.value(B).await, "late");
    assert_eq!(c.value(A).await, "early");
    finish((a, b, c)).await;
}

async fn the_queue_bound_is_accepted_unread<T: Transport>((mut a, mut b, c): Ends<T>) {
    for n in 0..QUEUE_BOUND {
        a.send(B, &padded(n, 256)).await;
        b.send(A, &padded(n, 256)).await;
    }
    for n in 0..QUEUE_BOUND {
        assert_eq!(a.value(B).await["n"], n);
        assert_eq!(b.value(A).await["n"], n);
    }
    finish((a, b, c)).await;
}

async fn a_cancelled_receive_loses_nothing<T: Transport>((mut a, mut b, c): Ends<T>) {
    let produce = async {
        for n in 0..20 {
            a.send(B, &padded(n, 100)).await;
            sleep(Duration::from_millis(1)).await;
        }
    };
    let consume = async {
        let mut next = 0;
        while next < 20 {
            select! {
                biased;
                value = b.value(A) => {
                    assert_eq!(value["n"], next, "a cancelled receive lost a frame");
                    next += 1;
                }
                () = sleep(Duration::from_millis(1)) => {}
            }
        }
    };
    join!(produce, consume);
    finish((a, b, c)).await;
}

async fn a_fast_sender_waits<T: Transport>((mut a, mut b, mut c): Ends<T>) {
    let (sent, stalled) = a.flood(B).await;
    let receive = async {
        c.send(B, &json!("past the flood")).await;
        assert_eq!(b.value(C).await, "past the flood");
        for n in 0..sent {
            assert_eq!(b.value(A).await["n"], n);
        }
    };
    let (stalled, ()) = join!(stalled, receive);
    stalled.expect("a send that waited goes on once the peer reads");
    finish((a, b, c)).await;
}

async fn a_failure_is_passed_on_unchanged<T: Transport>((a, mut b, mut c): Ends<T>) {
    let failure =
        Failure { state: Some("S".into()), ..Failure::new(A, Cause::Aborted, "no\nluck") };
    let relay = async {
        let heard = b.recv(&[A]).await.expect_err("A has failed");
        b.fail(&heard).await;
        heard
    };
    let ((), first, second) = join!(a.fail(&failure), relay, c.recv(&[B]));
    assert_eq!(first, failure);
    assert_eq!(second.expect_err("B has failed"), failure);
    c.fail(&failure).await;
}

async fn a_dropped_peer_is_a_failure<T: Transport>((a, mut b, c): Ends<T>) {
    drop(a);
    let failure = b.recv(&[A, C]).await.expect_err("a dropped peer has not finished");
    assert_eq!(failure.role, "A");
    join!(b.fail(&failure), c.fail(&failure));
}

async fn a_waiting_sender_learns_of_a_failure<T: Transport>((mut a, b, c): Ends<T>) {
    let failure = Failure::new(B, Cause::Failed, "gave up");
    let (_, stalled) = a.flood(B).await;
    let (mut sent, ()) = join!(stalled, b.fail(&failure));
    while sent.is_ok() {
        sleep(Duration::from_millis(5)).await;
        sent = a.0.send(B, frame(&Value::Null)).await;
    }
    assert_eq!(sent.expect_err("B has failed").role, "B");
    join!(a.fail(&failure), c.fail(&failure));
}

async fn sessions_do_not_cross<T: Transport>(mut one: Ends<T>, mut two: Ends<T>) {
    one.0.send(B, &json!(1)).await;
    two.0.send(B, &json!(2)).await;
    assert_eq!(two.1.value(A).await, 2);
    assert_eq!(one.1.value(A).await, 1);
    let failure = Failure::new(A, Cause::Failed, "only in the first session");
    join!(one.0.fail(&failure), one.1.fail(&failure), one.2.fail(&failure));
    two.1.send(A, &json!(3)).await;
    assert_eq!(two.0.value(B).await, 3);
    finish(two).await;
}

async fn finish<T: Transport>((a, b, c): Ends<T>) {
    join!(a.finish(), b.finish(), c.finish());
}

/// An open transport and its role.
struct End<T>(T, Role);

impl<T: Transport> End<T> {
    async fn open(mut transport: T, role: Role, delay: Duration) -> Self {
        sleep(delay).await;
        transport.open(role).await.expect("the transport opens");
        Self(transport, role)
    }

    async fn send(&mut self, to: Role, value: &Value) {
        self.0.send(to, frame(value)).await.expect("a send to a live peer succeeds");
    }

    async fn recv(&mut self, peers: &[Role]) -> Result<Incoming, Failure> {
        self.0.recv(Waiting::new(peers, self.1.contract().moves(0))).await
    }

    async fn value(&mut self, from: Role) -> Value {
        match self.recv(&[from]).await {
            Ok(Incoming::Frame(sender, frame)) if sender == from => value_of(&frame),
            other => panic!("{} waited for a frame from {from}, and got {other:?}", self.1),
        }
    }

    /// Sends until a send waits. Gives the number of frames, and the last one's unfinished send.
    async fn flood(&mut self, to: Role) -> (usize, impl Future<Output = Result<(), Failure>>) {
        let (progress, mut watcher) = tokio::sync::watch::channel(0);
        let mut sending = Box::pin(async move {
            for n in 0..4096 {
                if progress.send(n + 1).is_err() {
                    return Ok(());
                }
                self.0.send(to, frame(&padded(n, 64))).await?;
            }
            panic!("a sender got 256 MiB ahead of its receiver without waiting");
        });
        loop {
            let quiet = pin!(timeout(Duration::from_millis(300), watcher.changed()));
            select! {
                biased;
                sent = &mut sending => panic!("a send to a slow peer gave {sent:?}"),
                changed = quiet => if changed.is_err() { break },
            }
        }
        (*watcher.borrow(), sending)
    }

    async fn finish(mut self) {
        self.0.finish().await.expect("the transport finishes");
    }

    async fn fail(mut self, failure: &Failure) {
        _ = timeout(super::remote::FAREWELL, self.0.fail(failure)).await;
    }
}

fn frame(value: &Value) -> Frame {
    let payload = (!value.is_null()).then(|| to_raw_value(value).expect("a value is JSON"));
    Frame { label: "Data".into(), payload }
}

fn value_of(frame: &Frame) -> Value {
    assert_eq!(frame.label, "Data");
    let json = frame.payload.as_ref().map_or("null", |raw| raw.get());
    serde_json::from_str(json).expect("a raw value is JSON")
}

fn padded(n: usize, kibibytes: usize) -> Value {
    json!({"n": n, "padding": "x".repeat(kibibytes * 1024 - 32)})
}

/// The suite drives transports directly, so its protocol lets anyone send `Data` at any time.
static SPEC: Spec = Spec::new(|| {
    let names = ["A", "B", "C"];
    let contract = |role: &str| {
        let moves = names.iter().filter(|&&peer| peer != role).flat_map(|&peer| {
            [Direction::Send, Direction::Receive].map(|direction| Move {
                direction,
                peer: peer.into(),
                label: "Data".into(),
                payload: Payload { text: "Json".into(), types: None },
                target: 0,
            })
        });
        Contract { role: role.into(), states: vec![moves.collect()] }
    };
    let roles = names.map(contract).into();
    let protocol = Protocol { name: "Conformance".into(), roles, queue_bound: QUEUE_BOUND };
    json!({"protocol": protocol, "state_names": [], "messages": []}).to_string().leak()
});
