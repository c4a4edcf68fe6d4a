//! Diagnostics, quick fixes and formatting.

use serde_json::json;

use crate::command::mpst;
use crate::editor::Editor;
use crate::{apply, at, codes, position};

const UNTOLD: &str = "/* 𝜇→ */ A → B: { Yes: B → C: Go, No }";
const PROTOBUF: &str = "syntax = \"proto3\";\nmessage Task { string goal = 1; }\n";

#[test]
fn a_finding_comes_with_its_run_and_goes_once_it_is_repaired() {
    let mut editor = Editor::start(&[]);
    let found = editor.open("my café.proto", UNTOLD);
    assert_eq!((codes(&found), &found[0]["severity"]), (vec!["deadlock"], &json!(1)));
    let message = found[0]["message"].as_str().unwrap();
    assert!(message.starts_with("deadlock: C can wait forever for Go\n"), "{message}");
    assert!(message.contains("1. A → B: No") && message.contains("help:"), "{message}");
    assert!(editor.edit("my café.proto", json!([{ "text": "A → B: Hi" }])).is_empty());
}

#[test]
fn positions_count_utf16_units_on_every_kind_of_line() {
    let mut editor = Editor::start(&[]);
    for line_break in ["\n", "\r\n", "\r"] {
        let text = format!("/* 😀{line_break}*/ 𝜇X. A → B: {{ Gö: X, No: Y }}");
        let found = editor.open("a.proto", &text);
        assert_eq!(found.len(), 1);
        let [start, end] = [28, 29].map(|character| json!({ "line": 1, "character": character }));
        assert_eq!(
            (&start, &found[0]["range"]),
            (&at(&text, "|Y"), &json!({ "start": start, "end": end }))
        );
    }
}

#[test]
fn random_edits_leave_the_server_with_the_editors_text() {
    const PIECES: [&str; 8] = ["a", " ", "→", "𝜇", "é", "\n", "\r\n", "\rb"];
    let (mut editor, mut rng) = (Editor::start(&[]), fastrand::Rng::with_seed(1));
    let text = |pieces: &[&str]| format!("message M {{ /* {} */ }}", pieces.concat());
    let mut pieces = Vec::new();
    editor.open("a.proto", &text(&pieces));
    for _ in 0..150 {
        let (old, start) = (text(&pieces), rng.usize(..=pieces.len()));
        let end = rng.usize(start..=pieces.len().min(start + 4));
        let [from, to] =
            [start, end].map(|piece| position(&old, 15 + pieces[..piece].concat().len()));
        let new: Vec<_> = (0..rng.u8(..10)).map(|_| PIECES[rng.usize(..8)]).collect();
        let change = json!([{ "range": { "start": from, "end": to }, "text": new.concat() }]);
        pieces.splice(start..end, new);
        editor.edit("a.proto", change);
        let hover = editor.ask("hover", "a.proto", json!({ "position": position(&old, 8) }));
        assert_eq!(hover["contents"]["value"], format!("```mpst\n{}\n```", text(&pieces)));
    }
}

#[test]
fn a_quick_fix_makes_the_edit_that_the_command_makes() {
    let scribble = "global protocol P(role A, role B, role C) {\r\n  choice at A {\r\n    \
        Yes() from A to B;\r\n    Go() from B to C;\r\n  } or {\r\n    No() from A to B;\r\n  }\r\n}\r\n";
    for (name, text) in [("a.proto", UNTOLD), ("a.scr", scribble)] {
        let mut editor = Editor::start(&[(name, text)]);
        let found = editor.open(name, text);
        let actions = editor.ask("codeAction", name, json!({ "range": found[0]["range"] }));
        assert_eq!(actions.as_array().unwrap().len(), 1, "{found:?}");
        assert!(actions[0]["title"].as_str().unwrap().starts_with("Add `"), "{actions}");
        let repaired = apply(text, &actions[0]["edit"]["changes"][editor.uri(name)]);
        let fixed = mpst(&editor.files, &["check", "--fix", name], "");
        assert_eq!(fixed.status, 0, "{}", fixed.stderr);
        assert_eq!(repaired, std::fs::read_to_string(editor.files.path().join(name)).unwrap());

        let refactor = json!({ "range": found[0]["range"], "context": { "only": ["refactor"] } });
        assert!(editor.ask("codeAction", name, refactor).is_null());
    }
}

