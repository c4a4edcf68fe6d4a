//! The protocols in `protocols/` and `tests/cases/`.

use mpst::{Analysis, Options};
use serde_json::{Map, Value};

use crate::{codes, drawn, files, projected, read};

fn each(folder: &str) -> impl Iterator<Item = (String, Analysis)> {
    files(folder, "proto").into_iter().map(|path| {
        (
            path.file_name().unwrap().to_string_lossy().into(),
            Analysis::of_file(&path, &Options::default()).unwrap(),
        )
    })
}

#[test]
fn examples_are_clean_and_documented() {
    for (name, analysis) in each("protocols") {
        assert_eq!(drawn(&analysis), "");
        assert!(
            analysis.verified().unwrap().iter().all(|protocol| protocol.docs().is_some()),
            "{name}"
        );
    }
}

#[test]
fn broken_examples_fail_as_they_say() {
    for (name, analysis) in each("protocols/broken") {
        let first_line = analysis.sources().files()[0].text().lines().next().unwrap();
        assert_eq!(codes(&analysis), [first_line.strip_prefix("// Expected: ").unwrap()], "{name}");
    }
}

#[test]
fn accepted_cases_pass() {
    for (_, analysis) in each("tests/cases/language/accept").chain(each("tests/cases/names/accept"))
    {
        assert!(analysis.verified().is_some(), "{}", drawn(&analysis));
    }
}

#[test]
fn rejected_cases_are_explained() {
    let explain = |(name, analysis): (String, Analysis)| {
        assert!(analysis.verified().is_none(), "{name}");
        drawn(&analysis)
    };
    let all: String =
        each("tests/cases/language/reject").chain(each("protocols/broken")).map(explain).collect();
    insta::assert_snapshot!(all);
}

#[test]
fn projections_read_well() {
    let all = ["handoff", "load-balancer", "two-phase-commit"]
        .map(|name| projected(&read(format!("protocols/{name}.proto"))));
    insta::assert_snapshot!(all.join("\n"));
}

#[test]
fn coherence_cases_have_the_expected_automata() {
    let expected: Value =
        serde_json::from_str(&read("tests/cases/coherence/expected.json")).unwrap();
    for (name, analysis) in each("tests/cases/coherence") {
        let found = analysis.verified().map(|protocols| {
            let protocol = &protocols[0];
            let automaton = |role: &mpst::model::Role| {
                // The expected states are numbered breadth-first, with actions in alphabetical order.
                let (mut order, mut rows) = (vec![mpst::model::Machine::INITIAL], Vec::new());
                while let Some(&state) = order.get(rows.len()) {
                    let spell = |step: &mpst::model::Transition| {
                        (mpst::local::spell_action(protocol, step.action).to_string(), step.target)
                    };
                    let mut steps: Vec<_> =
                        role.machine.transitions(state).iter().map(spell).collect();
                    steps.sort();
                    rows.push(Map::from_iter(steps.into_iter().map(|(action, target)| {
                        order.extend((!order.contains(&target)).then_some(target));
                        (action, order.iter().position(|&state| state == target).into())
                    })));
                }
                (role.name.to_string(), Value::from(rows))
            };
            Map::from_iter(protocol.roles.iter().map(automaton))
        });
        assert_eq!(Value::from(found), expected[&name], "{name}");
    }
}
