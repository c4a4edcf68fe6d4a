//! Peers that are wrong, late or silent, and roles that are set up wrongly.

use std::time::Duration;

use mpst::runtime::net::{Listener, Peers};
use mpst::runtime::wire::Line;
use mpst::runtime::{Cause, Failure, Frame, Role, Transport, conformance};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};
use tokio::process::Command;
use tokio::{join, select};

use crate::protocols::handoff::{lead, source, target};
use crate::support::*;

const OFFER: &str = r#"{"label":"Offer","payload":{"goal":"refund"}}"#;
const TRANSFER: &str = r#"{"label":"Transfer","payload":{"task":{"id":1,"goal":""},"notes":[]}}"#;
const END: &str = r#"{"end":true}"#;

/// A hello to Target, with some fields changed.
fn hello(from: &str, changes: &[(&str, serde_json::Value)]) -> String {
    let hash = target::ROLE.protocol_hash();
    let mut hello = json!({
        "wire": 1, "session": "s", "protocol": "Handoff", "hash": hash, "from": from, "to": "Target"
    });
    changes.iter().for_each(|(key, value)| hello[key] = value.clone());
    json!({"hello": hello}).to_string()
}

/// A connection to `listener` on which `bytes` have been sent.
async fn call(listener: &Listener, bytes: impl AsRef<[u8]>) -> BufReader<DuplexStream> {
    let (mut near, far) = duplex(1 << 20);
    listener.serve(far);
    near.write_all(bytes.as_ref()).await.unwrap();
    BufReader::new(near)
}

/// The `failed` line that a connection ends with.
async fn told(connection: &mut BufReader<DuplexStream>) -> Failure {
    let mut lines = connection.lines();
    loop {
        let line = lines.next_line().await.unwrap().expect("it closed without saying why");
        if let Line::Failed(failure) = Line::decode(line.as_bytes()).unwrap() {
            return *failure;
        }
    }
}

/// Runs Target against a Source that sends `bytes` after its hello, and then no more.
async fn against(bytes: impl AsRef<[u8]>) -> (Result<String, Failure>, BufReader<DuplexStream>) {
    let listener = Listener::new(target::ROLE);
    let mut lead = call(&listener, hello("Lead", &[]) + "\n").await;
    let mut source = call(&listener, hello("Source", &[]) + "\n").await;
    let peers = async {
        source.read_line(&mut String::new()).await.unwrap();
        lead.read_line(&mut String::new()).await.unwrap();
        source.write_all(bytes.as_ref()).await.unwrap();
        source.shutdown().await.unwrap();
        // With the clock paused, this lasts until Target has nothing left to do.
        tokio::time::sleep(Duration::from_millis(1)).await;
        _ = lead.write_all(format!("{END}\n").as_bytes()).await;
    };
    let (played, ()) = join!(play(target::ROLE, listener.session("s").max_line(1000), ""), peers);
    (played.map_err(|error| error.failure().clone()), lead)
}

