//! Sessions over TCP through the generated API, beside hand-written JSON lines on the same kind of
//! socket, and the memory that a fast producer costs on each transport.
//!
//! `cargo run --release --manifest-path benches/net/Cargo.toml`
//!
//! The contenders take turns, and each figure is the median of its turns. The argument `speed` or
//! `memory` runs only that table. The second needs Linux, and `nats-server` for its last row.

mod generated;
mod handwritten;
mod memory;

mod protocols {
    mpst::include_protocols!();
}

use std::pin::Pin;
use std::time::Instant;
use std::{env, thread};

use mpst::runtime::net::{Listener, Peers};
use protocols::traffic::messages::Item;
use protocols::traffic::{client, server};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

const TURNS: usize = 31;

#[derive(Clone, Copy)]
struct Load {
    items: u64,
    text_bytes: usize,
    echo: bool,
}

impl Load {
    fn item(self, id: u64) -> Item {
        Item { id, text: "lorem ips ".repeat(self.text_bytes / 10) }
    }
}

/// Where the two roles run, as tasks.
#[derive(Clone, Copy)]
enum Threads {
    One,
    /// A runtime each, like two processes.
    Apart,
    /// tokio's default runtime.
    Pool,
}

/// A client and a server that will find each other.
type Pair = [Pin<Box<dyn Future<Output = ()> + Send>>; 2];

fn main() {
    let args: Vec<_> = env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["speed"] => speed(),
        ["memory"] => memory::table(),
        ["memory", transport] => memory::row(transport),
        _ => {
            speed();
            memory::table();
        }
    }
}

fn speed() {
    println!("{:34}{:>10}{:>14}{:>8}", "ns per item over TCP", "mpst", "hand-written", "speed");
    for (place, threads) in [
        ("one thread", Threads::One),
        ("a thread each", Threads::Apart),
        ("thread pool", Threads::Pool),
    ] {
        for (name, items, text_bytes, echo) in [
            ("ping-pong, 40 B", 2_500, 40, true),
            ("ping-pong, 4 kB", 1_500, 4000, true),
            ("stream, 40 B", 15_000, 40, false),
            ("stream, 4 kB", 4_000, 4000, false),
        ] {
            let load = Load { items, text_bytes, echo };
            let turns = Vec::from_iter(
                (0..TURNS)
                    .map(|_| [ours, theirs].map(|pair| time(pair(load), threads) / items as f64)),
            );
            let median = |of: fn(&[f64; 2]) -> f64| {
                let mut values = Vec::from_iter(turns.iter().map(of));
                values.sort_by(f64::total_cmp);
                values[TURNS / 2]
            };
            let (ours, theirs) = (median(|turn| turn[0]), median(|turn| turn[1]));
            let (row, speed) = (format!("{name}, {place}"), median(|turn| turn[1] / turn[0]));
            println!("{row:34}{ours:10.0}{theirs:14.0}{:7.0}%", 100.0 * speed);
        }
    }
}

fn ours(load: Load) -> Pair {
    let (bound, address) = oneshot::channel();
    let client = async move {
        let peers = Peers::new("bench").tcp(server::ROLE, address.await.unwrap());
        generated::client(client::Endpoint::connect(peers).await.unwrap(), load).await;
    };
    let server = async move {
        let listener = Listener::new(server::ROLE);
        bound.send(listener.bind_tcp("127.0.0.1:0").await.unwrap()).unwrap();
        let endpoint = server::Endpoint::connect(listener.only("bench")).await.unwrap();
        assert_eq!(generated::server(endpoint, |_| ()).await, load.items);
    };
    [Box::pin(client), Box::pin(server)]
}

fn theirs(load: Load) -> Pair {
    let (bound, address) = oneshot::channel();
    let client = async move {
        handwritten::client(TcpStream::connect(address.await.unwrap()).await.unwrap(), load).await;
    };
    let server = async move {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        bound.send(listener.local_addr().unwrap()).unwrap();
        assert_eq!(handwritten::server(listener.accept().await.unwrap().0).await, load.items);
    };
    [Box::pin(client), Box::pin(server)]
}

/// Nanoseconds for both to finish.
fn time([client, server]: Pair, threads: Threads) -> f64 {
    let run = |mut runtime: Builder, tasks: Vec<_>| {
        let runtime = runtime.enable_all().build().unwrap();
        runtime.block_on(async { JoinSet::from_iter(tasks).join_all().await })
    };
    let start = Instant::now();
    match threads {
        Threads::One => run(Builder::new_current_thread(), vec![client, server]),
        Threads::Pool => run(Builder::new_multi_thread(), vec![client, server]),
        Threads::Apart => thread::scope(|scope| {
            scope.spawn(|| run(Builder::new_current_thread(), vec![server]));
            run(Builder::new_current_thread(), vec![client])
        }),
    };
    start.elapsed().as_nanos() as f64
}
