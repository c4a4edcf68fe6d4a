//! The checker against bounded execution, on random protocols.

use std::collections::{BTreeMap, HashSet};

use mpst::diagnostic::{Diagnostic, EventKind};
use mpst::model::{Direction, Machine, Protocol};

use crate::execution::{Act, System};
use crate::random::{self, LABELS, ROLES};
use crate::{analyse, codes, drawn};

#[test]
fn verdicts_agree_with_execution_and_counterexamples_fail() {
    let seeds = std::env::var("MPST_SEEDS").map_or(1500, |seeds| seeds.parse().unwrap());
    let mut seen = BTreeMap::<_, u64>::new();
    for seed in 0..seeds {
        let random = random::protocol(seed);
        let analysis = analyse(&random.text);
        if codes(&analysis).contains(&"dead-code") {
            continue;
        }
        let system = System::new(&random.graph);
        let case = || format!("seed {seed}:\n{}\n{}", random.text, drawn(&analysis));
        assert_eq!(analysis.verified().is_none(), system.goes_wrong(), "{}", case());
        for diagnostic in analysis.diagnostics() {
            assert!(fails(&system, diagnostic), "{}", case());
            *seen.entry(diagnostic.code).or_default() += 1;
        }
        for protocol in analysis.verified().unwrap_or_default() {
            assert!(behaves_alike(protocol, &system), "{}", case());
            *seen.entry("coherent").or_default() += 1;
        }
    }
    println!("{seen:?}");
    for kind in ["coherent", "deadlock", "unknown-choice", "mixed-choice", "race"] {
        assert!(seen[kind] >= seeds / 200, "too few of {kind}: {seen:?}");
    }
}

fn position(names: &[&str], name: &str) -> usize {
    names.iter().position(|known| *known == name).unwrap()
}

/// Whether the run can happen, and goes wrong at its last step and no sooner.
fn fails(system: &System, diagnostic: &Diagnostic) -> bool {
    let mut config = system.start();
    for event in &diagnostic.run {
        assert!(system.is_on_protocol(&config));
        let (from, to, label) = (
            position(&ROLES, &event.from),
            position(&ROLES, &event.to),
            position(&LABELS, &event.label),
        );
        if event.kind != EventKind::Receive {
            config = system.step(&config, from, Act { sends: true, peer: to, label }).unwrap();
        }
        if event.kind != EventKind::Send {
            config = system.step(&config, to, Act { sends: false, peer: from, label }).unwrap();
        }
    }
    match diagnostic.message.strip_prefix("deadlock: ") {
        Some(message) => system.waits_in_vain(&config, position(&ROLES, &message[..1])),
        None => !system.is_on_protocol(&config),
    }
}

fn behaves_alike(protocol: &Protocol, system: &System) -> bool {
    protocol.roles.iter().all(|role| {
        let naive = &system.roles[position(&ROLES, &role.name)];
        let (mut pending, mut seen) = (vec![(Machine::INITIAL, 0)], HashSet::new());
        while let Some((state, twin)) = pending.pop() {
            let steps = role.machine.transitions(state).iter().map(|step| {
                let peer = position(&ROLES, &protocol.role(step.action.peer).name);
                let label = position(&LABELS, protocol.vocabulary.label_of(step.action.message));
                (Act { sends: step.action.direction == Direction::Send, peer, label }, step.target)
            });
            let steps: BTreeMap<_, _> = steps.collect();
            if !steps.keys().eq(naive[twin].keys()) {
                return false;
            }
            pending.extend(
                steps
                    .into_values()
                    .zip(naive[twin].values().copied())
                    .filter(|&pair| seen.insert(pair)),
            );
        }
        role.machine.states().len() == distinct_states(naive)
    })
}

/// The size of the minimal automaton, by Moore's method.
fn distinct_states(automaton: &[BTreeMap<Act, usize>]) -> usize {
    let mut classes = vec![0; automaton.len()];
    for _ in automaton {
        let rows: Vec<Vec<_>> = automaton
            .iter()
            .map(|row| row.iter().map(|(&action, &target)| (action, classes[target])).collect())
            .collect();
        classes =
            rows.iter().map(|row| rows.iter().position(|other| other == row).unwrap()).collect();
    }
    HashSet::<usize>::from_iter(classes).len()
}
