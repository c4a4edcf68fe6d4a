//! The typed client, against a scripted server and against the official ones.

use std::process::Command;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use mpst::runtime::generated::Spec;
use mpst::runtime::mcp::Connection;
use mpst::runtime::{Cause, Frame, Incoming, RoleError, Transport, Waiting};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex, split};

use crate::command::{folder, mpst};
use crate::guard::{fine, request, result};
use crate::official::{NODE_SERVER, PYTHON_SERVER};
use crate::protocols::mcp_handshake::client::{
    ChooseCallToolOrCloseOrListTools as Ready, DoneOrFailedOrToolFailed as Called, Endpoint,
    FailedOrTools, FailedOrWelcome, Start,
};
use crate::protocols::mcp_stateless::client as stateless;
use crate::scratch::Scratch;

const LONG: &str = "trigger-long-running-operation";

/// The server's end of a connection.
struct Script(BufReader<DuplexStream>);

impl Script {
    fn new() -> (Connection, Self) {
        let (near, far) = duplex(1 << 16);
        let (input, output) = split(near);
        (Connection::over(input, output), Self(BufReader::new(far)))
    }

    /// `null` once the client has closed.
    async fn hear(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        if line.is_empty() { Value::Null } else { serde_json::from_str(&line).unwrap() }
    }

    async fn say(&mut self, line: impl ToString) {
        self.0.write_all((line.to_string() + "\n").as_bytes()).await.unwrap();
    }

    async fn welcome(&mut self) {
        let id = self.hear().await["id"].take();
        self.say(result(id, json!({"protocolVersion": "1", "capabilities": {}, "serverInfo": {}})))
            .await;
        assert_eq!(
            self.hear().await,
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
        );
    }
}

async fn shake_hands(s: Start<'_>) -> Result<Ready<'_>, RoleError> {
    let (capabilities, me) = (json!({"sampling": {}}), json!({"name": "test", "version": "1"}));
    match s.send_initialize("2025-11-25".into(), capabilities, me).await?.recv().await? {
        FailedOrWelcome::Welcome(_, s) => Ok(s.send_initialized().await?),
        FailedOrWelcome::Failed(fault, _) => Err(fault.message.into()),
    }
}

/// The label of the reply, and what it says.
async fn call<'s>(
    s: Ready<'s>,
    tool: &str,
    arguments: Value,
) -> Result<(String, Ready<'s>), RoleError> {
    Ok(match s.send_call_tool(tool.into(), Some(arguments)).await?.recv().await? {
        Called::Done(result, s) => (format!("Done {result}"), s),
        Called::ToolFailed(result, s) => (format!("ToolFailed {result}"), s),
        Called::Failed(fault, s) => (format!("Failed {}", fault.code), s),
    })
}

fn spawn([program, script]: [&str; 2]) -> Connection {
    let mut command = Command::new(program);
    command.arg(script);
    Connection::spawn(command).unwrap()
}

