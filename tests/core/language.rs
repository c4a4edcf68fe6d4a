//! The notation: what means the same, and what each slip is told.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use mpst::{Analysis, Options};

use crate::{analyse, codes, drawn, projected, read};

#[test]
fn spellings_mean_the_same() {
    let groups: [&[&str]; 8] = [
        &[
            "μX. A → B: { More: X, Done: End }",
            "rec X. A->B: { More . X, Done . end, }.",
            "µX.(A ⟶ B:{More:X,Done});",
            "𝜇 X\nA → B:\n{\n  More: X, // again\n  /* or */ Done\n}\nEnd",
            "choice at A { A → B: Done } or { μX. A → B: More. A → B: { More: A → B: { More: A → B: { More: do Rest(A, B), Done }, Done }, Done } }\naux protocol Rest(A, B) { A → B: { More: do Rest(A, B), Done } }",
        ],
        &[
            "A → B: Hi. A → C: Hi",
            "A → B, C: Hi",
            "A → B, C: Hi()",
            "A → B: Hi; A → C: \"Hi\"\n",
            "A → B: Hi\r.A → C: Hi",
        ],
        &["A → B: { L: A → C: L, R: A → C: R }", "A → B, C: { L, R }", "A → B, C: {\n  L\n  R\n}"],
        &["A → B: u32", "A → B: u32(u32)"],
        &["Käufer → B: Hi. B → Käufer: Ho", "Ka\u{308}ufer → B: Hi. B → Käufer: Ho"],
        &[
            "A → B: M. A → B: { L, R }",
            "choice at A { A → B: M. A → B: L } or { A → B: M. A → B: R }",
        ],
        &[
            "A → B: M. B → A: { X, Y }. A → B: { L, R }",
            "choice at A { A → B: M. B → A: { X, Y }. A → B: L } or { A → B: M. B → A: { X, Y }. A → B: R }",
        ],
        &[
            "A → B: Hi. B → A: Hi. A → B: Bye",
            "aux protocol Hi(X, Y) { X → Y: Hi. End }\ndo Hi(A, B). do Hi(B, A). A → B: Bye",
        ],
    ];
    // The order of branches is no part of the meaning.
    let lines = |text| {
        let mut lines: Vec<_> =
            projected(text).lines().map(|line| line.trim_end_matches(',').to_owned()).collect();
        lines.sort();
        lines
    };
    for group in groups {
        for text in &group[1..] {
            assert_eq!(lines(text), lines(group[0]), "{text}");
        }
    }
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let clean = read("protocols/handoff.proto");
    for saved in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \t\n\n"),
        clean.replace("  ", "\t"),
        clean.replace(' ', "\u{a0}"),
        clean.replace(' ', "\u{3000}\u{200b}"),
        clean.trim_end().into(),
    ] {
        assert_eq!(projected(&saved), projected(&clean));
    }
}

#[test]
fn keywords_can_be_names() {
    let text = "choice → do: message(type: u8, import: bool)\ndo → end: { protocol, or, at, End, rec }\nend → μ: grants\nμ → recorder: holds";
    assert!(projected(text).contains("role do = choice?message(type: u8, import: bool).end ⊕{"));
}

#[test]
fn slips_are_explained() {
    let slips = [
        "A → B Request",
        "A B: Request",
        "A => B: Request",
        "A –> B: Request",
        "A → B：Request",
        "A → : Request",
        "A → B:\nB → C: Next",
        "A → B: One B → A: Two",
        "A → B: get-user",
        "A → B: Offer(goal String)",
        "A → B: Offer(Vec<String)",
        "A → B: Offer(count: int, String)",
        "A → B: {\n  Yes: B → A: Ok\n  No: B → A: Err\n}",
        "A → B: { Yes No }",
        "A → B: { B → A: Ok }",
        "A → B: {}",
        "protocol P(A, B) {\n  A → B: { Yes, No\n}",
        "A → B: Hi }",
        "protocl P(A, B) { A → B: Hi }",
        "protocol P(A B) { A → B: Hi }",
        "choice A { A → B: L }\nor { A → B: R }",
        "rec X { A → B: Hi. X }",
        "global protocol P(role A, role B) { Hi() from A to B; }",
        "import “common.proto”",
        "# note\nA → B: Hi",
        "A → B: Hi /* note",
        "message Task { id u64 }",
        "A → B: Hi\nmessage Task {}\nB → A: Task",
        "A → B: Hi(Map<f32, u8>)",
        "type T = Vec<T>\nA → B: T",
        "protocol Q(X, Y) { X → Y: Hi }\nprotocol P(A, B) { Q }",
        "Buyer → Seller: Ask. Seller → Buyer: Price. Buyer → Seler: Buy",
        "A → B: \u{1b}[31mRed",
    ];
    insta::assert_snapshot!(slips.map(|text| drawn(&analyse(text))).concat());
}