#[test]
fn an_unsaved_import_counts_until_it_is_closed() {
    let mut editor = Editor::start(&[("lib/types.proto", "message Task { id: u8 }")]);
    assert!(editor.open("a.proto", "import \"types.proto\"\nA → B: Do(Task)").is_empty());
    editor.open("lib/types.proto", "message Job { id: u8 }");
    assert_eq!(codes(&editor.diagnostics("a.proto")), ["unknown-type"]);
    let uri = editor.uri("lib/types.proto");
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri } }));
    assert!(editor.diagnostics("lib/types.proto").is_empty());
    assert!(editor.diagnostics("a.proto").is_empty());
}

#[test]
fn a_missing_import_is_found_once_it_is_opened_or_written() {
    let mut editor = Editor::start(&[]);
    let text = "import \"b.proto\"\nimport \"c.proto\"\nA → B: Hi";
    assert_eq!(codes(&editor.open("a.proto", text)), ["import", "import"]);
    editor.open("b.proto", "");
    assert_eq!(codes(&editor.diagnostics("a.proto")), ["import"]);
    std::fs::write(editor.files.path().join("c.proto"), "").unwrap();
    let changes = json!({ "changes": [{ "uri": editor.uri("c.proto"), "type": 1 }] });
    editor.notify("workspace/didChangeWatchedFiles", changes);
    assert!(editor.diagnostics("a.proto").is_empty());
}

#[test]
fn saving_a_file_reads_its_imports_again() {
    let mut editor = Editor::start(&[("b.proto", "")]);
    assert_eq!(editor.open("a.proto", "import \"b.proto\"\nA → B: Do(Task)").len(), 1);
    std::fs::write(editor.files.path().join("b.proto"), "message Task {}").unwrap();
    editor.notify(
        "textDocument/didSave",
        json!({ "textDocument": { "uri": editor.uri("a.proto") } }),
    );
    assert!(editor.diagnostics("a.proto").is_empty());
}

#[test]
fn an_error_in_an_import_shows_on_the_line_that_brings_it_in() {
    let deep = "message M { a: Nothing }";
    let mut editor = Editor::start(&[
        ("b.proto", "import \"c.proto\""),
        ("c.proto", &format!("\u{feff}{deep}")),
    ]);
    let found = editor.open("a.proto", "// a\nimport \"b.proto\"\nA → B: Hi");
    assert_eq!(found[0]["range"]["start"]["line"], 1);
    assert!(found[0]["message"].as_str().unwrap().starts_with("in c.proto: "));
    let cause = &found[0]["relatedInformation"][0]["location"];
    assert_eq!(cause["uri"], editor.uri("c.proto"));
    assert_eq!(cause["range"]["start"], at(deep, "|Nothing"));
}

#[test]
fn so_does_an_error_in_a_scribble_module() {
    let mut editor = Editor::start(&[("B.scr", "module B; global protocol P(")]);
    let text = "module A;\nimport B;";
    assert_eq!(editor.open("A.scr", text)[0]["range"]["start"], at(text, "|B"));
    let found = editor.ask("definition", "A.scr", json!({ "position": at(text, "|B") }));
    assert_eq!(found["uri"], editor.uri("B.scr"));
}

#[test]
fn a_buffer_without_a_file_is_checked_and_protocol_buffers_are_left_alone() {
    let mut editor = Editor::start(&[]);
    assert_eq!(codes(&editor.open("untitled:Untitled-1", UNTOLD)), ["deadlock"]);
    assert!(editor.open("api.proto", PROTOBUF).is_empty());
}

#[test]
fn formatting_gives_what_the_command_gives() {
    let mut editor = Editor::start(&[]);
    let text = "protocol P{/* 𝜇 */A→B:{Yes,No}}";
    editor.open("a.proto", text);
    let formatted = apply(text, &editor.ask("formatting", "a.proto", json!({})));
    assert_ne!(formatted, text);
    assert_eq!(formatted, mpst(".", &["fmt", "-"], text).stdout);
    editor.open("a.proto", &formatted);
    assert_eq!(editor.ask("formatting", "a.proto", json!({})), json!([]));
}

#[test]
fn formatting_leaves_alone_what_it_cannot_read() {
    let mut editor = Editor::start(&[]);
    let deep = format!("{}A→B:Hi{}", "(".repeat(3_000), ")".repeat(3_000));
    let scribble = "global protocol P(role A,role B){Hi() from A to B;}";
    for (name, text) in
        [("a.proto", "A→B:{Yes,"), ("b.proto", PROTOBUF), ("c.proto", &deep), ("d.scr", scribble)]
    {
        editor.open(name, text);
        assert!(editor.ask("formatting", name, json!({})).is_null(), "{name}");
    }
}
