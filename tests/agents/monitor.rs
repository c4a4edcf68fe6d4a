//! The monitor, as a library and as a command.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use mpst::Analysis;
use mpst::monitor::{Log, Monitor};
use serde_json::{Value, json};

use crate::command::{folder, mpst};
use crate::protocol;
use crate::random::{self, Edge, LABELS, ROLES};

const HANDOFF: &str = "protocols/handoff.proto";

/// A log, from lines of the form `session from to label`.
fn log(steps: &[&str]) -> String {
    let line = |step: &&str| {
        let [session, from, to, label] = Vec::from_iter(step.split(' '))[..] else { panic!() };
        format!("{}\n", json!({"session": session, "from": from, "to": to, "label": label}))
    };
    steps.iter().map(line).collect()
}

fn findings(text: &str, log: &[u8], chunk: usize) -> Vec<(&'static str, usize, String)> {
    let mut monitor = Log::new(protocol(text), 400);
    let mut found: Vec<_> = log.chunks(chunk).flat_map(|bytes| monitor.feed(bytes)).collect();
    found.extend(monitor.finish());
    found.into_iter().map(|finding| (finding.code, finding.line, finding.message)).collect()
}

#[test]
fn independent_messages_come_in_any_order() {
    let text = "A → B: Ask. C → B: Tell. B → A: Done";
    let steps =
        log(&["1 C B Tell", "2 A B Ask", "1 A B Ask", "2 C B Tell", "2 B A Done", "1 B A Done"]);
    assert_eq!(findings(text, steps.as_bytes(), 7), []);

    let mut monitor = Monitor::new(protocol(text));
    monitor.send("C", "B", "Tell").unwrap();
    assert!(monitor.allowed("B").is_empty());
    let violation = monitor.send("B", "A", "Done").unwrap_err();
    assert_eq!(violation.message, "B → A: Done is not allowed: B is waiting for Ask from A");
    monitor.send("A", "B", "Ask").unwrap();
    assert_eq!(monitor.allowed("B")[0].to_string(), "B → A: Done");
}

#[test]
fn only_a_protocol_that_can_end_is_unfinished() {
    let steps = log(&["1 A B Go"]);
    assert_eq!(findings("μX. A → B: Go. B → A: Ok. X", steps.as_bytes(), 99), []);
    let owed = ("unfinished", 1, "B owes A Ok or No".into());
    assert_eq!(findings("μX. A → B: Go. B → A: { Ok: X, No }", steps.as_bytes(), 99), [owed]);
}

