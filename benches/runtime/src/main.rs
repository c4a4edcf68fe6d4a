//! In-process sessions through the generated API, beside telltale and plain tokio channels.
//!
//! `cargo run --release --manifest-path benches/runtime/Cargo.toml`
//!
//! Each role is a tokio task. The contenders take turns, and each figure is the best of its turns.
//! An argument such as `ring` runs only that row.

mod channels;
mod generated;
mod peer;
mod typecheck;

use std::pin::Pin;
use std::time::Instant;

use tokio::runtime::Builder;

const TURNS: usize = 60;

/// Does some number of rounds, each of which adds one to what it gives.
type Workload = fn(u64) -> Pin<Box<dyn Future<Output = u64> + Send>>;

macro_rules! contenders {
    ($workload:ident) => {
        [
            |rounds| Box::pin(generated::$workload(rounds)),
            |rounds| Box::pin(peer::$workload(rounds)),
            |rounds| Box::pin(channels::$workload(rounds)),
        ]
    };
}

fn main() {
    let only = std::env::args().nth(1);
    let is_wanted = |name: &str| only.as_ref().is_none_or(|only| only == name);
    // Its name, its rounds, the messages or sessions in a round, and the goal against telltale.
    let rows: [(&str, u64, u64, f64, [Workload; 3]); 4] = [
        ("stream", 50_000, 1, 2.0, contenders!(stream)),
        ("ping-pong", 10_000, 2, 1.4, contenders!(ping_pong)),
        ("ring", 10_000, 3, 1.4, contenders!(ring)),
        ("set-up", 2_000, 1, 1.0, contenders!(set_up)),
    ];
    let runtimes = [
        ("one thread", Builder::new_current_thread().build().unwrap()),
        ("two threads", Builder::new_multi_thread().worker_threads(2).build().unwrap()),
    ];
    println!("ns for each message, or for each session of four messages in set-up");
    for (threads, runtime) in runtimes {
        println!("\n{threads:<12}    mpst telltale    tokio  vs telltale  goal  vs tokio");
        for (name, rounds, units, goal, contenders) in rows.iter().filter(|row| is_wanted(row.0)) {
            let mut best = [f64::INFINITY; 3];
            for (at, workload) in contenders.iter().enumerate().cycle().take(3 * TURNS) {
                let start = Instant::now();
                let done = runtime.block_on(runtime.spawn(workload(*rounds))).unwrap();
                best[at] =
                    best[at].min(start.elapsed().as_nanos() as f64 / (rounds * units) as f64);
                assert_eq!(done, *rounds);
            }
            let [ours, peer, plain] = best;
            let (to_peer, to_plain) = (peer / ours, plain / ours);
            println!(
                "{name:<12}{ours:8.1} {peer:8.1} {plain:8.1} {to_peer:11.2}× {goal:4.1}× {to_plain:8.2}×"
            );
        }
    }
    if is_wanted("typecheck") {
        typecheck::run();
    }
}
