//! The symbols of a file: its declarations, and the roles, loops, fields and entries in them.

use std::collections::HashSet;

use mpst::source::Span;
use mpst::syntax::ast::{Item, ItemKind, Name, StepKind};
use serde_json::{Value, json};

use super::view::View;

/// The Language Server Protocol's nearest `SymbolKind` to each thing.
#[derive(Clone, Copy)]
enum Kind {
    Binding = 3,
    Field = 8,
    Protocol = 11,
    Loop = 12,
    Capability = 14,
    Role = 19,
    Record = 23,
    Type = 26,
}

struct Symbol<'a> {
    name: &'a Name,
    kind: Kind,
    span: Span,
}

/// A tree if the editor takes one, and otherwise a list.
pub fn symbols(view: &View, is_nested: bool) -> Value {
    // Each instance of a Scribble protocol with parameters is an item, at one place.
    let mut seen = HashSet::new();
    let own = view.items().filter(|item| view.is_in_root(item.span) && seen.insert(item.span));
    let show = |&Symbol { name, kind, span }: &Symbol| match is_nested {
        true => json!({
            "name": name.text.as_str(),
            "kind": kind as u8,
            "range": view.range(span),
            "selectionRange": view.range(if span.contains(name.span) { name.span } else { span }),
        }),
        false => {
            json!({ "name": name.text.as_str(), "kind": kind as u8, "location": view.location(span) })
        }
    };
    let mut found = Vec::new();
    for (symbol, parts) in own.filter_map(outline) {
        let (mut parent, children) = (show(&symbol), parts.iter().map(show));
        if is_nested {
            parent["children"] = children.collect();
            found.push(parent);
        } else {
            found.push(parent);
            found.extend(children.map(|mut child| {
                child["containerName"] = symbol.name.text.as_str().into();
                child
            }));
        }
    }
    found.into()
}

fn outline(item: &Item) -> Option<(Symbol<'_>, Vec<Symbol<'_>>)> {
    fn part(name: &Name, kind: Kind) -> Symbol<'_> {
        Symbol { name, kind, span: name.span }
    }
    let (name, kind, parts) = match &item.kind {
        ItemKind::Import(_) => return None,
        ItemKind::Record(name, fields) => {
            let names = fields.iter().filter_map(|field| field.name.as_ref());
            (name, Kind::Record, names.map(|name| part(name, Kind::Field)).collect())
        }
        ItemKind::Alias(name, _) => (name, Kind::Type, Vec::new()),
        ItemKind::Capability(name, _) => (name, Kind::Capability, Vec::new()),
        ItemKind::Protocol(protocol) => {
            let loops = protocol.body.walk().filter_map(|step| match &step.kind {
                StepKind::Loop(name) => Some(part(name, Kind::Loop)),
                _ => None,
            });
            let parts = protocol.role_names().map(|role| part(role, Kind::Role)).chain(loops);
            (&protocol.name, Kind::Protocol, parts.collect())
        }
        ItemKind::Definition(definition) => (&definition.name, Kind::Type, Vec::new()),
        ItemKind::System(system) => {
            let entries = system.entries.iter().map(|entry| {
                let kind = if entry.is_role { Kind::Role } else { Kind::Type };
                Symbol { name: &entry.name, kind, span: entry.span }
            });
            (&system.name, Kind::Protocol, entries.collect())
        }
        ItemKind::JsonRpc(binding) => (&binding.protocol, Kind::Binding, Vec::new()),
    };
    Some((Symbol { name, kind, span: item.span }, parts))
}
