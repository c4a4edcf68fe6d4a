//! The example programs, and the examples in the docs.

use std::path::PathBuf;
use std::sync::LazyLock;

use mpst::runtime::net::Peers;
use mpst::runtime::wire::Line;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, duplex};
use tokio::join;
use tokio::process::{Child, Command};

use crate::page::tagged;
use crate::protocols::handoff::{lead, source, target};
use crate::support::*;

/// `cargo test --all-features` has built it already, unless it was asked for this test alone.
static EXAMPLE: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--all-features", "--example", "handoff_net"]);
    // Build scripts watch these, so inheriting them would rebuild the dependencies.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it))
        {
            cargo.env_remove(name);
        }
    }
    let output = cargo.arg("--message-format=json").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let program = |message: serde_json::Value| message["executable"].as_str().map(PathBuf::from);
    messages.filter_map(|message| program(message.unwrap())).last().unwrap()
});

fn example(role: &str, transport: &[&str]) -> Child {
    start(Command::new(&*EXAMPLE).args([role, "job-1"]).args(transport))
}

pub fn python(session: &str, address: &str) -> Child {
    start(Command::new("python3").args(["examples/handoff_net/target.py", session, address]))
}

async fn report([lead, source, target]: [Child; 3]) -> String {
    let (report, source, target) = join!(outcome(lead), outcome(source), outcome(target));
    assert_eq!([source, target], [Ok(String::new()), Ok(String::new())]);
    report.unwrap()
}

#[tokio::test]
async fn the_handoff_runs_as_three_processes_over_tcp_and_with_python() {
    let ports = [Port::new(), Port::new()];
    let [at_source, at_target] = ports.each_ref().map(|port| port.address().to_string());
    let rust = |role| example(role, &["tcp", &at_source, &at_target]);
    assert_eq!(report(["lead", "source", "target"].map(rust)).await, REPORT);
    assert_eq!(
        report([rust("lead"), rust("source"), python("job-1", &at_target)]).await,
        "Target owns it: refunding in Python, as the customer has a receipt"
    );
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn the_handoff_runs_as_three_processes_over_nats() {
    let server = Server::start().await;
    let rust = |role| example(role, &["nats", &server.address()]);
    assert_eq!(report(["lead", "source", "target"].map(rust)).await, REPORT);
    assert_eq!(server.remains().await, (0, 0));
}

#[tokio::test]
async fn the_python_agent_declines_and_hears_of_failures() {
    let ports = [Port::new(), Port::new()];
    let addresses = ports.each_ref().map(|port| port.address().to_string());
    let end = async |role| crate::processes::over_tcp(role, &addresses).await;

    let target = python("handoff", &addresses[1]);
    let (lead, source) = (end(lead::ROLE).await, end(source::ROLE).await);
    let (report, ..) = join!(play(lead::ROLE, lead, "translate"), play(source::ROLE, source, ""));
    assert_eq!(report.unwrap(), "Source owns it: carrying on, as Python handles only refunds");
    outcome(target).await.unwrap();

    let ports = [Port::new(), Port::new()];
    let addresses = ports.each_ref().map(|port| port.address().to_string());
    let end = async |role| crate::processes::over_tcp(role, &addresses).await;
    let target = python("handoff", &addresses[1]);
    let give_up = async {
        let endpoint = source::Endpoint::connect(end(source::ROLE).await).await?;
        endpoint.run::<()>(async |s| Err(s.abort("out of tokens"))).await
    };
    _ = join!(play(lead::ROLE, end(lead::ROLE).await, "refund"), give_up);
    assert_eq!(outcome(target).await.unwrap_err(), "Source: aborted: out of tokens");
}

const WIRE_FORMAT: &str = include_str!("../../docs/wire-format.md");

#[tokio::test]
async fn target_says_what_the_wire_format_page_shows() {
    let transcript = tagged(WIRE_FORMAT, "text").next().unwrap();
    let replay = async |peer: &str, stream| {
        let (mut stream, mut count) = (BufReader::new(stream), 0);
        for (ends, json) in transcript.lines().filter_map(|line| line.split_once("  {")) {
            let (json, mut said) = (format!("{{{json}\n"), String::new());
            if ends.trim() == format!("{peer} → Target") {
                stream.write_all(json.as_bytes()).await.unwrap();
            } else if ends.trim() == format!("Target → {peer}") {
                stream.read_line(&mut said).await.unwrap();
                assert_eq!(said, json);
                count += 1;
            }
        }
        count
    };
    let ((to_lead, lead), (to_source, source)) = (duplex(4096), duplex(4096));
    let peers = Peers::new("job-1").stream("Lead", to_lead).stream("Source", to_source);
    let all = async {
        join!(play(target::ROLE, peers, ""), replay("Lead", lead), replay("Source", source))
    };
    let (played, to_lead, to_source) = soon(all).await;
    played.unwrap();
    assert_eq!((to_lead, to_source), (3, 4));
}

#[test]
fn the_transports_page_quotes_the_example() {
    let quoted = tagged(include_str!("../../docs/transports.md"), "rust,ignore").next().unwrap();
    assert!(include_str!("../../examples/handoff_net/main.rs").contains(quoted.trim()));
}

#[test]
fn the_other_lines_on_that_page_are_written_as_shown() {
    let lines = Vec::from_iter(tagged(WIRE_FORMAT, "json").flat_map(str::lines));
    assert!(lines.len() >= 3);
    for line in lines {
        let mut written = Vec::new();
        Line::decode(line.as_bytes()).unwrap().encode(&mut written);
        assert_eq!(String::from_utf8(written).unwrap().trim_end(), line);
    }
}
