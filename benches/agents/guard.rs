//! Calls `echo` on the official Python server, in turn directly, through the guard and through `cat`,
//! which costs what any proxy must.
//!
//! The client here costs next to nothing, so the guard's share is larger than with a real one.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

const SERVER: [&str; 2] = ["target/mcp/python/bin/python", "tests/agents/server.py"];
/// Two processes of one program differ in speed, so several of each kind are averaged.
const ROUNDS: usize = 12;
const CALLS: usize = 2_000;
/// Calls in a row to one server, as a client makes them.
const BURST: usize = 50;

struct Server(Child, BufReader<ChildStdout>);

pub fn run() {
    let guard = [crate::MPST, "guard", "protocols/backup-first.proto", "--"];
    let cat = ["sh", "-c", r#"cat | "$@" | cat"#, "sh"];
    let mut means = [0.0; 3];
    for _ in 0..ROUNDS {
        let mut servers =
            [&[][..], &guard, &cat].map(|proxy| Server::start(&[proxy, &SERVER].concat()));
        let mut times = [const { Vec::new() }; 3];
        for call in 0..3 * CALLS {
            let turn = call / BURST % 3;
            times[turn].push(servers[turn].echo(call + 1));
        }
        for ((mean, mut times), Server(mut child, _)) in means.iter_mut().zip(times).zip(servers) {
            times.sort_by(f64::total_cmp);
            *mean += times[CALLS / 2] / ROUNDS as f64;
            assert!(child.wait().unwrap().success());
        }
    }
    let [direct, guarded, piped] = means;
    println!("median round trip to the Python server: {direct:.0} µs");
    for (name, time) in [("the guard", guarded), ("cat", piped)] {
        println!("  through {name}: {time:.0} µs, {:+.1}%", (time / direct - 1.0) * 100.0);
    }
}

impl Server {
    fn start(words: &[&str]) -> Self {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().expect("run tests/agents/install first");
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut server = Self(child, output);
        let me = json!({"name": "bench", "version": "1"});
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": me});
        server.exchange(json!({"id": 0, "method": "initialize", "params": hello}));
        server.exchange(json!({"method": "notifications/initialized"}));
        server
    }

    /// In microseconds.
    fn echo(&mut self, id: usize) -> f64 {
        let params = json!({"name": "echo", "arguments": {"message": "hello"}});
        let (reply, time) =
            self.exchange(json!({"id": id, "method": "tools/call", "params": params}));
        assert!(reply.contains("Echo: hello"), "{reply}");
        time
    }

    fn exchange(&mut self, mut message: Value) -> (String, f64) {
        message["jsonrpc"] = "2.0".into();
        let (line, mut reply, start) = (format!("{message}\n"), String::new(), Instant::now());
        self.0.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
        if !message["id"].is_null() {
            self.1.read_line(&mut reply).unwrap();
        }
        (reply, start.elapsed().as_secs_f64() * 1e6)
    }
}
