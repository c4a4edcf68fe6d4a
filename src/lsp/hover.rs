//! A role's local type, or a name's declaration.

use mpst::local::local_type;
use mpst::syntax::ast::{Form, Item, ItemKind};
use serde_json::{Value, json};

use super::lines::Position;
use super::names::{self, Reference, Target};
use super::view::View;

/// More than a pop-up has room for.
const MOST_BYTES: usize = 4_000;

pub fn hover(view: &View, position: Position) -> Option<Value> {
    let Reference { name, target, .. } = names::at(view, position)?;
    let text = match target {
        Target::Role(item) => role(view, item, &name.text)?,
        Target::Declaration(span) => {
            let docs = view.analysis.passed().first().and_then(|any| any.vocabulary.docs(span));
            let code = fenced(view.analysis.sources().text(span));
            docs.map_or(code.clone(), |docs| format!("{docs}\n\n{code}"))
        }
        Target::Loop => return None,
    };
    Some(
        json!({ "contents": { "kind": "markdown", "value": text }, "range": view.range(name.span) }),
    )
}

fn role(view: &View, item: &Item, name: &str) -> Option<String> {
    let owner = &names::declared(item)?.text;
    let protocol = view.analysis.passed().iter().find(|protocol| protocol.span == item.span);
    Some(match (protocol, &item.kind) {
        (Some(protocol), _) => fenced(&local_type(protocol, protocol.find_role(name)?)),
        (None, ItemKind::Protocol(protocol)) if protocol.form == Form::Aux => {
            format!("`{owner}` is `aux`, so `{name}` has a local type only as part of a caller.")
        }
        (None, _) => format!("`{name}` has no local type until `{owner}` passes its checks."),
    })
}

fn fenced(code: &str) -> String {
    let shown = &code[..code.floor_char_boundary(MOST_BYTES)];
    let rest = if shown.len() < code.len() { " …" } else { "" };
    let longest = shown.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}mpst\n{}{rest}\n{fence}", shown.trim_end())
}