#[tokio::test(start_paused = true)]
async fn the_server_is_served_while_the_role_is_busy() {
    let ((connection, mut server), (notes, noted)) = (Script::new(), mpsc::channel());
    let connection = connection
        .on_notification(move |method, params| notes.send((method.to_owned(), params)).unwrap())
        .on_request(async |method, _| Ok(json!(method)));
    let ambient = connection.ambient();
    let client = Endpoint::connect(connection).await.unwrap().run(async |s| {
        let s = shake_hands(s).await?;
        tokio::time::sleep(Duration::from_secs(3_600)).await;
        assert_eq!(ambient.request("tools/call", json!({})).await.unwrap_err().code, -32600);
        Ok((ambient.request("resources/list", Value::Null).await?, s.send_close().await?))
    });
    let (listed, ()) = tokio::join!(client, async {
        server.welcome().await;
        server.say("Listening!").await;
        server
            .say(json!({"jsonrpc": "2.0", "method": "notifications/message", "params": [1]}))
            .await;
        server.say(request("p", "ping", json!({}))).await;
        assert_eq!(server.hear().await, fine("p"));
        server.say(request(1, "roots/list", json!({}))).await;
        assert_eq!(server.hear().await, result(1, json!("roots/list")));
        server.say(request(2, "unheard/of", json!({}))).await;
        assert_eq!(server.hear().await["error"]["code"], -32601);
        assert_eq!(
            server.hear().await,
            json!({"jsonrpc": "2.0", "id": 2, "method": "resources/list"})
        );
        server.say(result(2, json!("none"))).await;
        assert_eq!(server.hear().await, Value::Null);
    });
    assert_eq!(listed.unwrap(), "none");
    assert_eq!(Vec::from_iter(noted.try_iter()), [("notifications/message".into(), json!([1]))]);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_cancels_the_request_and_its_late_reply_is_dropped() {
    let (connection, mut server) = Script::new();
    let connection = connection.timeout(Duration::from_secs(5)).max_line(500);
    let client = Endpoint::connect(connection).await.unwrap().run(async |s| {
        let (slow, s) = call(shake_hands(s).await?, "slow", json!({})).await?;
        let (vast, s) = call(s, "vast", json!({})).await?;
        let (quick, s) = call(s, "quick", json!({})).await?;
        Ok(([slow, vast, quick], s.send_close().await?))
    });
    let (replies, ()) = tokio::join!(client, async {
        server.welcome().await;
        let slow = server.hear().await["id"].take();
        assert_eq!(server.hear().await["params"]["requestId"], slow);
        let vast = server.hear().await["id"].take();
        server.say(result(slow, json!("late"))).await;
        server.say(result(vast, json!("x".repeat(999)))).await;
        let quick = server.hear().await["id"].take();
        server.say(result(quick, json!("quick"))).await;
    });
    assert_eq!(replies.unwrap(), ["Failed -32001", "Failed -32603", "Done \"quick\""]);
}

#[tokio::test(start_paused = true)]
async fn giving_up_on_the_session_cancels_the_request() {
    let (connection, mut server) = Script::new();
    let client = Endpoint::connect(connection).await.unwrap().run::<()>(async |s| {
        let s = shake_hands(s).await?.send_call_tool("slow".into(), None).await?;
        Err(s.abort("bored"))
    });
    let (outcome, ()) = tokio::join!(client, async {
        server.welcome().await;
        assert_eq!(server.hear().await["params"], json!({"name": "slow"}));
        assert_eq!(server.hear().await["method"], "notifications/cancelled");
        assert_eq!(server.hear().await, Value::Null);
    });
    assert_eq!(outcome.unwrap_err().failure().cause, Cause::Aborted);
}

#[tokio::test]
async fn a_server_that_exits_is_named_with_its_status() {
    let mut command = Command::new("python3");
    command.args(["-c", "input(); exit(7)"]);
    let client = Endpoint::connect(Connection::spawn(command).unwrap()).await.unwrap();
    let error = client.run(async |s| Ok(((), shake_hands(s).await?.send_close().await?))).await;
    let message = error.unwrap_err().to_string();
    assert!(message.contains("Server is disconnected: it has exited"), "{message}");
}

/// Drives the transport itself, since this protocol has no generated module.
#[tokio::test]
async fn labels_fill_in_their_tests_and_cannot_pose_as_others() {
    static CONTRACT: LazyLock<String> = LazyLock::new(|| {
        let text = r#"protocol P(C, S) {
              C → S: { Any(Json), Delete(Json) }.
              S → C: { Sure(Json): C → S: { Ok, No }. S → C: { Ok, No }, No }
            }
            jsonrpc P {
              Any = request "run"; Delete = request "run" where name = "rm"
              Sure = request "sure"; Ok = result; No = error
            }"#;
        let files = folder(&[("p.proto", text)]);
        assert_eq!(mpst(&files, &["generate", "p.proto", "--out", "out"], "").status, 0);
        std::fs::read_to_string(files.path().join("out/p/contract.json")).unwrap()
    });
    static SPEC: Spec = Spec::new(|| &CONTRACT);
    let (me, peers) = (SPEC.role(0), [SPEC.role(1)]);
    let frame = |label: &'static str, payload: Option<Value>| Frame {
        label: label.into(),
        payload: payload.map(|payload| to_raw_value(&payload).unwrap()),
    };
    assert!(Script::new().0.open(peers[0]).await.is_err());
    let (mut connection, mut server) = Script::new();
    connection.open(me).await.unwrap();
    for (label, name) in [("Any", "rm"), ("Delete", "ls")] {
        assert!(
            connection.send(peers[0], frame(label, Some(json!({"name": name})))).await.is_err()
        );
    }
    connection.send(peers[0], frame("Delete", Some(json!({"path": "a"})))).await.unwrap();
    assert_eq!(server.hear().await, request(1, "run", json!({"name": "rm", "path": "a"})));
    server.say(request("q", "sure", json!({}))).await;
    let moves = me.contract().moves(me.contract().moves(0)[0].target);
    let asked = connection.recv(Waiting::new(&peers, moves)).await.unwrap();
    assert!(matches!(asked, Incoming::Frame(_, frame) if frame.label == "Sure"));
    connection.send(peers[0], frame("Ok", None)).await.unwrap();
    assert_eq!(server.hear().await, fine("q"));
}

