//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::finding::Remark;
use super::{Finding, Place};
use crate::explain;

const NOT_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A log with one run.
pub fn sarif(findings: &[Finding]) -> Value {
    let codes: BTreeSet<_> = findings.iter().map(|finding| finding.code).collect();
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "mpst",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(codes.into_iter().map(rule)),
            }},
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(findings.iter().map(result)),
        }],
    })
}

fn rule(code: &str) -> Value {
    let Some(page) = explain::page(code) else { return json!({"id": code}) };
    json!({
        "id": code,
        "shortDescription": {"text": page.summary()},
        "help": {"text": page.plain(), "markdown": page.markdown},
    })
}

fn result(finding: &Finding) -> Value {
    let related = |(id, remark): (usize, &Remark)| json!({"id": id, "physicalLocation": location(&remark.place), "message": message(&remark.text)});
    let mut result = json!({
        "ruleId": finding.code,
        "level": finding.severity,
        "message": message(&finding.text()),
        "locations": [{"physicalLocation": location(&finding.place)}],
        "relatedLocations": Value::from_iter(finding.labels.iter().enumerate().map(related)),
    });
    if let Some(first) = finding.fix.first() {
        let replacement = |edit: &Remark| json!({"deletedRegion": region(&edit.place), "insertedContent": {"text": edit.text}});
        let replacements = Value::from_iter(finding.fix.iter().map(replacement));
        result["fixes"] = json!([{"artifactChanges": [{"artifactLocation": artifact(&first.place), "replacements": replacements}]}]);
    }
    result
}

/// In a SARIF message, square brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn location(place: &Place) -> Value {
    json!({"artifactLocation": artifact(place), "region": region(place)})
}

fn artifact(place: &Place) -> Value {
    let path = place.file.replace(MAIN_SEPARATOR, "/");
    let path =
        utf8_percent_encode(path.strip_prefix("./").unwrap_or(&path), NOT_IN_PATH).to_string();
    match Path::new(&place.file).is_absolute() {
        true => json!({"uri": format!("file:///{}", path.trim_start_matches('/'))}),
        false => json!({"uri": path}),
    }
}

fn region(place: &Place) -> Value {
    json!({"startLine": place.line, "startColumn": place.column, "endLine": place.end_line, "endColumn": place.end_column})
}
