//! The protocols and commands that the docs show are run.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::Command;

use mpst::{Analysis, Options};

use crate::command::{folder, mpst};
use crate::page::{blocks, tagged};
use crate::{codes, drawn, files, projected, read};

fn pages() -> Vec<PathBuf> {
    [files(".", "md"), files("docs", "md"), files("docs/diagnostics", "md")].concat()
}

#[test]
fn examples_pass_or_fail_as_tagged() {
    let mut checked = 0;
    for path in pages() {
        for (tags, text) in blocks(&read(&path)) {
            let name = match tags[0] {
                "mpst" => "example.proto",
                "scribble" => "example.scr",
                _ => continue,
            };
            let value = |key| tags.iter().find_map(|tag| tag.strip_prefix(key));
            let mut options = Options::default();
            options.limits.nesting =
                value("nesting=").map_or(options.limits.nesting, |limit| limit.parse().unwrap());
            let bytes = if tags.contains(&"latin1") {
                text.chars().map(|c| c as u8).collect()
            } else {
                text.into()
            };
            let analysis = Analysis::new(name.as_ref(), bytes, &HashMap::new(), &options);
            let expected = BTreeSet::from_iter(value("error=").or(value("warning=")));
            assert_eq!(
                BTreeSet::from_iter(codes(&analysis)),
                expected,
                "{}:\n{text}\n{}",
                path.display(),
                drawn(&analysis)
            );
            assert_eq!(
                analysis.verified().is_none(),
                value("error=").is_some(),
                "{}:\n{text}",
                path.display()
            );
            checked += 1;
        }
    }
    assert!(checked > 2 * mpst::explain::PAGES.len());
}

#[test]
fn transcripts_are_what_the_commands_print() {
    let pages = Vec::from_iter(pages().iter().map(read));
    let mut count = 0;
    for text in pages.iter().flat_map(|page| tagged(page, "run")) {
        let (command, printed) = text.strip_prefix("$ mpst ").unwrap().split_once('\n').unwrap();
        let ran = mpst(".", &Vec::from_iter(command.split(' ')), "");
        assert_eq!(ran.stdout + &ran.stderr, printed);
        count += 1;
    }
    assert!(count >= 2);
}

#[test]
fn the_readme_shows_the_real_handoff() {
    let readme = read("README.md");
    let shown = tagged(&readme, "mpst").next().unwrap();
    assert_eq!(projected(shown), projected(&read("protocols/handoff.proto")));
}

#[test]
fn each_step_of_the_workflow_catches_its_fault() {
    let page = read("docs/ci.md");
    let steps = Vec::from_iter(page.lines().filter_map(|line| line.split_once("- run: mpst ")));
    let text = "protocol Ask(A, B) {\n  A → B: Request\n}\n";
    let project = folder(&[("protocols/ask.proto", text)]);
    let succeeds = |script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&project).env("GITHUB_BASE_REF", "main");
        shell.env("MPST", env!("CARGO_BIN_EXE_mpst")).output().unwrap().status.success()
    };
    assert!(succeeds(
        r#""$MPST" generate protocols/ask.proto --out src/protocols
        git init; git add .; git -c user.name=a -c user.email=a@example.com commit -m base
        git update-ref refs/remotes/origin/main HEAD"#
    ));
    for (text, expected) in [
        (text.into(), [true; 4]),
        (text.replace("  A", "A"), [true, false, true, true]),
        (text.replace("Request", "Order"), [true, true, false, false]),
        (text.replace("→ B", "→ C"), [false, true, false, false]),
    ] {
        std::fs::write(project.path().join("protocols/ask.proto"), &text).unwrap();
        let passed = steps.iter().map(|(_, args)| succeeds(&format!("\"$MPST\" {args}")));
        assert_eq!(Vec::from_iter(passed), expected, "{text}");
    }
}

#[test]
fn every_code_has_a_page_with_a_failure_and_a_repair() {
    let listed: BTreeSet<_> =
        mpst::explain::PAGES.iter().map(|page| page.code.to_owned()).collect();
    let written = files("docs/diagnostics", "md")
        .into_iter()
        .map(|path| path.file_stem().unwrap().to_string_lossy().into());
    assert_eq!(listed, written.collect());

    let sources = ignore::Walk::new("src")
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file());
    let source: String = sources.map(read).collect::<String>().split_whitespace().collect();
    for opening in ["Diagnostic::error(\"", "Diagnostic::warning(\"", "speller.unknown(\""] {
        for code in source.split(opening).skip(1).filter_map(|rest| rest.split('"').next()) {
            assert!(listed.contains(code), "no page for {code}");
        }
    }
    for page in mpst::explain::PAGES {
        let fails = |tags: &[&str]| {
            tags.iter().any(|tag| tag.split_once('=').is_some_and(|(_, code)| code == page.code))
        };
        let examples: Vec<_> = blocks(page.markdown).map(|(tags, _)| fails(&tags)).collect();
        assert!(
            examples.first() == Some(&true) && examples.last() == Some(&false),
            "{}",
            page.code
        );
    }
}

#[test]
fn links_between_pages_lead_somewhere() {
    for path in pages() {
        let page = read(&path);
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in
            targets.filter(|target| !target.contains("://") && !target.contains([' ', '\n']))
        {
            assert!(
                path.with_file_name(target).exists() || target.is_empty(),
                "{}: {target}",
                path.display()
            );
        }
    }
}
