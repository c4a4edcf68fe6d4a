//! What `jsonrpc` blocks may say, and which label a message gets.

use mpst::Analysis;
use mpst::rpc::{Class, Side, Traffic};
use serde_json::json;
use serde_json::value::to_raw_value;

use crate::protocol;

fn codes(steps: &str, lines: &str) -> Vec<&'static str> {
    let text = format!("protocol P(C, S) {{ {steps} }}\njsonrpc P {{ {lines} }}");
    Analysis::of_text("test.proto", &text).diagnostics().iter().map(|found| found.code).collect()
}

#[test]
fn faults_in_a_block_are_named() {
    let ask = "C → S: A. S → C: { Ok, No }";
    let replies = "Ok = result; No = error";
    for (line, expected) in [
        (r#"A = request "a""#, &[][..]),
        ("", &["unbound-label"]),
        (r#"a = request "a""#, &["unknown-label"]),
        (r#"A = request "a"; A = request "b""#, &["duplicate-name"]),
        (r#"A = request "a/*""#, &["bad-binding"]),
        (r#"A = request "a"; ambient "*/list""#, &["bad-binding"]),
        (r#"A = request "a" where x = 1 and x = 2"#, &["bad-binding"]),
        (r#"A = request "a" where x = 1 and x.y = 2"#, &["bad-binding"]),
        (r#"A = request "a" where x = 007"#, &["bad-binding"]),
        (r#"A = notification "notifications/cancelled""#, &["bad-binding"]),
        (r#"A = request "a" or notification "a""#, &["bad-binding", "bad-binding"]),
    ] {
        assert_eq!(codes(ask, &format!("{replies}; {line}")), expected, "{line}");
    }
    let narrow = r#"A = request "a"; Ok = result; No = error where code = 1"#;
    assert_eq!(codes(ask, narrow), ["no-error-branch"]);
    assert_eq!(codes("C → S: A. C → S: B", r#"A = eof; B = notification "b""#), ["bad-binding"]);
    let twice = codes("C → S: A. C → S: A", r#"A = request "a""#);
    assert_eq!(twice, ["no-error-branch", "bad-binding"]);
}

#[test]
fn a_block_needs_one_protocol_of_two_roles() {
    for (text, code) in [
        ("protocol P { A → B: M. B → C: M }\njsonrpc P { M = eof }", "bad-binding"),
        ("protocol Ping { A → B: M }\njsonrpc Pign { M = eof }", "unknown-protocol"),
        ("protocol P { A → B: M }\njsonrpc P { M = eof }\njsonrpc P { M = eof }", "duplicate-name"),
        ("protocol P { A → A: M }\njsonrpc P { M = eof }", "self-message"),
    ] {
        let analysis = Analysis::of_text("test.proto", text);
        assert_eq!(Vec::from_iter(analysis.diagnostics().iter().map(|found| found.code)), [code]);
    }
    let many = vec![r#"notification "n""#; 4_001].join(" or ");
    assert_eq!(codes("C → S: A", &format!("A = {many}")), ["limit"]);
}

#[test]
fn ties_are_errors() {
    let (choice, sequence) = ("C → S: { A, B }", "C → S: A. C → S: B");
    for (steps, a, b, is_tie) in [
        (choice, "", "", true),
        (choice, "where x = 1", "where x = 1.0", true),
        (choice, "where x = 1", "where y = 1", true),
        (choice, "where x = 1", "where x = 2", false),
        (choice, "where x = 1", "", false),
        (choice, "where x = 1", r#"where y = 1 or notification "n" where y = 1 and x = 1"#, false),
        (sequence, "", "", false),
        (sequence, "where x = 1", "where y = 1", true),
    ] {
        let found = codes(steps, &format!(r#"A = notification "n" {a}; B = notification "n" {b}"#));
        assert_eq!(found, &["ambiguous-binding"][..is_tie.into()], "{a} / {b}");
    }
}

#[test]
fn the_most_specific_pattern_wins() {
    let text = r#"protocol P(C, S) { C → S: { Any, Remove, Force }. S → C: { Ok, No } }
        jsonrpc P {
          Any = request "run"
          Remove = request "run" where name = "rm"
          Force = request "run" where name = "rm" and arguments.force = true
          Ok = result
          No = error or result where isError = true
          ambient "r*"
        }"#;
    let rules = protocol(text).binding.as_ref().unwrap();
    let class =
        |from, traffic, body| rules.classify(from, &traffic, Some(&to_raw_value(&body).unwrap()));
    let run = |params| class(Side::Client, Traffic::Request("run".into()), params);
    let label = |label| Ok(Class::Governed(vec![label]));

    assert_eq!(run(json!({})), label("Any"));
    assert_eq!(run(json!({"name": "rm", "arguments": {"force": false}})), label("Remove"));
    assert_eq!(run(json!({"name": "rm", "arguments": {"force": true}})), label("Force"));
    // Another tool's `force` is its own business.
    assert_eq!(run(json!({"name": "cp", "arguments": {"force": "yes"}})), label("Any"));
    for doubtful in [
        json!({"name": "rm", "arguments": {"force": "true"}}),
        json!({"name": ["rm"]}),
        json!({"Name": "rm"}),
        json!(["rm"]),
    ] {
        assert!(run(doubtful.clone()).is_err(), "{doubtful}");
    }
    assert_eq!(class(Side::Client, Traffic::Request("read".into()), json!({})), Ok(Class::Ambient));
    assert_eq!(class(Side::Server, Traffic::Result, json!(3)), label("Ok"));
    assert_eq!(class(Side::Server, Traffic::Result, json!({"isError": true})), label("No"));
}