#[test]
fn a_call_before_the_handshake_does_not_compile() {
    let scratch = Scratch::new("early-call", &["runtime"]);
    let out = scratch.folder.join("src/protocols");
    let args = ["generate", "protocols/mcp-handshake.proto", "--out", out.to_str().unwrap()];
    assert_eq!(mpst(".", &args, "").status, 0);
    for (state, compiles) in [("ChooseCallToolOrCloseOrListTools", true), ("Start", false)] {
        let code = format!(
            "pub mod protocols;
            pub async fn call(s: protocols::mcp_handshake::client::{state}<'_>) {{
                _ = s.send_call_tool(String::new(), None).await;
            }}"
        );
        scratch.write("src/lib.rs", &code);
        let output = scratch.try_cargo(&["check"]);
        let stderr = String::from_utf8_lossy(&output.stderr);
        let is_refused = stderr.contains("no method named `send_call_tool`");
        assert_eq!((output.status.success(), is_refused), (compiles, !compiles), "{stderr}");
    }
}

#[test]
fn the_example_is_up_to_date() {
    let files = ["protocols/mcp-handshake.proto", "protocols/mcp-stateless.proto"];
    let options = ["--role", "Client", "--out", "examples/mcp/protocols", "--check"];
    let ran = mpst(".", &[&["generate"], &files[..], &options].concat(), "");
    assert_eq!(ran.status, 0, "{ran:?}");
}

#[tokio::test]
#[ignore = "needs the MCP software that tests/agents/install fetches"]
async fn it_uses_the_tools_of_both_official_servers() {
    for server in [NODE_SERVER, PYTHON_SERVER] {
        let (notes, noted) = mpsc::channel();
        let guess = json!({"role": "assistant", "model": "none", "content": {"type": "text", "text": "a guess"}});
        let connection = spawn(server)
            .progress()
            .on_notification(move |_, mut params| {
                _ = notes.send(params.get_mut("progress").map(Value::take))
            })
            .on_request(move |_, _| std::future::ready(Ok(guess.clone())));
        let client = Endpoint::connect(connection).await.unwrap().run(async |s| {
            let listed = shake_hands(s).await?.send_list_tools(None).await?.recv().await?;
            let FailedOrTools::Tools(listed, mut s) = listed else { panic!("no tools") };
            assert!(listed.tools.iter().any(|tool| tool.name == "get-sum"));
            for (tool, arguments, label, words) in [
                ("get-sum", json!({"a": 2, "b": 3}), "Done", "is 5"),
                ("get-sum", json!({"a": "two"}), "ToolFailed", "isError"),
                (LONG, json!({"duration": 0.3, "steps": 3}), "Done", "completed"),
                ("trigger-sampling-request", json!({"prompt": "?"}), "Done", "a guess"),
            ] {
                let reply;
                (reply, s) = call(s, tool, arguments).await?;
                assert!(reply.starts_with(label) && reply.contains(words), "{reply}");
            }
            Ok(((), s.send_close().await?))
        });
        client.await.unwrap();
        let steps = Vec::from_iter(noted.try_iter().flatten().filter_map(|step| step.as_f64()));
        assert_eq!(steps, [1.0, 2.0, 3.0]);
    }
}

#[tokio::test]
#[ignore = "needs the MCP software that tests/agents/install fetches"]
async fn it_speaks_the_stateless_revision() {
    use stateless::DoneOrFailedOrOther::{Done, InputRequired};

    let connection = spawn(PYTHON_SERVER).stateless(json!({"sampling": {}}));
    let client = stateless::Endpoint::connect(connection).await.unwrap().run(async |s| {
        let found = s.send_discover().await?.recv().await?;
        let stateless::DiscoveredOrFailed::Discovered(found, s) = found else { panic!("no server") };
        assert_eq!(found.supported_versions, ["2026-07-28"]);
        let listed = s.send_list_tools(None).await?.recv().await?;
        let stateless::FailedOrTools::Tools(listed, s) = listed else { panic!("no tools") };
        let (tool, arguments) = (&listed.tools[3].name, Some(json!({"prompt": "?"})));
        let asked = s.send_call_tool(tool.clone(), arguments.clone(), None, None).await?;
        let InputRequired(asked, s) = asked.recv().await? else { panic!("nothing is asked") };
        let guess = json!({"role": "assistant", "model": "none", "content": {"type": "text", "text": "a guess"}});
        let answers = Some(json!({"ask": guess}));
        let retried = s.send_call_tool(tool.clone(), arguments, answers, asked.request_state).await?;
        let Done(result, s) = retried.recv().await? else { panic!("it is not done") };
        Ok((result, s.send_close().await?))
    });
    assert_eq!(client.await.unwrap()["content"][0]["text"], "resumed: a guess");
}
