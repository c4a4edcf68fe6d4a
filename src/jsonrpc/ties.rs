//! Finds patterns that one message fits equally well.

use super::{Use, Uses};
use crate::diagnostic::Diagnostic;
use crate::rpc::Rule;

pub(super) fn check(uses: &Uses<'_>) -> Vec<Diagnostic> {
    let mut all: Vec<_> = (uses.values())
        .flat_map(|used| used.rules.iter().map(move |(rule, span)| (rule, *span, used)))
        .collect();
    all.sort_by_key(|&(rule, span, _)| (rule.from, &rule.traffic, span));

    let mut errors = Vec::new();
    for rivals in all.chunk_by(|(a, ..), (b, ..)| (a.from, &a.traffic) == (b.from, &b.traffic)) {
        for (index, &(rule, span, used)) in rivals.iter().enumerate() {
            let tie = rivals[..index].iter().find(|&&(other, _, other_used)| {
                // Elsewhere in the protocol, a call that fits both would get in under either name.
                let is_loophole = || !rule.traffic.is_reply() && !has_same_tests(rule, other);
                rule.label != other.label
                    && overlap(rule, other)
                    && (is_loophole() || meet(used, other_used))
                    && !rivals.iter().any(|(third, ..)| settles(third, rule, other))
            });
            errors.extend(tie.map(|&(other, other_span, _)| {
                let (first, second) = (&other.label, &rule.label);
                let message = format!("one message could be both `{first}` and `{second}`");
                Diagnostic::error("ambiguous-binding", span, message)
                    .label(other_span, "it can match this")
                    .label(span, "and this, and neither is more specific")
                    .help(if has_same_tests(rule, other) {
                        "tell them apart with `where`"
                    } else {
                        "test one field for different values, or give one of them a further pattern \
                         with the tests of both"
                    })
            }));
        }
    }
    errors
}

fn has_same_tests(a: &Rule, b: &Rule) -> bool {
    a.conditions.len() == b.conditions.len()
        && a.conditions.iter().all(|test| b.conditions.contains(test))
}

fn overlap(a: &Rule, b: &Rule) -> bool {
    !a.conditions.iter().any(|test| b.conditions.iter().any(|other| test.contradicts(other)))
        && !a.refines(b)
        && !b.refines(a)
}

/// Whether `third` wins every message that fits both `a` and `b`.
fn settles(third: &Rule, a: &Rule, b: &Rule) -> bool {
    let is_implied = |test| a.conditions.contains(test) || b.conditions.contains(test);
    third.refines(a) && third.refines(b) && third.conditions.iter().all(is_implied)
}

/// Whether one state offers both.
fn meet(a: &Use, b: &Use) -> bool {
    let (few, many) = if a.states.len() < b.states.len() { (a, b) } else { (b, a) };
    few.states.iter().any(|state| many.states.binary_search(state).is_ok())
}