#[test]
fn independent_errors_come_in_one_run() {
    let text = "protocol P(A, B) {\n  A B: One\n  A → B: { Yes: B → A Two, No }\n}
        protocol Q(A, B) { A → C: Hi(Strng). X }
        protocol R { A → B: { Yes: B → C: Go, No }. A → D: { Yes: D → E: Go, No } }
        protocol S(A, B) { do P(A, B) }";
    let expected = [
        "syntax",
        "syntax",
        "unknown-role",
        "unknown-type",
        "unknown-loop",
        "deadlock",
        "deadlock",
    ];
    assert_eq!(codes(&analyse(text)), expected);
}

#[test]
fn each_cause_is_reported_once() {
    let analysis = analyse(
        "protocol Sub { A → B: { Yes: B → C, D: Go, No } }\nprotocol Main { do Sub(W, X, Y, Z) }",
    );
    let messages: Vec<_> =
        analysis.diagnostics().iter().map(|diagnostic| &diagnostic.message).collect();
    assert_eq!(messages, ["deadlock: C can wait forever for Go (and likewise D)"]);
}

#[test]
fn control_flow_is_checked_through_calls() {
    for (text, expected) in [
        ("protocol Spin(A, B) { μX. A → B: Tick. X }\ndo Spin(A, B). A → B: Late", "dead-code"),
        ("protocol P(A, B) { do Q(B, A) }\nprotocol Q(A, B) { do P(A, B) }", "empty-loop"),
        ("μX. choice at A { X } or { A → B: Hi }", "empty-loop"),
        (
            "protocol Q(X, Y) { X → Y: Hi }\nchoice at A { do Q(A, B) } or { do Q(B, A) }",
            "wrong-chooser",
        ),
        ("choice at A { A → B: Hi } or { End }", "wrong-chooser"),
        (
            "protocol P(A, B) { A → B: { L: do Q(A, B). B → A: X, R } }\nprotocol Q(A, B) { do P(A, B) }",
            "non-tail-call",
        ),
        ("(μX. A → B: { More: X, Done }). X", "unknown-loop"),
        ("choice at A { A → B: M(u8) } or { A → B: M(bool) }", "payload-clash"),
        ("choice at A { A → B: M. A → B: N } or { A → B: M. B → A: N }", "hidden-choice"),
    ] {
        assert_eq!(codes(&analyse(text)), [expected], "{text}");
    }
}

#[test]
fn imports_are_found_beside_the_file_then_in_included_folders() {
    let files = HashMap::from_iter(
        [
            (
                "app/main.proto",
                "import \"types.proto\"\nimport \"greet.proto\"\ndo Greet(A, B). A → B: Task",
            ),
            ("app/types.proto", "import \"main.proto\"\nmessage Task { near: bool }"),
            ("lib/types.proto", "message Task { far: bool }"),
            ("lib/greet.proto", "import \"greet.proto\"\nprotocol Greet(X, Y) { X → Y: Hello }"),
        ]
        .map(|(path, text)| (PathBuf::from(path), text.to_owned())),
    );
    let root = Path::new("app/main.proto");
    let with = |include| {
        Analysis::new(
            root,
            files[root].clone().into(),
            &files,
            &Options { include, ..Options::default() },
        )
    };
    let analysis = with(vec!["lib".into()]);
    let printed =
        mpst::local::systems(&Vec::from_iter(analysis.verified().unwrap()), |role| role == "A");
    assert_eq!(
        printed,
        "message Task { near: bool }\n\nsystem Main {\n  role A = B!Hello.B!Task.End\n}\n"
    );
    assert_eq!(codes(&with(Vec::new())), ["import"]);
}

#[test]
fn protocol_buffers_is_recognised_and_nothing_else_is() {
    for text in [
        "// c\nedition = \"2023\";",
        "package a.b;",
        "message M {\n  repeated a.B b = 1 [packed=true];\n}",
        "service S { rpc Get(A) returns (B); }",
    ] {
        assert_eq!(codes(&analyse(text)), ["protobuf"], "{text}");
    }
    for text in [
        "message M { id u64 }",
        "// syntax = \"proto3\";\nA B",
        "A → B: Hi\nmessage M { u64 id = 1; }",
    ] {
        assert_eq!(codes(&analyse(text)), ["syntax"], "{text}");
    }
}
