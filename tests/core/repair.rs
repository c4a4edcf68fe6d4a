//! The edits that diagnostics propose.

use mpst::Analysis;

use crate::{analyse, codes, drawn, random};

fn repaired(analysis: &Analysis) -> Option<String> {
    let fix = &analysis.diagnostics().iter().find(|diagnostic| !diagnostic.fix.is_empty())?.fix;
    Some(mpst::repair::apply(&analysis.sources().files()[0], fix))
}

#[test]
fn every_proposed_repair_checks_and_nearly_every_fault_has_one() {
    let (mut faulty, mut mended) = (0, 0);
    for seed in 0..600 {
        let analysis = analyse(&random::protocol(seed).text);
        if analysis.verified().is_some() || codes(&analysis).contains(&"dead-code") {
            continue;
        }
        faulty += 1;
        if let Some(text) = repaired(&analysis) {
            let after = analyse(&text);
            assert!(after.verified().is_some(), "seed {seed}:\n{text}\n{}", drawn(&after));
            mended += 1;
        }
    }
    println!("{mended} of {faulty}");
    assert!(faulty > 100 && mended * 100 >= faulty * 95, "{mended} of {faulty}");
}

#[test]
fn a_repair_is_written_the_way_its_file_is() {
    for (before, after) in [
        (
            "A → B: {\n  No // a, b\n  Yes: B → C: Go\n}",
            "A → B: {\n  No: A → C: No, // a, b\n  Yes: B → C: Go\n}",
        ),
        ("A → B: { Yes: B → C: Go, No }", "A → B: { Yes: B → C: Go, No: A → C: No }"),
        (
            "A -> B: { Yes: B -> C: Go, No: End }",
            "A -> B: { Yes: B -> C: Go, No: A -> C: No. End }",
        ),
        (
            "A → B: { Yes: B → C, D: Go, No: }",
            "A → B: { Yes: B → C, D: Go, No: A → C: No. A → D: No }",
        ),
        (
            "choice at A {\r\n\tA → C: Go. A → B: Go\r\n} or {\r\n\t/// Why.\r\n\tA → B: Quit\r\n}",
            "choice at A {\r\n\tA → C: Go. A → B: Go\r\n} or {\r\n\tA → C: Quit.\r\n\t/// Why.\r\n\tA → B: Quit\r\n}",
        ),
        (
            "message No {}\nA → B: { Yes: B → C: Go, No }",
            "message No {}\nA → B: { Yes: B → C: Go, No: A → C: Stop }",
        ),
    ] {
        assert_eq!(repaired(&analyse(before)).as_deref(), Some(after));
    }
}

#[test]
fn only_the_messages_that_are_needed_are_added() {
    let analysis = analyse("A → B: { Ask: C → B: Data, Skip: A → C: Skip }");
    assert_eq!(
        repaired(&analysis).unwrap(),
        "A → B: { Ask: A → C: Ask. C → B: Data, Skip: A → C: Skip }"
    );
    assert!(analysis.diagnostics()[0].help.as_ref().unwrap().ends_with("line 1: A → C: Ask"));
    let relayed = analyse("μX. A → B: { Task: B → C: Go. X, No }");
    assert_eq!(repaired(&relayed).unwrap(), "μX. A → B: { Task: B → C: Go. X, No: B → C: No }");
}

#[test]
fn nothing_is_proposed_while_something_else_is_wrong() {
    let analysis =
        analyse("protocol P { A → B: { Yes: B → C: Go, No } }\nprotocol Q { A → A: Hi }");
    assert_eq!(codes(&analysis), ["deadlock", "self-message"]);
    assert_eq!(repaired(&analysis), None);
}
