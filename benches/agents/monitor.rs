//! Pipes a log of interleaved handoffs to the monitor, and to programs that only parse it.

use std::hint::black_box;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::process::{Command, Stdio};

use serde::de::IgnoredAny;
use serde_json::Value;
use wait4::Wait4;

const OPEN_SESSIONS: usize = 1_000;
const STEPS: [&str; 7] = [
    r#""from":"Lead","to":"Source","label":"Task","payload":{"id":7,"goal":"refund order 42"}"#,
    r#""from":"Source","to":"Target","label":"Offer","payload":{"goal":"refund order 42"}"#,
    r#""from":"Target","to":"Source","label":"Acknowledge""#,
    r#""from":"Source","to":"Target","label":"Transfer","payload":{"task":{"id":7,"goal":"refund order 42"},"notes":["paid by card","arrived broken"]}"#,
    r#""from":"Target","to":"Source","label":"Confirm""#,
    r#""from":"Target","to":"Lead","label":"Progress","payload":{"note":"refunded"}"#,
    r#""from":"Source","to":"Lead","label":"Done""#,
];

pub fn run() {
    let monitor =
        |lines| cost(Command::new(crate::MPST).args(["monitor", "protocols/handoff.proto"]), lines);
    let parser = |name, lines| {
        cost(Command::new(std::env::current_exe().unwrap()).args(["parse", name]), lines)
    };
    let mut best = [f64::MAX; 3];
    for _ in 0..5 {
        let costs = [monitor(1_000_000), parser("values", 1_000_000), parser("syntax", 1_000_000)];
        best = std::array::from_fn(|index| best[index].min(costs[index].0));
    }
    let [own, values, syntax] = best;
    println!("monitor, {OPEN_SESSIONS} sessions open, payloads checked: {own:.0} ns of CPU a line");
    println!("  {:.2}× the speed of parsing into serde_json values ({values:.0} ns)", values / own);
    println!("  {:.2}× the speed of only checking the JSON syntax ({syntax:.0} ns)", syntax / own);
    for lines in [100_000, 10_000_000] {
        println!("  peak memory over {lines} lines: {:.1} MiB", monitor(lines).1);
    }
}

/// Parses each line of standard input, and does nothing with it.
pub fn parse(parser: &str) {
    let (mut input, mut line) = (BufReader::with_capacity(64 << 10, io::stdin()), String::new());
    let wants_values = parser == "values";
    while input.read_line(&mut line).unwrap() > 0 {
        if wants_values {
            black_box(serde_json::from_str::<Value>(&line).unwrap());
        } else {
            black_box(serde_json::from_str::<IgnoredAny>(&line).unwrap());
        }
        line.clear();
    }
}

/// Nanoseconds of CPU for each of at least `lines` lines, and peak memory in MiB.
fn cost(command: &mut Command, lines: usize) -> (f64, f64) {
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut log = BufWriter::with_capacity(64 << 10, child.stdin.take().unwrap());
    let rounds = lines.div_ceil(OPEN_SESSIONS * STEPS.len());
    for (round, step) in (0..rounds).flat_map(|round| STEPS.map(|step| (round, step))) {
        for session in 0..OPEN_SESSIONS {
            writeln!(log, r#"{{"session":"{round}-{session}",{step}}}"#).unwrap();
        }
    }
    drop(log);
    let used = child.wait4().unwrap();
    assert!(used.status.success());
    let seconds = (used.rusage.utime + used.rusage.stime).as_secs_f64();
    let lines = (rounds * OPEN_SESSIONS * STEPS.len()) as f64;
    (seconds * 1e9 / lines, used.rusage.maxrss as f64 / f64::from(1 << 20))
}
