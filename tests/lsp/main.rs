//! `mpst lsp`
#![cfg(feature = "cli")]

#[path = "../support/command.rs"]
mod command;
mod diagnostics;
mod editor;
mod names;
mod neovim;
#[path = "../support/page.rs"]
mod page;
mod session;

use serde_json::{Value, json};

/// The position of a byte in `text`, worked out the slow way.
fn position(text: &str, offset: usize) -> Value {
    let before = text[..offset].replace("\r\n", "\n").replace('\r', "\n");
    let line = before.rsplit('\n').next().unwrap();
    json!({ "line": before.matches('\n').count(), "character": line.encode_utf16().count() })
}

/// The position of the `|` in `pattern`, which without it occurs once in `text`.
#[track_caller]
fn at(text: &str, pattern: &str) -> Value {
    let found: Vec<_> = text.match_indices(&pattern.replace('|', "")).map(|(at, _)| at).collect();
    assert_eq!(found.len(), 1, "{pattern}");
    position(text, found[0] + pattern.find('|').unwrap())
}

/// `text` after the server's `edits`.
fn apply(text: &str, edits: &Value) -> String {
    let offset = |wanted: &Value| {
        let mut offsets = (0..=text.len()).filter(|&offset| text.is_char_boundary(offset));
        offsets.rfind(|&offset| position(text, offset) == *wanted).unwrap()
    };
    let mut edited = text.to_owned();
    for edit in edits.as_array().unwrap().iter().rev() {
        let range = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
        edited.replace_range(range, edit["newText"].as_str().unwrap());
    }
    edited
}

fn codes(diagnostics: &[Value]) -> Vec<&str> {
    diagnostics.iter().map(|diagnostic| diagnostic["code"].as_str().unwrap()).collect()
}
