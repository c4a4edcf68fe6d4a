//! The guard's judgement, without any process.

use std::collections::HashMap;
use std::mem::take;

use mpst::guard::{Guard, Settings};
use mpst::monitor::Log;
use mpst::rpc::Side::{self, Client, Server};
use serde_json::{Value, json};

use crate::{BACKUP_FIRST, protocol};

struct Wire(Guard<'static>);

impl Wire {
    fn new(text: &str, observe: bool) -> Self {
        let settings = Settings { observe, max_line: 1_000, trace: Some("s".into()) };
        Self(Guard::new(protocol(text), settings).unwrap())
    }

    /// What the server gets, and what the client gets.
    fn say(&mut self, from: Side, line: impl ToString) -> (Vec<Value>, Vec<Value>) {
        self.0.feed(from, (line.to_string() + "\n").as_bytes());
        (self.heard(Server), self.heard(Client))
    }

    fn heard(&mut self, by: Side) -> Vec<Value> {
        let text = String::from_utf8(take(&mut self.0.output().to[by])).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn passes(&mut self, from: Side, message: Value) {
        let (server, client) = self.say(from, &message);
        let (other, own) = if from == Client { (server, client) } else { (client, server) };
        assert_eq!((other, own), (vec![message], vec![]));
    }

    #[track_caller]
    fn holds(&mut self, from: Side, message: impl ToString) {
        assert_eq!(self.say(from, message), (vec![], vec![]));
    }

    /// The error that the client gets in place of anything else.
    #[track_caller]
    fn refuses(&mut self, from: Side, line: impl ToString) -> Value {
        let (server, mut client) = self.say(from, line);
        assert!(server.is_empty() && client.len() == 1, "{server:?} {client:?}");
        assert!(client[0]["error"]["code"].is_i64(), "{client:?}");
        client.remove(0)
    }

    fn findings(&mut self) -> Vec<String> {
        take(&mut self.0.output().findings)
    }
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn call(id: impl Into<Value>, tool: &str) -> Value {
    request(id, "tools/call", json!({"name": tool}))
}

pub fn result(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

pub fn fine(id: impl Into<Value>) -> Value {
    result(id, json!({}))
}

fn cancel(id: u64) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

fn careful() -> Wire {
    Wire::new(BACKUP_FIRST, false)
}

#[test]
fn a_refusal_says_what_to_do_and_the_conversation_goes_on() {
    let mut wire = careful();
    let refusal = wire.refuses(Client, call("x", "delete_file"));
    assert_eq!(refusal["id"], "x");
    assert_eq!(
        refusal["error"]["message"],
        "mpst guard: the client's request \"tools/call\" is refused: protocol BackupFirst does not \
         allow Delete now, only after Backup and then Fine. Allowed now: Other = request \
         \"tools/call\"; Backup = request \"tools/call\" where name = \"backup\" and task = null."
    );
    let backup = json!({"label": "Backup", "method": "tools/call", "params": {"name": "backup"}});
    assert_eq!(refusal["error"]["data"]["allowed"][1], backup);
    wire.passes(Client, call(1, "backup"));
    wire.passes(Server, fine(1));
    wire.passes(Client, call(1, "delete_file"));
    wire.passes(Server, fine(1));
    wire.refuses(Client, call(2, "delete_file"));
    assert_eq!(wire.findings().len(), 2);
}

#[test]
fn only_a_backup_that_succeeded_counts() {
    for reply in [
        result(1, json!({"isError": true})),
        result(1, json!({"resultType": "input_required", "requestState": "x"})),
        json!({"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "full"}}),
    ] {
        let mut wire = careful();
        wire.passes(Client, call(1, "backup"));
        wire.passes(Server, reply);
        wire.refuses(Client, call(2, "delete_file"));
    }
}

#[test]
fn pipelined_calls_wait_and_other_traffic_does_not() {
    let mut wire = careful();
    wire.passes(Client, call(1, "backup"));
    wire.holds(Client, call(2, "delete_file"));
    wire.holds(Client, call(3, "delete_file"));
    wire.holds(Client, call(4, "read"));
    wire.passes(Client, request(5, "ping", json!({})));
    wire.passes(Server, fine(5));
    // Each direction has its own ids.
    wire.passes(Server, request(1, "roots/list", json!({})));
    wire.passes(Client, fine(1));
    wire.0.end(Client);
    assert_eq!(wire.say(Server, fine(1)), (vec![call(2, "delete_file")], vec![fine(1)]));
    let (server, client) = wire.say(Server, fine(2));
    assert_eq!(
        (server, &client[0], &client[1]["id"]),
        (vec![call(4, "read")], &fine(2), &json!(3))
    );
    assert!(!wire.0.has_ended(Client));
    wire.passes(Server, fine(4));
    assert!(wire.0.has_ended(Client));
    wire.0.close("gone");
    assert_eq!(wire.findings().len(), 1);
}

#[test]
fn a_cancelled_call_has_failed_whatever_comes_later() {
    let mut wire = careful();
    wire.passes(Client, call(1, "backup"));
    wire.holds(Client, call(2, "read"));
    wire.holds(Client, call(3, "read"));
    wire.holds(Client, cancel(2));
    assert_eq!(wire.say(Client, cancel(1)), (vec![cancel(1), call(3, "read")], vec![]));
    // The late reply to 1 could be taken for the reply to this.
    wire.refuses(Client, call(1, "backup"));
    wire.holds(Server, fine(1));
    wire.passes(Server, fine(3));
    wire.refuses(Client, call(4, "delete_file"));
}

#[test]
fn the_server_gets_only_what_was_understood() {
    let delete = r#""method":"tools/call","params":{"name":"delete_file"}"#;
    for (line, id) in [
        (format!(r#"[{{"jsonrpc":"2.0","id":1,{delete}}}]"#), Value::Null),
        (format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping",{delete}}}"#), json!(1)),
        (format!(r#"{{"jsonrpc":"2.0","id":1,{delete},"Method":"ping"}}"#), json!(1)),
        (format!(r#"{{"jsonrpc":"2.0","id":null,{delete}}}"#), Value::Null),
        (format!(r#"{{"jsonrpc":"2.0","id":1,{delete},"result":1}}"#), json!(1)),
        (format!(r#"{{"id":1,{delete}}}"#), json!(1)),
        (format!("{}{}", call(1, "read"), call(2, "delete_file")), json!(1)),
        (
            call(1, "read").to_string().replace(r#""read""#, r#""read","n\u0061me":"delete_file""#),
            json!(1),
        ),
        (call(1, "x").to_string().replace("\"x\"", r#""delete\u005ffile""#), json!(1)),
        (call(1, &"x".repeat(2_000)).to_string(), json!(1)),
        (request(1, "unheard/of", json!({})).to_string(), json!(1)),
        ("[".repeat(900), Value::Null),
        ("hello".into(), Value::Null),
    ] {
        let mut wire = careful();
        assert_eq!(wire.refuses(Client, &line)["id"], id, "{line}");
        wire.passes(Client, call(7, "read"));
    }

    let mut wire = careful();
    wire.holds(Client, format!(r#"{{"jsonrpc":"2.0",{delete}}}"#));
    wire.holds(Client, fine(9));
    // The reply to the ping must not pass for that of a backup.
    wire.passes(Client, request(1, "ping", json!({})));
    wire.refuses(Client, call(1.0, "backup"));
    assert_eq!(wire.findings().len(), 3);

    // Python ends a line at a carriage return.
    let hidden = request(2, "ping", json!({"a": "b"})).to_string().replace("\"b\"", "\r{}\r");
    wire.0.feed(Client, format!("\u{feff}{hidden}\r\n").as_bytes());
    assert_eq!(wire.0.output().to[Server], format!("{}\n", hidden.replace('\r', "")).as_bytes());
}

#[test]
fn a_reply_that_cannot_be_trusted_becomes_an_error() {
    let oversized = format!(r#"{{"result":"{}","jsonrpc":"2.0","id":1}}"#, "x".repeat(2_000));
    let doubtful = result(1, json!({"isError": "true"})).to_string();
    for reply in [oversized, doubtful, r#"{"jsonrpc":"2.0","id":1,"result":{"#.into()] {
        let mut wire = careful();
        wire.passes(Client, call(1, "backup"));
        wire.holds(Server, "Listening on stdio");
        wire.holds(Server, fine(2));
        assert_eq!(wire.refuses(Server, reply)["id"], 1);
        wire.refuses(Client, call(2, "delete_file"));
        wire.passes(Client, call(3, "backup"));
    }
}

#[test]
fn a_flood_of_junk_is_reported_briefly() {
    let mut wire = careful();
    wire.holds(Server, "debug: working\n".repeat(1_000));
    assert_eq!(wire.findings().len(), 20);
}

#[test]
fn the_handshake_comes_first_and_may_be_pipelined() {
    let mut wire = Wire::new(include_str!("../../protocols/mcp-handshake.proto"), false);
    let refusal = wire.refuses(Client, call(1, "echo")).to_string();
    assert!(refusal.contains("only after Initialize, Welcome and then Initialized"), "{refusal}");
    let refusal = wire.refuses(Client, request(1, "initialize", json!({}))).to_string();
    assert!(refusal.contains("missing field `protocolVersion`"), "{refusal}");

    let hello =
        json!({"protocolVersion": "1", "capabilities": {}, "clientInfo": {}, "serverInfo": {}});
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let list = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"});
    wire.passes(Client, request(1, "initialize", hello.clone()));
    wire.holds(Client, &initialized);
    wire.holds(Client, &list);
    assert_eq!(wire.say(Server, result(1, hello)).0, [initialized, list]);
}

#[test]
fn a_failure_without_a_branch_closes_every_door() {
    let text = r#"protocol P(C, S) { μX. C → S: Ask. S → C: Ok. X }
        jsonrpc P { Ask = request "tools/call"; Ok = result; ambient "ping" }"#;
    let mut wire = Wire::new(text, false);
    wire.passes(Client, call(1, "a"));
    wire.passes(Server, json!({"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "no"}}));
    assert!(wire.refuses(Client, call(2, "a")).to_string().contains("an earlier failure"));
    wire.passes(Client, request(3, "ping", json!({})));
}

#[test]
fn the_server_may_ask_within_a_call() {
    let text = r#"protocol P(C, S) {
          μX. C → S: Call. μY. S → C: { Ask: C → S: { Ok: Y, No: Y }, Ok: X, No: X }
        }
        jsonrpc P { Call = request "tools/call"; Ask = request "ask"; Ok = result; No = error }"#;
    let ask = |id| request(id, "ask", json!({}));
    let mut wire = Wire::new(text, false);
    assert_eq!(wire.say(Server, ask(1)).0[0]["error"]["code"], -32600);
    wire.passes(Client, call(1, "a"));
    wire.passes(Server, ask(1));
    wire.passes(Client, fine(1));
    wire.passes(Server, ask(2));
    // Cancelling the call also settles what the server asked for it.
    let (server, _) = wire.say(Client, cancel(1));
    assert_eq!((&server[0], &server[1]["id"]), (&cancel(1), &json!(2)));
    wire.passes(Client, call(2, "a"));
}

#[test]
fn what_waits_is_bounded_and_answered_at_the_end() {
    let mut wire = careful();
    wire.passes(Client, call(0, "slow"));
    let refused = (1..=100).filter(|&id| !wire.say(Client, call(id, "read")).1.is_empty()).count();
    assert!((1..99).contains(&refused), "{refused}");
    wire.0.close("it died");
    assert_eq!(wire.heard(Client).len(), 101 - refused);
    assert!(wire.findings().pop().unwrap().ends_with("Server owes Client Fine or Refused"));
}

#[test]
fn an_observer_passes_everything_and_judges_in_order() {
    let mut wire = Wire::new(BACKUP_FIRST, true);
    for id in 1..=4 {
        wire.passes(Client, call(id, if id == 1 { "backup" } else { "delete_file" }));
    }
    wire.passes(Client, cancel(2));
    [4, 2, 3, 1].into_iter().for_each(|id| wire.passes(Server, fine(id)));
    wire.passes(Client, json!(["junk"]));
    wire.0.end(Client);
    wire.0.close("done");
    let findings = wire.findings();
    assert!(findings.len() == 2 && findings[0].contains("(id 4) would be refused"), "{findings:?}");

    let mut log = Log::new(protocol(BACKUP_FIRST), 1_000);
    let found = [log.feed(&wire.0.output().trace), log.finish()].concat();
    assert_eq!(
        Vec::from_iter(found.iter().map(|found| (found.code, found.line))),
        [("violation", 7)]
    );
}

#[test]
fn an_observer_follows_any_interleaving_to_its_end() {
    for seed in 0..200 {
        let (mut rng, mut wire) = (fastrand::Rng::with_seed(seed), Wire::new(BACKUP_FIRST, true));
        let (mut unanswered, mut calls) = (Vec::new(), 0);
        while calls < 20 || !unanswered.is_empty() {
            rng.shuffle(&mut unanswered);
            if calls < 20 && rng.bool() {
                calls += 1;
                wire.passes(Client, call(calls, "read"));
                unanswered.push(calls);
            } else if let Some(id) = unanswered.pop() {
                let (cancels, answers) =
                    [(true, true), (true, false), (false, true)][rng.usize(..3)];
                cancels.then(|| wire.passes(Client, cancel(id)));
                answers.then(|| wire.passes(Server, fine(id)));
            }
        }
        let steps = wire.0.output().trace.iter().filter(|&&byte| byte == b'\n').count();
        assert_eq!((wire.findings(), steps), (vec![], 40), "seed {seed}");
    }
}

/// The policy is restated here from the server's side, with no help from the guard.
#[test]
fn no_interleaving_gets_a_delete_past_the_policy() {
    let mut deletions = 0;
    for seed in 0..300 {
        let (mut rng, mut wire) = (fastrand::Rng::with_seed(seed), careful());
        let (mut running, mut is_covered) = (HashMap::<u64, (Value, bool)>::new(), false);
        for _ in 0..100 {
            let (id, succeeds) = (rng.u64(..5), rng.bool());
            let (to_server, _) = match rng.u8(..8) {
                0..3 => {
                    wire.say(Client, call(id, ["backup", "delete_file", "read"][rng.usize(..3)]))
                }
                3 => wire.say(Client, request(id, "ping", json!({"name": "ping"}))),
                4 => wire.say(Client, cancel(id)),
                _ => {
                    let Some((tool, was_cancelled)) = running.remove(&id) else { continue };
                    if succeeds && !was_cancelled {
                        is_covered = tool == "backup" || (is_covered && tool != "delete_file");
                    }
                    wire.say(Server, result(id, json!({"isError": !succeeds})))
                }
            };
            for message in to_server {
                let (params, tool) = (&message["params"], message["params"]["name"].clone());
                if let Some(id) = message["id"].as_u64() {
                    assert!(tool != "delete_file" || is_covered, "seed {seed}");
                    deletions += usize::from(tool == "delete_file");
                    assert!(running.insert(id, (tool, false)).is_none(), "seed {seed}");
                } else if let Some(call) = running.get_mut(&params["requestId"].as_u64().unwrap()) {
                    call.1 = true;
                }
            }
        }
        let mut log = Log::new(protocol(BACKUP_FIRST), 1_000);
        assert!(log.feed(&wire.0.output().trace).is_empty(), "seed {seed}");
    }
    assert!(deletions > 100, "{deletions}");
}
