//! Long is not deep, and past a limit an input is refused.

use std::collections::HashMap;

use mpst::limits::Limits;
use mpst::{Analysis, Options};

use crate::{analyse, codes, drawn};

fn repeat(count: usize, step: impl Fn(usize) -> String) -> String {
    (0..count).map(step).collect()
}

fn nested(depth: usize) -> String {
    repeat(depth, |i| format!("μX{i}. A → B: {{ Again: X{i}, Down: ")) + "End" + &" }".repeat(depth)
}

#[track_caller]
fn assert_refused(text: &str, limits: Limits, option: &str) {
    let analysis = Analysis::new(
        "t.proto".as_ref(),
        text.into(),
        &HashMap::new(),
        &Options { limits, ..Options::default() },
    );
    assert_eq!(codes(&analysis), ["limit"]);
    assert!(
        analysis.verified().is_none() && drawn(&analysis).contains(option),
        "{}",
        drawn(&analysis)
    );
}

#[test]
fn long_protocols_are_checked() {
    for (text, states) in [
        (repeat(10_000, |i| format!("μX{i}. A → B: {{ More: X{i}, Next }}.\n")), 10_001),
        (repeat(10_000, |i| format!("μX{i}.")) + "A → B: Hi. X0", 1),
        (
            repeat(5_000, |i| {
                format!("aux protocol P{i}(A, B) {{ A → B: M. do P{}(A, B) }}\n", i + 1)
            }) + "aux protocol P5000(A, B) {}\ndo P0(A, B)",
            5_001,
        ),
        (nested(Limits::default().nesting), Limits::default().nesting + 1),
    ] {
        assert_eq!(analyse(&text).verified().unwrap()[0].roles[0].machine.states().len(), states);
    }
}

#[test]
fn many_senders_to_one_receiver_cost_little_each() {
    let workers = |then: &str| {
        let branch = |i| format!(" or {{ S → W{i}: Job. W{i} → C: Reply. C → W{i}: Thanks. X }}");
        format!("μX. {then} choice at S {}", &repeat(300, branch)[4..])
    };
    let limits = Limits { effort: 1_000_000, ..Limits::default() };
    let check = |text: String| {
        let options = Options { limits, ..Options::default() };
        Analysis::new("t.proto".as_ref(), text.into(), &HashMap::new(), &options)
    };
    assert!(check(workers("C → S: Job.")).verified().is_some());
    assert_eq!(codes(&check(workers(""))), ["race"]);
}

#[test]
fn each_limit_refuses() {
    let limits = Limits::default();
    assert_refused(&"choice at A {".repeat(1_000_000), limits, "--max-nesting");
    assert_refused("A → B: Hello", Limits { file_size: 10, ..limits }, "--max-file-size");
    assert_refused(&"A→B:M;".repeat(11), Limits { items: 10, ..limits }, "--max-items");
    assert_refused(
        "A → B, C, D: { X, Y, Z }",
        Limits { expansion: 5, ..limits },
        "--max-expansion",
    );
    let doubling = repeat(60, |i| {
        format!("aux protocol P{i}(A, B) {{ do P{0}(A, B). do P{0}(A, B) }}\n", i + 1)
    });
    assert_refused(
        &(doubling + "aux protocol P60(A, B) { A → B: M }\ndo P0(A, B)"),
        Limits { expansion: 10_000, ..limits },
        "--max-expansion",
    );
    // C cannot know which `a` is the one 20 from the end.
    let last = "A → B: { L: B → C: a, R: B → C: b }. ".repeat(20);
    let forgetful = format!(
        "μX. A → B: {{ L: B → C: a. X, R: B → C: b. X, Last: B → C: a }}. {last} B → C: Stop"
    );
    assert_refused(&forgetful, Limits { views: 1_000, ..limits }, "--max-views");
    assert_refused(&forgetful, Limits { effort: 100_000, ..limits }, "--max-effort");
    assert_eq!(codes(&analyse(&format!("A → B: M({})", "Vec<".repeat(100_000)))), ["limit"]);
}

#[test]
fn a_long_line_and_many_errors_are_drawn_short() {
    let long = analyse(&("A → B: Hello. ".repeat(20_000) + "A → B Oops"));
    assert_eq!(long.sources().position(long.diagnostics()[0].span).column, 280_007);
    assert!(
        drawn(&long).len() < 1_000 && drawn(&long).contains("test.proto:1:280007"),
        "{}",
        drawn(&long)
    );

    let many = analyse(&"A → A: Hi\n".repeat(5_000));
    assert_eq!(many.diagnostics().last().unwrap().message, "4800 more findings are not listed");
    assert!(drawn(&many).lines().count() < 300);
}
