//! The start and the end of a session, bad messages, and work that is saved.

use serde_json::{Value, json};

use crate::editor::Editor;

#[test]
fn a_session_runs_from_initialize_to_shutdown() {
    let mut editor = Editor::launch(&[]);
    assert_eq!(editor.request("shutdown", Value::Null)["error"]["code"], -32002);
    let watching = json!({ "didChangeWatchedFiles": { "dynamicRegistration": true } });
    let answer = editor.request("initialize", json!({ "capabilities": { "workspace": watching } }));
    assert_eq!(answer["result"]["capabilities"]["positionEncoding"], "utf-16");
    editor.notify("initialized", json!({}));
    let asked = editor.receive(|message| message["method"] == "client/registerCapability");
    editor.send(&[json!({ "id": asked["id"], "result": null })]);
    assert_eq!(editor.request("shutdown", Value::Null).get("result"), Some(&Value::Null));
    assert_eq!(editor.request("textDocument/hover", json!({}))["error"]["code"], -32600);
    editor.notify("exit", Value::Null);
    assert_eq!((editor.leave(), editor.backlog.len()), (Some(0), 0));

    assert_eq!(Editor::start(&[]).leave(), Some(1));
}

#[test]
fn a_bad_message_does_not_end_the_session() {
    let mut editor = Editor::start(&[]);
    for body in ["{nope", "[1,2]"] {
        editor.write(&format!("content-length: 5\r\nContent-Type: text/json\r\n\r\n{body}"));
        assert_eq!(editor.receive(|_| true)["method"], "window/showMessage");
    }
    assert_eq!(editor.request("textDocument/rename", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.request("textDocument/hover", json!([1]))["error"]["code"], -32602);
    editor.notify("textDocument/didOpen", json!(7));
    assert_eq!(editor.receive(|_| true)["method"], "window/showMessage");
    assert!(editor.ask("documentSymbol", "closed.proto", json!({})).is_null());
    assert_eq!(editor.open("a.proto", "A → A: Hi").len(), 1);
}

#[test]
fn after_a_lost_edit_nothing_is_formatted_from_the_old_text() {
    let mut editor = Editor::start(&[]);
    editor.open("a.proto", "A→B:Hi");
    let half_a_character = editor.change("a.proto", json!([{ "text": "HALF" }])).to_string();
    let body = half_a_character.replace("HALF", r"\ud835");
    editor.write(&format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    assert_eq!(editor.receive(|_| true)["method"], "window/showMessage");
    assert!(editor.ask("formatting", "a.proto", json!({})).is_null());
    editor.open("a.proto", "A→B:Hi");
    assert!(editor.ask("formatting", "a.proto", json!({})).is_array());
}

#[test]
fn edits_and_cancelled_requests_that_pile_up_cost_no_check_each() {
    let mut editor = Editor::start(&[]);
    editor.open("a.proto", "");
    let document = json!({ "textDocument": { "uri": editor.uri("a.proto") } });
    let ask = |id| json!({ "id": id, "method": "textDocument/documentSymbol", "params": document });
    // The first question keeps the server busy while the rest arrives.
    let long = "A → B: Ask. B → A: Tell.\n".repeat(5_000);
    let mut burst = vec![editor.change("a.proto", json!([{ "text": long }])), ask(0)];
    let start = json!({ "line": 0, "character": 0 });
    for id in 1_000..1_020 {
        let space = json!([{ "range": { "start": start, "end": start }, "text": " " }]);
        let cancel = json!({ "method": "$/cancelRequest", "params": { "id": id } });
        burst.extend([editor.change("a.proto", space), ask(id), cancel]);
    }
    editor.send(&burst);
    assert_eq!(editor.receive(|message| message["id"] == 1_019)["error"]["code"], -32800);
    let last = &burst[burst.len() - 3]["params"]["textDocument"]["version"];
    editor.receive(|message| message["params"]["version"] == *last);
    let earlier = editor.backlog.iter().filter(|message| message.get("method").is_some());
    assert!(earlier.count() <= 1, "{:?}", editor.backlog);
}