#[test]
fn a_bad_line_hides_nothing() {
    let go = r#"{"from": "A", "to": "B", "label": "Go", "session": 7, "at": [1]}"#;
    let long = format!(r#"{{"x": "{}"}}"#, "x".repeat(900));
    let mut bytes =
        format!("\u{feff}{go}\r\n\r\n{{\n[]\n{{\"from\": \"A\"}}\n{long}\n").into_bytes();
    bytes.extend(b"\xff\n");
    bytes.extend(log(&["7 B A Nope", "8 Z A Go", "7 B A Ok", "7 B A Ok"]).trim_end().bytes());
    for chunk in [1, 13, 4_000] {
        let found = findings("A → B: Go. B → A: Ok", &bytes, chunk);
        let lines = |code| Vec::from_iter(found.iter().filter(|f| f.0 == code).map(|f| f.1));
        assert_eq!((lines("bad-line"), lines("violation")), (vec![3, 4, 5, 6, 7], vec![8, 9, 11]));
        assert_eq!(found.len(), 8);
    }
}

#[test]
fn payloads_are_checked_against_their_types() {
    let text = "message Tree { id: u8, note: Option<String>, kids: Vec<Tree> }
        A → B: { Bare, Tree, Pair(i8, bool), Named(by: Map<u32, f64>, any: Json) }";
    let leaf = json!({"kids": [], "id": 1, "extra": 0});
    for (label, payload, fault) in [
        ("Bare", json!(null), None),
        ("Bare", json!(1), Some("expected no payload")),
        ("Tree", json!({"id": 0, "note": null, "kids": [leaf]}), None),
        (
            "Tree",
            json!({"id": 0, "kids": [leaf, {"id": 256}]}),
            Some("payload.kids[1].id: invalid"),
        ),
        ("Tree", json!({"id": 0}), Some("missing field `kids`")),
        ("Tree", json!(null), Some("expected an object")),
        ("Pair", json!([-1, true]), None),
        ("Pair", json!([-1]), Some("an array of 2 values")),
        ("Pair", json!([-1, true, 0]), Some("an array of 2 values")),
        ("Named", json!({"by": {"1": 2}, "any": [{}]}), None),
        ("Named", json!({"by": {"x": 2}, "any": 0}), Some("payload.by")),
    ] {
        let line = json!({"from": "A", "to": "B", "label": label, "payload": payload}).to_string();
        match (findings(text, line.as_bytes(), 999).as_slice(), fault) {
            ([], None) => {}
            ([("bad-payload", 1, message)], Some(fault)) if message.contains(fault) => {}
            (found, _) => panic!("{line}: {found:?}"),
        }
    }
}

/// Every run of the global graph is accepted, even with independent messages swapped, and at each
/// point `allowed` lists exactly what `send` takes.
#[test]
fn random_runs_are_accepted_in_any_causal_order() {
    let mut runs = 0;
    for seed in 0..1_000 {
        let (random, mut rng) = (random::protocol(seed), fastrand::Rng::with_seed(seed));
        let analysis = Analysis::of_text("random.proto", &random.text);
        let Some([protocol]) = analysis.verified() else { continue };
        let (mut run, mut node) = (Vec::<Edge>::new(), 1);
        while let Some(&edge) = rng.choice(&random.graph[node]).filter(|_| run.len() < 20) {
            run.push(edge);
            node = edge.target;
        }
        for _ in 0..40 {
            let at = rng.usize(..run.len());
            if run.get(at + 1).is_some_and(|next| ![run[at].from, run[at].to].contains(&next.from))
            {
                run.swap(at, at + 1);
            }
        }
        let mut monitor = Monitor::new(protocol);
        for edge in run {
            let role = ROLES[rng.usize(..4)];
            let all = ROLES.into_iter().flat_map(|to| LABELS.map(|label| (to, label)));
            let taken = all.filter(|(to, label)| monitor.clone().send(role, to, label).is_ok());
            let listed = monitor.allowed(role).into_iter().map(|step| (step.to, step.label));
            assert_eq!(BTreeSet::from_iter(listed), taken.collect(), "seed {seed}");
            let sent = monitor.send(ROLES[edge.from], ROLES[edge.to], LABELS[edge.label]);
            assert!(sent.is_ok(), "seed {seed}: {sent:?}");
        }
        assert_eq!(monitor.is_finished(), node == 0, "seed {seed}");
        runs += 1;
    }
    assert!(runs > 200, "{runs}");
}

#[tokio::test]
async fn the_runtime_records_what_the_monitor_reads() {
    use crate::handoff::handoff::{Options, in_process_with, messages};

    let file = tempfile::NamedTempFile::new().unwrap();
    let trace = mpst::runtime::Trace::json_lines(file.reopen().unwrap());
    let ends = in_process_with(Options::new().trace_with_payloads(&trace));
    // Source hears the acknowledgement, and then drops the handoff.
    _ = tokio::join!(
        ends.lead.run::<()>(async |s| {
            let _report = s.send_task(messages::Task::default()).await?.recv().await?;
            Err("no report was sent".into())
        }),
        ends.source.run::<()>(async |s| {
            let s = s.recv_task().await?.1.send_offer("refund".into()).await?;
            let _answer = s.recv().await?;
            Err("gone".into())
        }),
        ends.target.run::<()>(async |s| {
            let _transfer =
                s.recv_offer().await?.1.send_acknowledge().await?.recv_transfer().await?;
            Err("no transfer was sent".into())
        }),
    );
    let recorded = std::fs::read_to_string(file.path()).unwrap();
    assert!(recorded.contains(r#""payload":{"goal":"refund"}"#), "{recorded}");
    let found = findings(include_str!("../../protocols/handoff.proto"), recorded.as_bytes(), 999);
    assert_eq!(found, [("unfinished", 3, "Source owes Target Transfer".into())]);
}

#[test]
fn racing_messages_may_be_read_in_either_order() {
    let text = "system Race {
        role A = C!Go.End
        role B = C!Go.End
        role C = &{ A?Go: B?Go.D!First.End, B?Go: A?Go.D!Second.End }
        role D = C &{ First: End, Second: End }
    }";
    let steps = [
        "1 A C Go",
        "1 B C Go",
        "1 C D Second",
        "2 A C Go",
        "2 B C Go",
        "2 C D First",
        "3 C D First",
    ];
    let found = findings(text, log(&steps).as_bytes(), 999);
    assert_eq!(Vec::from_iter(found.iter().map(|found| found.1)), [7]);
}

#[test]
fn the_command_reports_for_people_and_for_programs() {
    let steps = log(&["42 Lead Source Task", "42 Source Target Offer", "42 Target Source Confirm"]);
    let files = folder(&[("a log.jsonl", &steps)]);
    let ran = mpst(".", &["monitor", HANDOFF], &steps);
    assert_eq!((ran.status, ran.stdout.as_str()), (1, ""));
    assert!(include_str!("../../docs/agents.md").contains(&ran.stderr), "{}", ran.stderr);

    let path = files.path().join("a log.jsonl");
    let ran = mpst(".", &["monitor", HANDOFF, path.to_str().unwrap(), "--format", "json"], "");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let first = &report["diagnostics"][0];
    assert_eq!((&first["line"], &first["protocol"]["file"]), (&json!(3), &json!(HANDOFF)));
    assert_eq!(first["allowed"][1], json!({"from": "Target", "to": "Source", "label": "Decline"}));
    assert_eq!(report["diagnostics"][1]["code"], "unfinished");

    let ran = mpst(".", &["monitor", HANDOFF, "--format", "json"], "");
    assert_eq!(
        (ran.status, &*ran.stdout),
        (0, "{\"diagnostics\":[],\"messages\":0,\"sessions\":0}\n")
    );
    assert_eq!(mpst(".", &["monitor", HANDOFF, "no such log"], "").status, 2);
    let forged = mpst(".", &["monitor", HANDOFF], &log(&["\x1b[2J\nx Lead Source Nope"]));
    assert!(!forged.stderr.contains(['\x1b']) && !forged.stderr.contains("\nx"), "{forged:?}");
}

#[test]
fn a_live_pipe_is_reported_on_at_once() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mpst"));
    command.args(["monitor", HANDOFF, "--format", "jsonl"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(log(&["1 Target Source Confirm"]).as_bytes()).unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["code"], "violation");
    assert_eq!(child.wait().unwrap().code(), Some(1));
}
