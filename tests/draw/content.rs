//! What the pictures say.

use std::collections::BTreeSet;

use mpst::draw::View;

use crate::command::mpst;
use crate::random::{LABELS, ROLES};
use crate::{AWKWARD, CALLS, analyse, awkward, pictures, random_protocols, words};

fn mermaid(text: &str, options: &[&str]) -> String {
    let ran = mpst(".", &[&["graph", "-", "--format", "mermaid"], options].concat(), text);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stdout
}

#[test]
fn a_sequence_has_each_message_between_the_right_roles() {
    for (analysis, random) in random_protocols() {
        let roles = &analysis.verified().unwrap()[0].roles;
        let column = |role: usize| roles.iter().position(|it| it.name == ROLES[role]).unwrap();
        let edges = random.graph.iter().flatten();
        let mut expected: Vec<_> = edges
            .map(|it| format!("  r{}->>r{}: {}", column(it.from), column(it.to), LABELS[it.label]))
            .collect();
        let whole = pictures(&analysis).into_iter().rfind(|drawn| drawn.view == View::Sequence);
        let mermaid = whole.unwrap().mermaid;
        let mut drawn: Vec<_> = mermaid.lines().filter(|line| line.contains("->>")).collect();
        expected.sort();
        drawn.sort_unstable();
        assert_eq!(drawn, expected, "{}", random.text);
    }
}

#[test]
fn a_call_is_drawn_once_for_each_list_of_roles() {
    insta::assert_snapshot!(mermaid(CALLS, &[]));
}

#[test]
fn a_role_keeps_only_the_calls_and_frames_that_it_is_in() {
    let drawn = mermaid(CALLS, &["--view", "sequence", "--role", "C"]);
    assert!(drawn.contains("r1->>r2: Question") && !drawn.contains("Ask(A, B)"), "{drawn}");
    let text = "A → B: { Yes, No }. B → C: Done";
    assert!(!mermaid(text, &["--view", "sequence", "--role", "C"]).contains("alt"));
}

#[test]
fn machines_and_roles() {
    let text = "A → B: Job(id: u8). μX. B → A: { Tick: X, Tock: X, Done }. A → C: Paid";
    let views = [&["--view", "states"], &["--role", "A"], &["--view", "roles"]];
    insta::assert_snapshot!(views.map(|options| mermaid(text, options)).join("\n"));
}

#[test]
fn awkward_names_stay_text_in_svg() {
    for drawn in pictures(&awkward()).iter().rev().take(3) {
        let words = BTreeSet::from_iter(words(&drawn.svg));
        for label in AWKWARD {
            assert!(words.contains(&format!("\"{label}\"")), "{label} is not in {words:#?}");
        }
    }
}

#[test]
fn characters_that_xml_or_a_terminal_would_act_on_are_replaced() {
    for drawn in pictures(&analyse("A → B: \"a\u{1b}[2J\u{202e}\u{ffff}b\"")) {
        assert!(words(&drawn.svg).iter().any(|word| word.ends_with("\"a�[2J��b\"")));
        assert!(!(drawn.dot + &drawn.mermaid).contains(['\u{1b}', '\u{202e}']));
    }
}
