//! The peak memory of a process that holds a producer and a far slower consumer.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use mpst::runtime::Transport;
use mpst::runtime::nats::{Nats, async_nats};
use mpst::runtime::net::{Listener, Peers};

use crate::protocols::traffic::{self, client, server};
use crate::{Load, generated};

const LOAD: Load = Load { items: 10_000, text_bytes: 4000, echo: false };
/// The consumer's time for an item. The producer needs a few microseconds.
const PAUSE: Duration = Duration::from_micros(500);

pub fn table() {
    let heading = "peak KiB with a slow consumer";
    println!("\n{heading:34}{:>10}{:>14}", "after 4 MB", "after 40 MB");
    for transport in ["in process", "memory", "tcp", "unix", "pipes", "nats"] {
        // A process each, since a peak never falls.
        let row = Command::new(env::current_exe().unwrap()).args(["memory", transport]).status();
        assert!(row.unwrap().success());
    }
}

pub fn row(transport: &str) {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build().unwrap();
    let (folder, listener) = (tempfile::tempdir().unwrap(), Listener::new(server::ROLE));
    let (dialler, mut broker) = (Peers::new("bench"), None);
    let (client, server) = runtime.block_on(async {
        match transport {
            "in process" => {
                let ends = traffic::in_process();
                (ends.client, ends.server)
            }
            "memory" => connect(mpst::runtime::memory::session([client::ROLE, server::ROLE])).await,
            "tcp" => {
                let address = listener.bind_tcp("127.0.0.1:0").await.unwrap();
                connect([dialler.tcp(server::ROLE, address), listener.only("bench")]).await
            }
            "unix" => {
                let path = folder.path().join("socket");
                listener.bind_unix(&path).unwrap();
                connect([dialler.unix(server::ROLE, path), listener.only("bench")]).await
            }
            "pipes" => {
                let [(up, from_client), (down, from_server)] =
                    [(); 2].map(|()| tokio::net::unix::pipe::pipe().unwrap());
                let far = Peers::new("bench").pipes(client::ROLE, from_client, down);
                connect([dialler.pipes(server::ROLE, from_server, up), far]).await
            }
            _ => {
                let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
                let mut command = tokio::process::Command::new("nats-server");
                command.args(["--addr", "127.0.0.1", "--port", &address.port().to_string()]);
                command.args(["--jetstream", "--store_dir"]).arg(folder.path());
                let started = command.stderr(Stdio::null()).kill_on_drop(true).spawn();
                broker = Some(started.expect("nats-server is on PATH"));
                let options = async_nats::ConnectOptions::new().retry_on_initial_connect();
                let client = options.connect(address.to_string()).await.unwrap();
                let jetstream = async_nats::jetstream::new(client);
                connect([(); 2].map(|()| Nats::new(&jetstream, "bench"))).await
            }
        }
    });

    let (producer, mut early) = (runtime.spawn(generated::client(client, LOAD)), 0);
    // This thread is not one of tokio's workers, so it may sleep.
    runtime.block_on(generated::server(server, |count| {
        thread::sleep(PAUSE);
        if count == LOAD.items / 10 {
            early = peak();
        }
    }));
    runtime.block_on(producer).unwrap();
    println!("{transport:34}{early:10}{:14}", peak());
}

async fn connect<T: Transport>([near, far]: [T; 2]) -> (client::Endpoint, server::Endpoint) {
    tokio::try_join!(client::Endpoint::connect(near), server::Endpoint::connect(far)).unwrap()
}

fn peak() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}
