//! `check`, `project`, `explain` and `completions`, as a user runs them.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::command::{folder, mpst};
use crate::read;

const GOOD: &str = "A → B: Hi";
const BROKEN: &str = "A → B: { Yes: B → C: Go, No }";
const PROTOBUF: &str = "syntax = \"proto3\";";

#[test]
fn exit_status_says_clean_findings_or_trouble() {
    let warned = "protocol P(A, B, C) { A → B: Hi }";
    for (args, input, status) in [
        (&["check", "-"][..], GOOD, 0),
        (&["check", "-"], BROKEN, 1),
        (&["check", "-"], "A B", 1),
        (&["check", "-"], warned, 0),
        (&["check", "--deny-warnings", "-"], warned, 1),
        (&["check", "missing.proto", "-"], BROKEN, 2),
        (&["check", "--fix", "-"], BROKEN, 2),
        (&["check", "src"], "", 2),
        (&["check"], "", 2),
        (&["project", "-"], BROKEN, 1),
        (&["project", "--role", "Z", "-"], GOOD, 2),
        (&["project", "--protocol", "Z", "-"], GOOD, 2),
        (&["explain", "nonsense"], "", 2),
    ] {
        let ran = mpst(".", args, input);
        assert_eq!(ran.status, status, "{args:?}: {ran:?}");
        assert!(
            status == 0 || (ran.stdout.is_empty() && !ran.stderr.is_empty()),
            "{args:?}: {ran:?}"
        );
    }
}

#[test]
fn a_walk_is_ordered_respects_ignore_files_and_skips_only_protocol_buffers() {
    let root = folder(&[
        (".gitignore", "vendor/"),
        ("vendor/x.proto", BROKEN),
        ("api.proto", PROTOBUF),
        ("b c/typo.mpst", "A B"),
        ("a.proto", "import \"shared.proto\"\nA → B: Hi"),
        ("shared.proto", "protocol P { A → A: Hi }"),
        ("notes.txt", "A B"),
    ]);
    let ran = mpst(&root, &["check", "--format", "json", "."], "");
    let found: Value = serde_json::from_str(&ran.stdout).unwrap();
    let files: Vec<_> =
        found["diagnostics"].as_array().unwrap().iter().map(|found| &found["file"]).collect();
    assert_eq!(files, ["./shared.proto", "./b c/typo.mpst"]);
    assert_eq!((ran.status, ran.stderr.as_str()), (1, "skipped 1 Protocol Buffers file\n"));
    assert!(
        mpst(&root, &["check", "api.proto"], "").stderr.contains("this is a Protocol Buffers file")
    );
}

#[test]
fn json_columns_count_characters() {
    let ran = mpst(".", &["check", "--format", "json", "-"], "\u{feff}𝜇X. A → B: Hi. Y");
    let found = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["diagnostics"][0];
    let fields = ["severity", "code", "file", "line", "column"].map(|key| found[key].clone());
    assert_eq!(json!(fields), json!(["error", "unknown-loop", "stdin", 1, 16]));
}

#[test]
fn a_file_that_is_not_utf8_is_told_so() {
    let root = folder(&[]);
    std::fs::write(root.path().join("wide.proto"), b"\xff\xfeA\0 \0-\0>\0").unwrap();
    let ran = mpst(&root, &["check", "wide.proto"], "");
    assert!(ran.status == 1 && ran.stderr.contains("not UTF-8"), "{ran:?}");
}

#[test]
fn project_prints_one_role_as_json() {
    let ran =
        mpst(".", &["project", "--format", "json", "--role", "A", "protocols/relay.proto"], "");
    let expected = json!({"protocols": [{"name": "Relay", "roles": [{"name": "A", "initial": 0, "states": [
        {"id": 0, "transitions": [{"direction": "send", "peer": "B", "label": "Request", "target": 1}]},
        {"id": 1, "transitions": [{"direction": "receive", "peer": "B", "label": "Response", "target": 2}]},
        {"id": 2, "transitions": []}]}]}]});
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap(), expected);
}

#[test]
fn fix_changes_only_what_it_can_repair() {
    let hopeless = "A → B: { Yes: B → C: Go, No }. A → A: Hi";
    let root = folder(&[("a.proto", BROKEN), ("b.proto", hopeless)]);
    let ran = mpst(&root, &["check", "--fix", "a.proto", "b.proto"], "");
    assert!(ran.status == 1 && ran.stderr.starts_with("a.proto:1: added `A → C: No`\n"), "{ran:?}");
    assert_eq!(read(root.path().join("a.proto")), "A → B: { Yes: B → C: Go, No: A → C: No }");
    assert_eq!(read(root.path().join("b.proto")), hopeless);
}

#[test]
fn annotations_keep_text_as_text() {
    let input = "A → B: { Yes: B → C: \"50%0A\u{1b}\", No }";
    let ran = mpst(
        ".",
        &["check", "--format", "github", "--stdin-path", "a,b:c\n::error::x.proto", "-"],
        input,
    );
    let start = "::error file=a%2Cb%3Ac%0A%3A%3Aerror%3A%3Ax.proto,line=1,endLine=1,col=1,endColumn=6,title=mpst deadlock::";
    assert!(
        ran.stdout.starts_with(&format!(
            "{start}deadlock: C can wait forever for \"50%250A\u{fffd}\"%0A  run: 1."
        )),
        "{ran:?}"
    );
    assert_eq!((ran.status, ran.stdout.lines().count()), (1, 1));
}

#[test]
fn sarif_has_rules_places_and_fixes() {
    let ran =
        mpst(".", &["check", "--format", "sarif", "--stdin-path", "my dir/é.proto", "-"], BROKEN);
    let run = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["runs"][0];
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], "deadlock");
    let place = json!({"artifactLocation": {"uri": "my%20dir/%C3%A9.proto"}, "region": {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 6}});
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"], place);
    let replacement = &run["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"][0];
    assert_eq!(replacement["insertedContent"]["text"], ": A → C: No");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let root = folder(&[("long.proto", &"A → B: Hello\n".repeat(20_000))]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_mpst"));
    let mut child = command
        .args(["project", "long.proto"])
        .current_dir(&root)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn every_command_has_help_with_examples_and_completions() {
    let help = mpst(".", &["--help"], "").stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|&command| command != "help").collect();
    assert_eq!(commands.len(), 13);
    let script = mpst(".", &["completions", "bash"], "").stdout;
    for command in commands {
        assert!(mpst(".", &[command, "--help"], "").stdout.contains("Example"), "{command}");
        assert!(script.contains(&format!("mpst,{command})")), "{command}");
    }
    assert!(
        mpst(".", &["explain", "race"], "").stdout.starts_with("race\n\nA message can overtake")
    );
}

#[test]
#[cfg(unix)]
fn a_file_name_cannot_start_a_line() {
    let name = "a\n::error::b.proto";
    let files = folder(&[(name, "A → B: { Yes: B → C: Go, No }")]);
    for args in [
        &["check", name][..],
        &["check", "gone\n::error::", "lost\n::error::"],
        &["fmt", "--check", name],
        &["check", "--fix", name],
    ] {
        let ran = mpst(&files, args, "");
        let printed = ran.stdout + &ran.stderr;
        assert!(printed.contains("::error::") && !printed.contains("\n::"), "{printed}");
    }
}
