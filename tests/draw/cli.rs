//! The command's options, refusals and documentation.

use std::fs::read_to_string;

use crate::command::{folder, mpst};
use crate::words;

#[test]
fn the_picture_in_the_readme_is_fresh() {
    assert!(
        mpst(".", &["graph", "protocols/handoff.proto"], "").stdout
            == read_to_string("docs/handoff.svg").unwrap(),
        "run `cargo run -- graph protocols/handoff.proto > docs/handoff.svg`"
    );
}

#[test]
fn the_commands_on_the_page_work() {
    let page = read_to_string("docs/pictures.md").unwrap();
    let commands = page.lines().filter_map(|line| line.strip_prefix("mpst "));
    let run = |command: &str| {
        let args = command.split_whitespace().take_while(|word| !matches!(*word, ">" | "|"));
        let ran = mpst(".", &Vec::from_iter(args), "");
        assert_eq!((ran.status, ran.stderr.as_str()), (0, ""), "{command}");
        ran.stdout
    };
    let outputs: Vec<_> = commands.map(run).collect();
    assert!(outputs.iter().any(|output| page.contains(&format!("```mermaid\n{output}```"))));
}

#[test]
fn a_protocol_with_errors_is_not_drawn() {
    let ran = mpst(".", &["graph", "protocols/broken/relay.proto"], "");
    assert_eq!((ran.status, ran.stdout.as_str()), (1, ""));
    assert!(ran.stderr.contains("deadlock"));
}

#[test]
fn a_protocol_and_a_role_are_picked_by_name() {
    let files = folder(&[
        (
            "my files/two.proto",
            "import \"ask.proto\"\nprotocol P { do Ask(A, B) }\nprotocol Q { C → D: Hi }",
        ),
        ("lib/ask.proto", "aux protocol Ask { X → Y: Question }"),
    ]);
    let graph = |options: &[&str]| {
        mpst(&files, &[&["graph", "my files/two.proto", "-I", "lib"], options].concat(), "")
    };
    assert_eq!(words(&graph(&["--protocol", "P"]).stdout), ["A", "B", "Question", "do Ask(A, B)"]);
    assert_eq!(words(&graph(&["--protocol", "Q", "--role", "D"]).stdout), ["0", "C?Hi", "End"]);
    for (options, hint) in
        [(&[][..], "--protocol"), (&["--protocol", "P", "--role", "D"], "A and B")]
    {
        let ran = graph(options);
        assert!(ran.status == 2 && ran.stderr.contains(hint), "{ran:?}");
    }
}

#[test]
fn the_limit_holds_for_every_view_and_format() {
    let text = "A → B: One. B → C: Two. C → D: Three";
    for view in ["sequence", "states", "roles"] {
        for format in ["svg", "mermaid", "dot"] {
            let graph = |most| {
                let args =
                    ["graph", "-", "--view", view, "--format", format, "--max-picture", most];
                mpst(".", &args, text)
            };
            let refused = graph("6");
            assert_eq!((refused.status, refused.stdout.as_str()), (1, ""));
            assert!(refused.stderr.contains("--max-picture"), "{refused:?}");
            assert_eq!(graph("20").status, 0);
        }
    }
}

#[test]
fn long_protocols_and_long_chains_of_calls_are_drawn() {
    let calls =
        (0..5_000).map(|n| format!("aux protocol P{n} {{ A → B: M. do P{}(A, B) }}\n", n + 1));
    let calls =
        String::from_iter(calls) + "aux protocol P5000 { A → B: M }\nprotocol Q { do P0(A, B) }";
    for view in ["sequence", "states"] {
        let ran = mpst(".", &["graph", "-", "--view", view], &calls);
        assert_eq!(ran.stdout.matches(">M</text>").count(), 5_001, "{}", ran.stderr);
    }
}

#[test]
fn local_types_have_machines_and_roles_but_no_sequence() {
    let graph = |text, options: &[&str]| mpst(".", &[&["graph", "-"], options].concat(), text);
    let system = "system S { role A = B!Hi.End\n role B = A?Hi.End }";
    assert_eq!(
        words(&graph(system, &[]).stdout),
        ["0", "0", "A", "A?Hi", "B", "B!Hi", "End", "End"]
    );
    assert_eq!(
        words(&graph("S = !Hi.End", &["--view", "roles"]).stdout),
        ["Hi", "Local", "Remote"]
    );
    let refused = graph(system, &["--view", "sequence"]);
    assert!(refused.status == 2 && refused.stderr.contains("--view states"), "{refused:?}");
}

#[test]
fn scribble_is_drawn_as_its_native_twin() {
    let files = folder(&[
        ("a.scr", "global protocol P(role A, role B) { rec X { choice at A { More() from A to B; continue X; } or { do Q(A, B); } } }
                   aux global protocol Q(role C, role D) { Bye() from C to D; }"),
        ("a.proto", "protocol P(A, B) { μX. choice at A { A → B: More. X } or { do Q(A, B) } }
                     aux protocol Q(C, D) { C → D: Bye }"),
    ]);
    for view in ["sequence", "states", "roles"] {
        let [scribble, native] =
            ["a.scr", "a.proto"].map(|file| mpst(&files, &["graph", file, "--view", view], ""));
        assert_eq!((scribble.status, scribble.stdout), (0, native.stdout), "{}", scribble.stderr);
    }
}
