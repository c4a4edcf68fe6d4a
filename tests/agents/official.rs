//! The guard between the official Python client and the official servers.

use std::process::Command;

use crate::BACKUP_FIRST;
use crate::command::{folder, mpst};

const PYTHON: &str = "target/mcp/python/bin/python";
pub const PYTHON_SERVER: [&str; 2] = [PYTHON, "tests/agents/server.py"];
pub const NODE_SERVER: [&str; 2] =
    ["node", "target/mcp/node/node_modules/@modelcontextprotocol/server-everything/dist/index.js"];

const HANDSHAKE: &str = include_str!("../../protocols/mcp-handshake.proto");
const STATELESS: &str = include_str!("../../protocols/mcp-stateless.proto");

struct Seen {
    /// What the client printed.
    client: String,
    /// How many findings the guard reported.
    alarms: usize,
    /// What reached the server.
    server: String,
}

fn converse(scenario: &str, mode: &str, policy: &str, server: [&str; 2]) -> Seen {
    let files = folder(&[("policy.proto", policy)]);
    let path = |name| files.path().join(name).to_str().unwrap().to_owned();
    let (policy, log, input) = (path("policy.proto"), path("log"), path("input"));
    let mut command = Command::new(PYTHON);
    command.args(["tests/agents/client.py", scenario, mode]);
    command.args([env!("CARGO_BIN_EXE_mpst"), "guard", &policy, "--log", &log, "--"]);
    let output = command.args(["sh", "-c", r#"tee "$0" | "$@""#, &input]).args(server).output();
    let output = output.expect("run tests/agents/install first");
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    let checked = mpst(".", &["monitor", &policy, &log], "");
    assert!(checked.status == 0 && checked.stderr.contains("in 1 session"), "{checked:?}");
    Seen {
        client: String::from_utf8(output.stdout).unwrap(),
        alarms: stderr.matches("mpst guard:").count(),
        server: std::fs::read_to_string(input).unwrap(),
    }
}

#[test]
#[ignore = "needs the MCP software that tests/agents/install fetches"]
fn ordinary_use_raises_no_alarm() {
    for (policy, server, mode, revision) in [
        (HANDSHAKE, NODE_SERVER, "auto", "2025-11-25"),
        (HANDSHAKE, PYTHON_SERVER, "legacy", "2025-11-25"),
        (STATELESS, PYTHON_SERVER, "auto", "2026-07-28"),
        (BACKUP_FIRST, NODE_SERVER, "auto", "2025-11-25"),
        (BACKUP_FIRST, PYTHON_SERVER, "auto", "2026-07-28"),
    ] {
        let seen = converse("ordinary", mode, policy, server);
        assert_eq!((seen.client.trim(), seen.alarms), (revision, 0), "{server:?}");
        assert!(seen.server.contains("notifications/cancelled"));
    }
}

#[test]
#[ignore = "needs the MCP software that tests/agents/install fetches"]
fn a_call_before_initialize_never_arrives() {
    for server in [NODE_SERVER, PYTHON_SERVER] {
        let seen = converse("early", "legacy", HANDSHAKE, server);
        assert!(seen.client.contains("Allowed now: Initialize = request \"initialize\""));
        assert_eq!((seen.alarms, seen.server.matches("get-sum").count()), (1, 1));
    }
}

#[test]
#[ignore = "needs the MCP software that tests/agents/install fetches"]
fn the_policy_of_the_guide_holds() {
    let guide = include_str!("../../docs/guard.md");
    let policy = crate::page::tagged(guide, "mpst").next().unwrap();
    let policy = policy.replace("\"backup\"", "\"echo\"").replace("\"delete_file\"", "\"get-sum\"");
    for server in [NODE_SERVER, PYTHON_SERVER] {
        let seen = converse("forbidden", "auto", &policy, server);
        assert!(guide.contains(&seen.client.replace("\"echo\"", "\"backup\"")), "{}", seen.client);
        assert_eq!((seen.alarms, seen.server.matches("get-sum").count()), (2, 1));
    }
}
