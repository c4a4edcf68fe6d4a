//! Hover, definitions and symbols.

use serde_json::{Value, json};

use crate::editor::Editor;
use crate::{at, position};

const COMMON: &str = "/// A job.\nmessage Task { id: u64 }\naux protocol Bye(P, Q) { P → Q: Done }";
const MAIN: &str = r#"import "common.proto"
type Batch = Vec<Option<Task>>
capability Own { Work }
protocol Main(Lead holds Own, Helper) {
  Lead → Helper: Task transfers Own.
  𝜇X. Helper → Lead: {
    Work(all: Batch): X,
    Rest: μX. Lead → Helper: { Nap: X, Wake }
  }.
  do Bye(Lead, Helper)
}"#;
const SYSTEM: &str = "Ping = !Hi.Pong\nPong = ?Ho.End
system Pair {
  role Left = μL. Right ⊕{ More: L, Last: Tail }
  role Right = μL. Left &{ More: L, Last: End }
  Tail = End
}";
const SCRIBBLE: &str = "global protocol P(role Ann, role Bob) {
  rec X { choice at Ann { More() from Ann to Bob; continue X; } or { do Q(Ann, Bob); } }
}
aux global protocol Q(role C, role D) { Bye() from C to D; }";

fn opened() -> Editor {
    let mut editor = Editor::start(&[("common.proto", COMMON)]);
    for (name, text) in [("main.proto", MAIN), ("system.proto", SYSTEM), ("p.scr", SCRIBBLE)] {
        assert!(editor.open(name, text).is_empty());
    }
    editor
}

fn hover(editor: &mut Editor, name: &str, position: Value) -> Value {
    editor.ask("hover", name, json!({ "position": position }))["contents"]["value"].take()
}

#[test]
fn hover_gives_a_roles_local_type_and_a_declarations_text() {
    let mut editor = opened();
    let text = "/* 𝜇 */ A → B: Ask. B → A: Tell";
    editor.open("a.proto", text);
    assert_eq!(
        hover(&mut editor, "a.proto", at(text, "|B →")),
        "```mpst\nrole B = A?Ask.A!Tell.End\n```"
    );
    assert_eq!(hover(&mut editor, "a.proto", at(text, "T|ell")), Value::Null);
    assert_eq!(
        hover(&mut editor, "main.proto", at(MAIN, ": T|ask")),
        "A job.\n\n```mpst\nmessage Task { id: u64 }\n```"
    );
    for (name, text, pattern, wanted) in [
        ("system.proto", SYSTEM, "L. |Right", "role Right = μX.Left &{"),
        ("p.scr", SCRIBBLE, "to B|ob", "role Bob = μX.Ann &{"),
    ] {
        let shown = hover(&mut editor, name, at(text, pattern));
        assert!(shown.as_str().unwrap().contains(wanted), "{shown}");
    }
}

#[test]
fn hover_says_why_a_role_has_no_type() {
    let mut editor = Editor::start(&[]);
    let text = "protocol P { A → B: { Yes: B → C: Go, No } }\naux protocol Q { D → E: Hi }";
    editor.open("a.proto", text);
    assert_eq!(
        hover(&mut editor, "a.proto", at(text, "|C")),
        "`C` has no local type until `P` passes its checks."
    );
    assert!(hover(&mut editor, "a.proto", at(text, "|D")).as_str().unwrap().contains("`aux`"));
}

#[test]
fn each_kind_of_name_leads_to_its_definition() {
    let mut editor = opened();
    let (main, common) = (("main.proto", MAIN), ("common.proto", COMMON));
    let (system, scribble) = (("system.proto", SYSTEM), ("p.scr", SCRIBBLE));
    for (file, mention, home, definition) in [
        (main, "\"com|mon", common, "|/// A job"),
        (main, "<|Task", common, "|Task"),
        (main, ": Task|", common, "|Task"),
        (main, "do |Bye", common, "|Bye"),
        (main, "all: |Batch", main, "type |Batch"),
        (main, "holds |Own", main, "capability |Own"),
        (main, "transfers |Own", main, "capability |Own"),
        (main, "Lead, |Helper)", main, "Own, |Helper"),
        (main, "): |X", main, "𝜇|X"),
        (main, "Nap: |X", main, "μ|X"),
        (system, "Hi.|Pong", system, "\n|Pong"),
        (system, "L. |Left", system, "role |Left"),
        (system, ": |Tail", system, "|Tail ="),
        (system, "|L, Last: End", system, "μ|L. Left"),
        (scribble, "to |Bob", scribble, "role |Bob"),
        (scribble, "continue |X", scribble, "rec |X"),
        (scribble, "do |Q", scribble, "protocol |Q"),
    ] {
        let found = editor.ask("definition", file.0, json!({ "position": at(file.1, mention) }));
        let expected = (&json!(editor.uri(home.0)), &at(home.1, definition));
        assert_eq!((&found["uri"], &found["range"]["start"]), expected, "{mention}");
    }
}

#[test]
fn symbols_are_a_tree_or_a_list_and_outlive_an_error() {
    let text = format!("{MAIN}\nprotocol Broken {{ A → }}");
    let names = |symbols: &Value| {
        Vec::from_iter(symbols.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()))
            .join(" ")
    };
    let mut editor = opened();
    editor.open("main.proto", &text);
    let tree = editor.ask("documentSymbol", "main.proto", json!({}));
    assert_eq!(names(&tree), "Batch Own Main Broken");
    assert_eq!(names(&tree[2]["children"]), "Lead Helper X X");
    assert_eq!(tree[2]["selectionRange"]["start"], at(MAIN, "|Main"));

    let mut editor = Editor::launch(&[]);
    editor.request("initialize", json!({ "capabilities": {} }));
    editor.open("system.proto", SYSTEM);
    let list = editor.ask("documentSymbol", "system.proto", json!({}));
    assert_eq!(names(&list), "Ping Pong Pair Left Right Tail");
    assert_eq!(list[3]["containerName"], "Pair");
}

#[test]
fn every_question_is_answered_at_every_keystroke() {
    let mut editor = opened();
    for (name, text) in [("main.proto", MAIN), ("system.proto", SYSTEM), ("p.scr", SCRIBBLE)] {
        for (cut, _) in text.char_indices() {
            let change = editor.change(name, json!([{ "text": text[..cut] }]));
            editor.send(&[change]);
            let (start, end) = (position(text, cut), json!({ "line": 999, "character": 999 }));
            let params = json!({ "position": start, "range": { "start": start, "end": end } });
            for method in ["hover", "definition", "codeAction", "formatting"] {
                editor.ask(method, name, params.clone());
            }
            assert!(editor.ask("documentSymbol", name, params).is_array());
            editor.backlog.clear();
        }
    }
}
