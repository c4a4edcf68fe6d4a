//! Diagnostics, and their repairs as quick fixes.

use std::collections::BTreeMap;

use mpst::diagnostic::{Diagnostic, Edit, list};
use mpst::report::advice;
use mpst::source::Span;
use serde_json::{Value, json};

use super::lines::Range;
use super::view::View;

/// What to show in the open file. Protocol Buffers shares `.proto`, and its files get nothing.
pub fn all(view: &View) -> Vec<Value> {
    let found = view.analysis.diagnostics().iter();
    let is_protobuf = |found: &Diagnostic| found.code == "protobuf" && view.is_in_root(found.span);
    found.filter(|found| !is_protobuf(found)).map(|found| show(view, found)).collect()
}

/// The repairs of the diagnostics that point at any line of `asked`.
pub fn fixes(view: &View, asked: Range) -> Value {
    let is_asked = |span: Span| {
        let Range { start, end } = view.range(span);
        view.is_in_root(span) && start.line <= asked.end.line && asked.start.line <= end.line
    };
    let found = view.analysis.diagnostics().iter().filter(|found| {
        let mut places = found.labels.iter().map(|&(span, _)| span);
        !found.fix.is_empty() && (is_asked(place(view, found)) || places.any(is_asked))
    });
    // One repair can answer several diagnostics.
    let mut repairs = BTreeMap::<&[Edit], Vec<_>>::new();
    found.for_each(|found| repairs.entry(&found.fix).or_default().push(show(view, found)));
    let action = |(edits, diagnostics): (&[Edit], Vec<Value>)| {
        let mut changes = BTreeMap::<_, Vec<_>>::new();
        for Edit { span, text } in edits {
            changes.entry(view.uri_of(*span)).or_default().push(view.edit(*span, text));
        }
        json!({
            "title": title(edits),
            "kind": "quickfix",
            "diagnostics": diagnostics,
            "isPreferred": true,
            "edit": { "changes": Value::from_iter(changes) },
        })
    };
    repairs.into_iter().map(action).collect()
}

fn title(edits: &[Edit]) -> String {
    let lines = edits.iter().flat_map(|edit| edit.text.lines());
    let steps = lines.map(|line| line.trim_matches([' ', '\t', '.', ',', ':', ';']));
    let steps = steps.filter(|step| step.contains(char::is_alphanumeric));
    let verb =
        if edits.iter().all(|edit| edit.span.start == edit.span.end) { "Add" } else { "Write" };
    format!("{verb} {}", list(steps.map(|step| format!("`{step}`")), "and"))
}

fn show(view: &View, found: &Diagnostic) -> Value {
    let mut message = format!("{}\n{}", found.message, advice(&found.run, found.help.as_deref()));
    let mut related: Vec<_> = found.labels.iter().map(|(span, text)| (*span, text)).collect();
    if !view.is_in_root(found.span) {
        let file = view.analysis.sources().file(found.span).path().file_name().unwrap_or_default();
        message = format!("in {}: {message}", file.display());
        if related.iter().all(|&(span, _)| span != found.span) {
            related.insert(0, (found.span, &found.message));
        }
    }
    let remark = |(span, text)| json!({ "location": view.location(span), "message": text });
    json!({
        "range": view.range(place(view, found)),
        "severity": if found.is_error() { 1 } else { 2 },
        "code": found.code,
        "source": "mpst",
        "message": message.trim_end(),
        "relatedInformation": Value::from_iter(related.into_iter().map(remark)),
    })
}

/// Where to show it in the open file. One that lies wholly in another file goes on the import.
fn place(view: &View, found: &Diagnostic) -> Span {
    let labels = found.labels.iter().map(|&(span, _)| span);
    let importer = |&span: &Span| view.analysis.sources().file(span).imported_at().first().copied();
    let imports = std::iter::successors(importer(&found.span), importer);
    let mut places = [found.span].into_iter().chain(labels).chain(imports);
    places.find(|&span| view.is_in_root(span)).unwrap_or_default()
}
