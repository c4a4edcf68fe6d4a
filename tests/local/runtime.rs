//! The verdicts are true of the real runtime.

use std::collections::VecDeque;

use mpst::breaking::Status;
use mpst::codegen::contract;
use mpst::contract::Protocol;
use mpst::runtime::wire::{Line, Opening};

use crate::breaking::{CHANGES, changes};
use crate::command::mpst;
use crate::scratch::Scratch;
use crate::verified;

/// Whether the transports' opening exchange lets these roles, each on its version, begin.
fn opens(mix: &[(&str, &Protocol)]) -> bool {
    let mut openings = Vec::from_iter(mix.iter().map(|(role, own)| Opening::new("s", role, own)));
    let position = |role: &str| mix.iter().position(|(name, _)| *name == role);
    let mut lines = VecDeque::new();
    for (from, (role, own)) in mix.iter().enumerate() {
        let steps = || own.role(role).unwrap().states.iter().flatten();
        for to in (0..mix.len()).filter(|&to| steps().any(|step| step.peer == mix[to].0)) {
            lines.push_back((from, to, Line::Hello(openings[from].hello(mix[to].0).into())));
        }
    }
    while let Some((from, to, line)) = lines.pop_front() {
        if openings[to].receive(mix[from].0, line).is_err() {
            return false;
        }
        for (peer, answers) in openings[to].outgoing() {
            lines.extend(answers.into_iter().map(|line| (to, position(&peer).unwrap(), line)));
        }
    }
    openings.iter().all(|opening| opening.verdict().is_ok_and(|go| go))
}

#[test]
fn roles_that_may_be_left_running_join_and_no_other_joins_them() {
    for &(old, new, _) in CHANGES {
        let changes = changes(old, new);
        let [before, after] = [old, new].map(|text| contract(verified(text)[0]));
        let roles = |wanted: &[Status]| {
            let roles =
                changes.iter().enumerate().filter(|(_, change)| wanted.contains(&change.status));
            roles.fold(0, |set, (at, _)| set | 1 << at)
        };
        let opens_with_old = |set: usize| {
            let version = |at: usize| if set >> at & 1 == 1 { &before } else { &after };
            opens(&Vec::from_iter(
                after.roles.iter().enumerate().map(|(at, role)| (&*role.role, version(at))),
            ))
        };
        let safe = roles(&[Status::Unchanged, Status::Safe]);
        let mixes = || (0..=safe).filter(|set| set & !safe == 0);
        assert!(mixes().all(opens_with_old), "{new}");
        for broken in (0..changes.len()).filter(|at| roles(&[Status::Redeploy]) >> at & 1 == 1) {
            // If it is the only role to differ, the others are as good as old too.
            let is_alone = (after.roles.iter().enumerate())
                .all(|(at, role)| at == broken || before.roles.contains(role));
            assert!(
                is_alone || !mixes().all(|set| opens_with_old(set | 1 << broken)),
                "{new}: {broken}"
            );
        }
    }
}

#[test]
fn generated_systems_run_with_the_queues_that_they_need() {
    let scratch = Scratch::new("systems", &["runtime"]);
    scratch.write(
        "systems.proto",
        "Ask = !Request(u32).?Response(u32)
        system Swap {
          role A = !Part.!Part.!Part.?Part.?Part.?Part
          role B = !Part.!Part.!Part.?Part.?Part.?Part
        }
        system Unheard { role A = C!Hi, role B = End, role C = &{ A?Hi, A?Never(u8), B?Hi } }",
    );
    let args = ["generate", "systems.proto", "--out", "src/protocols", "--stubs"];
    let stubs = mpst(&scratch.folder, &args, "").stdout;
    let cramped = "Options::new().capacity(1).timeout(std::time::Duration::from_secs(60))";
    assert!(stubs.contains("Options::new()"));
    scratch.write("src/main.rs", &stubs.replace("Options::new()", cramped));
    assert_eq!(scratch.cargo(&["run", "--quiet"]).lines().count(), 2 + 6 + 1);
}