#[tokio::test(start_paused = true)]
async fn a_bad_line_ends_the_session_and_names_its_sender() {
    let long = format!(r#"{{"label":"Offer","payload":{{"goal":"{}"}}}}"#, "x".repeat(1000));
    let cases = [
        ("Traceback (most recent call last):\n".into(), "a malformed line, \"Traceback (most"),
        ("[\"Offer\"]\n".into(), "expected a JSON object"),
        ("{}\n".into(), "expected exactly one of the keys"),
        ("{\"end\":false}\n".into(), "expected exactly one of the keys"),
        ("{\"label\":\"Offer\",\"end\":true}\n".into(), "expected exactly one of the keys"),
        (format!("{OFFER}{OFFER}\n"), "trailing characters"),
        (format!("\u{feff}{OFFER}\n"), "\\u{feff}"),
        (long + "\n", "a line over the limit of 1000 bytes"),
        ("x".repeat(5000), "a line over the limit of 1000 bytes"),
        (format!("{TRANSFER}\n"), "it sent Transfer while Target expected Offer from Source"),
        ("{\"label\":\"Hi\"}\n".into(), "it sent Hi while Target expected Offer from Source"),
        ("{\"label\":\"Offer\",\"payload\":7}\n".into(), "does not fit Offer(goal: String)"),
        (OFFER.replace("}}", "}]}\n"), "a malformed line"),
        (OFFER.replace("}}", ",}}\n"), "trailing comma"),
        (OFFER.replace("}}", r#"},"end":true}"#) + "\n", "expected exactly one of the keys"),
        (format!("{END}\n"), "it finished while Target expected Offer from Source"),
        (format!("{OFFER}\n{END}\n"), "it finished with a message to come"),
        (hello("Source", &[]) + "\n", "it said hello twice"),
    ];
    let invalid = (b"{\"label\":\"\xff\"}\n".to_vec(), "invalid utf-8");
    for (bytes, why) in cases.map(|(text, why)| (text.into(), why)).into_iter().chain([invalid]) {
        let (played, mut lead) = against(&bytes).await;
        let failure = played.unwrap_err();
        assert_eq!((&*failure.role, failure.cause), ("Source", Cause::Violation), "{failure}");
        assert!(failure.detail.contains(why), "{failure}");
        assert_eq!(told(&mut lead).await, failure);
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_just_closes_has_not_finished() {
    let whole = format!("{OFFER}\n{TRANSFER}\n{END}");
    for length in 0..=whole.len() {
        let failure = against(&whole[..length]).await.0.unwrap_err();
        assert_eq!(failure.to_string(), "Source is disconnected: its connection closed");
    }
}

/// Source waits for each of Target's lines, and sends `last` after them.
async fn in_turn(lines: [String; 2], last: &str) -> Result<String, String> {
    let listener = Listener::new(target::ROLE);
    let lead = call(&listener, format!("{}\r\n", hello("Lead", &[("new", json!(1))]))).await;
    let source = call(&listener, format!("\n{}\r\n", hello("Source", &[]))).await;
    let converse = async |mut peer: BufReader<DuplexStream>, script: &[&str]| {
        for line in script {
            peer.read_line(&mut String::new()).await.unwrap();
            peer.write_all(line.as_bytes()).await.unwrap();
        }
        _ = peer.read_to_end(&mut Vec::new()).await;
    };
    let (end, script) = (format!("{END}\n"), [&*lines[0], &*lines[1], last]);
    let lead_script = ["", &*end];
    let (played, ..) = join!(
        play(target::ROLE, listener.session("s"), ""),
        converse(lead, &lead_script),
        converse(source, &script)
    );
    played.map_err(|error| error.failure().to_string())
}

#[tokio::test(start_paused = true)]
async fn line_endings_blank_lines_and_unknown_keys_do_not_matter() {
    let offer = r#" { "payload": {"goal": "refund", "by": 1}, "trace": [], "label": "Offer" }"#;
    let lines = [format!("\r\n{offer}\r\n"), format!("{TRANSFER}\n\n")];
    assert_eq!(in_turn(lines, &format!("{END}\r\n")).await, Ok(String::new()));
}

#[tokio::test(start_paused = true)]
async fn a_message_after_the_last_is_a_failure() {
    let [offer, transfer] = [OFFER, TRANSFER].map(|line| format!("{line}\n"));
    let played = in_turn([offer.clone(), transfer], &offer);
    assert_eq!(played.await.unwrap_err(), "Source broke the protocol: it sent Offer out of turn");
}

#[tokio::test(start_paused = true)]
async fn a_listener_refuses_a_wrong_caller_and_serves_the_rest() {
    let listener = Listener::new(target::ROLE);
    let waiting = listener.clone().only("s");
    let line = |from, changes: &[_]| hello(from, changes) + "\n";
    let mut first = call(&listener, line("Lead", &[])).await;
    let other = ("protocol", json!("Auction"));
    for (bytes, why) in [
        (
            line("Lead", &[("wire", json!(2))]),
            "Lead was refused: it speaks wire format 2, and Target speaks 1",
        ),
        (
            line("Lead", &[("to", json!("Source"))]),
            "Lead was refused: it asked for Source, and reached Target",
        ),
        (
            line("Lead", &[("session", json!("t"))]),
            "Lead was refused: it asked for session \"t\", and Target is in another",
        ),
        (line("Lead", &[]), "Lead was refused: Target takes no further Lead into session \"s\""),
        (line("Boss", &[]), "Boss was refused: the peers of Target are [Lead, Source]"),
        (
            line("Bidder", &[other.clone(), ("to", json!("Seller"))]),
            "Bidder was refused: it follows Auction, and Target follows Handoff",
        ),
        (
            line("Bidder", &[other]),
            "Bidder was refused: it follows Auction, and Target follows Handoff",
        ),
        (format!("{OFFER}\n"), "the caller broke the protocol: it did not begin with a hello"),
        (
            "x".repeat(20_000),
            "the caller broke the protocol: it sent a line over the limit of 16384 bytes",
        ),
        (String::new(), "the caller timed out: it did not say hello"),
    ] {
        assert_eq!(told(&mut call(&listener, bytes).await).await.to_string(), why);
    }
    let _second = call(&listener, line("Source", &[])).await;
    { waiting }.open(target::ROLE).await.unwrap();
    let mut answer = String::new();
    first.read_line(&mut answer).await.unwrap();
    assert!(answer.starts_with(r#"{"hello":"#));
}

#[tokio::test(start_paused = true)]
async fn a_caller_cannot_claim_another_role_than_it_is_known_by() {
    let (listener, (mut near, far)) = (Listener::new(target::ROLE), duplex(1000));
    listener.serve_from("Source", far);
    near.write_all((hello("Lead", &[]) + "\n").as_bytes()).await.unwrap();
    let refusal = told(&mut BufReader::new(near)).await.to_string();
    assert_eq!(refusal, "Lead was refused: Target expected Source on this connection");
}

#[tokio::test(start_paused = true)]
async fn a_caller_that_gave_up_starts_no_session_and_frees_its_place() {
    let listener = Listener::new(target::ROLE);
    for last in ["", "{\"failed\":{\"role\":\"Lead\",\"cause\":\"timed_out\"}}\n", ""] {
        drop(call(&listener, hello("Lead", &[]) + "\n" + last).await);
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    assert!(tokio::time::timeout(Duration::from_secs(1), listener.accept()).await.is_err());
    let _lead = call(&listener, hello("Lead", &[]) + "\n").await;
    assert_eq!(listener.accept().await.id(), "s");
}

#[tokio::test(start_paused = true)]
async fn a_peer_that_never_says_hello_is_named() {
    let listener = Listener::new(target::ROLE);
    let mut lead = call(&listener, hello("Lead", &[]) + "\n").await;
    let (near, silent) = duplex(1000);
    let error = play(target::ROLE, listener.accept().await.stream("Source", near), "").await;
    let failure = error.unwrap_err().failure().clone();
    assert_eq!(
        failure.to_string(),
        "Source timed out: it did not join Target within 60s: it has not answered the hello"
    );
    assert_eq!(told(&mut BufReader::new(silent)).await, failure);
    assert_eq!(told(&mut lead).await, failure);
}

#[tokio::test]
async fn a_dialler_hears_why_it_did_not_get_in() {
    let (listener, at_target) = listen(target::ROLE).await;
    let (_session, nobody) = (listener.only("s"), Port::new());
    let lead = async |source: String, target: String, patience| {
        let peers = Peers::new("s").tcp("Source", source).tcp("Target", target);
        let peers = peers.join_timeout(Duration::from_millis(patience));
        soon(play(lead::ROLE, peers, "")).await.unwrap_err().failure().to_string()
    };
    let [at_target, nobody] = [at_target, nobody.address()].map(|address| address.to_string());
    assert_eq!(
        lead(at_target.clone(), nobody.clone(), 60_000).await,
        "Lead was refused: it asked for Source, and reached Target"
    );
    assert_eq!(
        lead("no port".into(), nobody.clone(), 60_000).await,
        "Source is disconnected: no port: invalid socket address"
    );
    let late = lead(nobody.clone(), at_target, 200).await;
    let expected = format!("Source timed out: it did not join Lead within 200ms: {nobody}: ");
    assert!(late.starts_with(&expected), "{late}");
}

#[tokio::test]
async fn a_mistake_in_setting_up_is_explained() {
    let open = async |mut peers: Peers, role: Role| peers.open(role).await.unwrap_err().to_string();
    let listener = Listener::new(target::ROLE);
    assert_eq!(
        open(Peers::new("s"), lead::ROLE).await,
        "Lead failed: it was given no way to Source, and has no listener"
    );
    assert_eq!(
        open(Peers::new("s").stream("source", duplex(1).0), lead::ROLE).await,
        "Lead failed: it was given a way to source, but its peers are [Source, Target]"
    );
    assert_eq!(
        open(listener.session("s"), source::ROLE).await,
        "Source failed: it was given a listener for Target"
    );
    let _first = listener.session("s");
    assert_eq!(
        open(listener.session("s"), target::ROLE).await,
        "Target was refused: it is already in session \"s\""
    );
    let missing =
        open(Peers::new("s").child("Source", Command::new("/no/agent")), lead::ROLE).await;
    assert!(missing.starts_with("Source is disconnected: cannot start /no/agent: "), "{missing}");
}

#[tokio::test]
async fn a_child_that_ignores_a_failure_is_killed() {
    let (mut child, (output, input)) = (Command::new("sh"), std::io::pipe().unwrap());
    child.args(["-c", "echo Starting up; exec sleep 600"]).stderr(input);
    let peers = Peers::new("s").child("Source", child);
    let (silent, _held) = duplex(1000);
    let error = soon(play(lead::ROLE, peers.stream("Target", silent), "")).await.unwrap_err();
    assert!(error.to_string().contains("Source broke the protocol: it sent a malformed line"));
    // Its standard error closes when it dies.
    assert_eq!(all_of(output).await, "");
}

#[tokio::test]
async fn a_message_over_the_limit_fails_its_sender() {
    let [lead, source, target] = over_tcp("s", HANDOFF).await;
    let goal = "x".repeat(1000);
    let (lead, source, target) = join!(
        play(lead::ROLE, lead.max_line(1000), &goal),
        play(source::ROLE, source, ""),
        play(target::ROLE, target, "")
    );
    for error in [lead, source, target].map(Result::unwrap_err) {
        let expected = "Lead failed: its message to Source is 1046 bytes, over the limit of 1000";
        assert_eq!(error.failure().to_string(), expected);
    }
}

#[tokio::test]
async fn a_failure_follows_a_cancelled_send_on_a_line_of_its_own() {
    let [a, b, c] = conformance::ROLES;
    let (near, far) = duplex(4096);
    let [mut sender, mut receiver, mut third] = over_tcp("s", [a, b, c]).await;
    (sender, receiver) = (sender.stream(b, near), receiver.stream(a, far));
    tokio::try_join!(sender.open(a), receiver.open(b), third.open(c)).unwrap();
    let payload = RawValue::from_string(format!("[\n\"{}\"\n]", "x".repeat(10_000))).unwrap();
    select! {
        biased;
        _ = sender.send(b, Frame { label: "Data".into(), payload: Some(payload) }) => panic!("it fits"),
        () = async {} => {}
    }
    let failure = Failure::new(a, Cause::TimedOut, "in the middle of a line");
    sender.fail(&failure).await;
    let peers = [c];
    let heard = receiver.recv(mpst::runtime::Waiting::new(&peers, &[])).await;
    assert_eq!(heard.unwrap_err(), failure);
}
