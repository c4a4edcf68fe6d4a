//! Verdicts on random systems, against bounded execution.

use std::collections::HashMap;
use std::sync::LazyLock;

use fastrand::Rng;
use mpst::breaking::{Status, compare};
use mpst::limits::Limits;
use mpst::{Analysis, Options};

use crate::execution::{Team, protocol};
use crate::random::{LABELS, ROLES};
use crate::{analyse, drawn, hashes, projected, verified};

/// Gives up early on queues that keep growing.
fn analyse_briefly(text: &str) -> Analysis {
    let options =
        Options { limits: Limits { queue: 4, ..Limits::default() }, ..Options::default() };
    Analysis::new("test.proto".as_ref(), text.into(), &HashMap::new(), &options)
}

/// Random global types that are coherent.
fn coherent() -> impl Iterator<Item = (Rng, &'static str, &'static Team)> {
    static FOUND: LazyLock<Vec<(String, Team)>> = LazyLock::new(|| {
        (0..800).map(protocol).filter(|(text, _)| analyse(text).verified().is_some()).collect()
    });
    (0..).zip(&*FOUND).map(|(seed, (text, team))| (Rng::with_seed(seed), text.as_str(), team))
}

/// Checks `text`, whose last protocol is `team`, and has the oracle confirm the verdict if it can.
#[track_caller]
fn confirmed_verdict(team: &Team, text: &str) -> Option<&'static str> {
    let analysis = analyse_briefly(text);
    let context = || format!("{text}\n{}", drawn(&analysis));
    let Some(error) = analysis.diagnostics().iter().find(|diagnostic| diagnostic.is_error()) else {
        let bound = analysis.verified().unwrap().last().unwrap().queue_bound;
        assert!(team.is_live(bound)? && team.is_live(bound + 1) != Some(false), "{}", context());
        return Some(if bound == 1 { "proved" } else { "proved with longer queues" });
    };
    if !["departure", "inconclusive"].contains(&error.code) {
        let (config, length) = team.replay(&error.run).unwrap_or_else(|| panic!("{}", context()));
        assert!(team.is_doomed(config)?, "{}", context());
        assert!(team.shortest_plain_fault(1).is_none_or(|least| length <= least), "{}", context());
    }
    Some(error.code)
}

#[track_caller]
fn assert_seen(seen: &[&str], outcomes: &[&str]) {
    for outcome in outcomes {
        assert!(seen.contains(outcome), "no case was {outcome}");
    }
}

#[test]
fn proved_systems_run_safely_and_reported_runs_replay() {
    let verdicts = (0..300).filter_map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut team =
            if seed.is_multiple_of(3) { Team::hasty(&mut rng) } else { protocol(seed).1 };
        (0..rng.usize(..3)).for_each(|_| team.mutate(&mut rng));
        confirmed_verdict(&team, &team.text())
    });
    assert_seen(
        &Vec::from_iter(verdicts),
        &[
            "proved",
            "proved with longer queues",
            "deadlock",
            "orphaned-send",
            "unexpected-message",
            "starvation",
        ],
    );
}

#[test]
fn the_projections_of_a_coherent_protocol_parse_back_and_are_proved() {
    let reads_back = |text: &str| assert_eq!(hashes(&projected(text)), hashes(text), "{text}");
    assert!(coherent().inspect(|(_, text, _)| reads_back(text)).count() > 100);
}

#[test]
fn replacements_that_subtyping_accepts_run_safely() {
    let verdicts = Vec::from_iter(coherent().filter_map(|(mut rng, protocol, projections)| {
        let mut team = projections.clone();
        team.drop_sends(&mut rng);
        (0..rng.usize(..2)).for_each(|_| team.mutate(&mut rng));
        let text = format!("{protocol}system S implements P {{\n{}}}", team.entries());
        (team != *projections).then(|| confirmed_verdict(&team, &text))?
    }));
    assert_seen(&verdicts, &["proved", "departure", "starvation"]);
    let possible = ["proved", "departure", "starvation", "orphaned-send"];
    assert_eq!(verdicts.iter().find(|verdict| !possible.contains(verdict)), None);
}

#[test]
fn every_mix_of_roles_that_may_be_left_running_runs_safely() {
    let outcomes = coherent().filter_map(|(mut rng, protocol, new)| {
        let mut old = new.clone();
        old.drop_sends(&mut rng);
        (0..rng.usize(..2)).for_each(|_| old.mutate(&mut rng));
        let before = analyse_briefly(&old.text());
        let changes = compare(&before.verified()?[0], verified(protocol)[0], Limits::default());
        let safe = Vec::from_iter((0..4).filter(|&role| changes[role].status == Status::Safe));
        for subset in 1..1 << safe.len() {
            let mut mix = new.clone();
            (0..safe.len())
                .filter(|at| subset >> at & 1 == 1)
                .for_each(|at| mix.0[safe[at]] = old.0[safe[at]].clone());
            assert!(mix.is_live(1)?, "{protocol}{}\n{changes:?}", old.text());
        }
        Some(["none safe", "one safe", "several safe"][safe.len().min(2)])
    });
    assert_seen(&Vec::from_iter(outcomes), &["none safe", "one safe", "several safe"]);
}

/// A two-party type, and its dual by flipping each sign.
fn binary(seed: u64) -> [String; 2] {
    fn write(rng: &mut Rng, loops: usize, depth: usize) -> String {
        let payload = ["", "", "(u32)", "(goal: Vec<String>)"][rng.usize(..4)];
        let head = format!("μX{loops}.");
        match rng.usize(..6) {
            _ if depth == 0 && loops > 0 && rng.bool() => format!("X{}", rng.usize(..loops)),
            _ if depth == 0 => "End".into(),
            0..3 => format!(
                "{head}{}{}{payload}.{}",
                ["!", "?"][rng.usize(..2)],
                LABELS[rng.usize(..3)],
                write(rng, loops + 1, depth - 1)
            ),
            options => {
                let options = LABELS[..options - 2]
                    .iter()
                    .map(|label| format!("{label}{payload}: {}", write(rng, loops + 1, depth - 1)));
                let options = Vec::from_iter(options).join(", ");
                format!("{head}{}{{ {options} }}", ["⊕", "&"][rng.usize(..2)])
            }
        }
    }
    let text = write(&mut Rng::with_seed(seed), 0, seed as usize % 6);
    let flip = |sign| {
        "!?⊕&".chars().zip("?!&⊕".chars()).find(|pair| pair.0 == sign).map_or(sign, |pair| pair.1)
    };
    [text.clone(), text.chars().map(flip).collect()]
}

#[test]
fn the_dual_of_the_dual_is_the_type_itself() {
    for [written, flipped] in (0..100).map(binary) {
        let dual = |text: &str| mpst::local::duals(&verified(text));
        let written = format!("T = {written}");
        assert_eq!(hashes(&dual(&written)), hashes(&format!("T = {flipped}")), "{written}");
        assert_eq!(hashes(&dual(&dual(&written))), hashes(&written), "{written}");
    }
}

#[test]
fn a_type_and_its_dual_are_proved() {
    for [written, _] in (0..100).map(binary) {
        let dual = mpst::local::duals(&verified(&format!("T = {written}")));
        let text =
            format!("{dual}system S {{\nrole {} = {written}\nrole {} = T\n}}", ROLES[0], ROLES[1]);
        assert_eq!(Vec::from_iter(verified(&text).iter().map(|system| system.queue_bound)), [1]);
    }
}
