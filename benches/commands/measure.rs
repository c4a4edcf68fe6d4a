//! What a whole process costs.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wait4::Wait4;

pub const MPST: &str = env!("CARGO_BIN_EXE_mpst");

/// The least of several runs.
#[derive(Clone, Copy)]
pub struct Cost {
    /// User and system time, in milliseconds.
    pub cpu: f64,
    /// Elapsed time, in milliseconds.
    pub wall: f64,
    /// Peak resident memory, in MiB. The kernel counts ours as a floor, so we keep little.
    pub memory: f64,
}

/// Runs `program` in `folder` a few times, each with no `out` folder there. Gives nothing unless
/// it exits with `status`.
pub fn run(program: impl AsRef<OsStr>, args: &str, folder: &Path, status: i32) -> Option<Cost> {
    let mut command = Command::new(program);
    command.args(args.split(' ')).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    let mut best = Cost { cpu: f64::MAX, wall: f64::MAX, memory: f64::MAX };
    let began = Instant::now();
    for _ in (0..15).take_while(|&round| round < 2 || began.elapsed().as_millis() < 300) {
        std::fs::remove_dir_all(folder.join("out")).ok();
        let start = Instant::now();
        let used = command.spawn().expect("the program starts").wait4().unwrap();
        best = Cost {
            wall: best.wall.min(millis(start.elapsed())),
            cpu: best.cpu.min(millis(used.rusage.utime + used.rusage.stime)),
            memory: best.memory.min(used.rusage.maxrss as f64 / f64::from(1 << 20)),
        };
        (used.status.code() == Some(status)).then_some(())?;
    }
    Some(best)
}

/// Milliseconds from an edit that turns `before` into `after`, to the language server's
/// diagnostics for it. There have to be some.
pub fn edit(before: &str, after: &str) -> f64 {
    let mut command = Command::new(MPST);
    let mut server =
        command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap());
    let mut exchange = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        let (body, start) = (message.to_string(), Instant::now());
        write!(input, "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        let headers: Vec<_> =
            (&mut output).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = headers[0].strip_prefix("Content-Length: ").unwrap().parse().unwrap();
        let reply: Value = serde_json::from_reader((&mut output).take(length)).unwrap();
        (millis(start.elapsed()), reply)
    };
    let uri = "untitled:bench.proto";
    exchange(json!({"id": 0, "method": "initialize", "params": {"capabilities": {}}}));
    let document = json!({"uri": uri, "languageId": "mpst", "version": 0, "text": before});
    exchange(json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}));
    let mut best = f64::MAX;
    for (version, text) in (1..).zip([after, before, after]) {
        let document = json!({"uri": uri, "version": version});
        let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
        let (time, reply) = exchange(json!({"method": "textDocument/didChange", "params": params}));
        if text == after {
            assert!(reply["params"]["diagnostics"][0].is_object(), "{reply}");
            best = best.min(time);
        }
    }
    drop(input);
    server.wait().unwrap();
    best
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
