//! `mpst guard` as a process, in front of a server that misbehaves.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::command::{folder, mpst};
use crate::guard::{call, request};

const GUARD: [&str; 2] = ["guard", "protocols/backup-first.proto"];
const MOCK: [&str; 3] = ["--", "python3", "tests/agents/mock.py"];

struct Guarded(Child, BufReader<ChildStdout>);

impl Guarded {
    fn start(options: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mpst"));
        command.args(GUARD).args(options).args(MOCK);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn send(&mut self, message: Value) {
        self.0.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Stalls the server, and gives its process id and its child's.
    fn stall(&mut self) -> Vec<u32> {
        self.send(call(0, "stall"));
        let pids: Vec<_> = serde_json::from_value(self.receive()["result"].take()).unwrap();
        assert!(pids.iter().all(|&pid| is_running(pid)));
        pids
    }

    /// Waits for the guard to exit, without closing its input.
    fn end(mut self) -> (Option<i32>, String) {
        eventually(|| self.0.try_wait().unwrap().is_some());
        let mut stderr = String::new();
        self.0.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        (self.0.wait().unwrap().code(), stderr)
    }
}

fn is_running(pid: u32) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let pause = || sleep(Duration::from_millis(20));
    assert!((0..3_000).any(|_| holds() || (pause(), false).1));
}

#[test]
fn piped_calls_are_all_answered_and_logged() {
    let logs = folder(&[]);
    let log = logs.path().join("a log.jsonl");
    let log = log.to_str().unwrap();
    let tools = ["delete_file", "junk", "backup", "delete_file"];
    let input: String =
        (0..).zip(tools).map(|(id, tool)| format!("{}\n", call(id, tool))).collect();
    for _ in 0..2 {
        let options = ["--log", log, "--grace", "60"];
        let ran = mpst(".", &[&GUARD[..], &options, &MOCK].concat(), input.trim_end());
        let replies = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let outcomes = Vec::from_iter(replies.map(|reply| reply["error"].is_null()));
        assert_eq!((ran.status, outcomes), (1, vec![false, true, true, true]), "{ran:?}");
        assert_eq!(ran.stderr.matches("got {").count(), 3, "{ran:?}");
        assert_eq!(ran.stderr.matches("the server sent a line that is no message").count(), 4);
    }
    let ran = mpst(".", &["monitor", GUARD[1], log], "");
    assert_eq!((ran.status, ran.stderr.as_str()), (0, "14 messages in 2 sessions: 0 findings\n"));
}

#[test]
fn a_clean_conversation_exits_with_0_and_an_observed_one_is_unchanged() {
    let run = |options: &[&str], tool| {
        let args = [&GUARD[..], options, &["--grace", "60"], &MOCK].concat();
        mpst(".", &args, &format!("{}\n", call(1, tool)))
    };
    assert_eq!(run(&[], "backup").status, 0);
    let ran = run(&["--observe"], "delete_file");
    assert_eq!(
        (ran.status, &*ran.stdout),
        (1, "{\"jsonrpc\": \"2.0\", \"id\": 1, \"result\": {}}\n")
    );
    assert!(ran.stderr.contains("would be refused"), "{ran:?}");
}

#[test]
fn a_server_that_dies_leaves_no_request_unanswered() {
    let mut guard = Guarded::start(&[]);
    guard.send(call(1, "ignore"));
    guard.send(call(2, "read"));
    guard.send(request(3, "ping", json!({"name": "die"})));
    for _ in 1..=3 {
        let message = "mpst guard: the server has exited (exit status: 7)";
        assert_eq!(guard.receive()["error"]["message"], message);
    }
    assert_eq!(guard.end().0, Some(1));
}

#[test]
fn a_request_that_takes_too_long_is_cancelled() {
    let mut guard = Guarded::start(&["--timeout", "0.2", "--grace", "60"]);
    for id in 1..=2 {
        guard.send(call(id, "ignore"));
    }
    for id in 1..=2 {
        let reply = guard.receive();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(id), &json!(-32001)));
    }
    guard.0.stdin = None;
    assert_eq!(guard.end().1.matches("notifications/cancelled").count(), 2);
}

#[test]
fn a_stalled_server_goes_when_the_client_does() {
    let mut guard = Guarded::start(&["--grace", "0.2"]);
    let pids = guard.stall();
    // Far more than a pipe holds.
    guard.send(call(1, &"x".repeat(1 << 20)));
    guard.0.stdin = None;
    assert_eq!(guard.receive()["error"]["message"], "mpst guard: the server was stopped");
    assert_eq!(guard.end().0, Some(1));
    eventually(|| !pids.iter().any(|&pid| is_running(pid)));
}

#[test]
fn a_client_that_stops_reading_has_left() {
    let mut guard = Guarded::start(&["--grace", "0.2"]);
    let pids = guard.stall();
    let Guarded(mut child, output) = guard;
    drop(output);
    writeln!(child.stdin.as_mut().unwrap(), "{}", call(1, "delete_file")).unwrap();
    eventually(|| child.try_wait().unwrap().is_some() && !pids.iter().any(|&pid| is_running(pid)));
}

#[test]
fn no_signal_to_the_guard_leaves_a_child_behind() {
    for signal in ["TERM", "KILL"] {
        let mut guard = Guarded::start(&[]);
        let pids = guard.stall();
        let kill = format!("kill -{signal} {}", guard.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        guard.end();
        eventually(|| !pids.iter().any(|&pid| is_running(pid)));
    }
}

#[test]
fn a_large_message_gets_through_whole() {
    let input = format!("{}\n{}\n", call(1, &"x".repeat(3 << 20)), call(2, "read"));
    let ran = mpst(".", &[&GUARD[..], &["--grace", "60"], &MOCK].concat(), &input);
    assert_eq!((ran.status, ran.stdout.matches("result").count()), (0, 2), "{ran:?}");
}

#[test]
fn what_cannot_start_says_why() {
    for (args, status, words) in [
        ([GUARD[1], "./no such server"], 2, "cannot run ./no such server"),
        (["protocols/relay.proto", "true"], 2, "needs a `jsonrpc` block"),
        (["-", "true"], 2, "put the protocol in a file"),
        (["protocols/broken/relay.proto", "true"], 1, "relay.proto"),
    ] {
        let ran = mpst(".", &["guard", args[0], "--", args[1]], "");
        assert!(
            ran.status == status && ran.stdout.is_empty() && ran.stderr.contains(words),
            "{ran:?}"
        );
    }
}
