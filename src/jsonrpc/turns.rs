//! Checks that requests and replies alternate on every path.

use rustc_hash::FxHashSet;

use super::{Uses, bad, steps};
use crate::diagnostic::Diagnostic;
use crate::model::{Machine, Protocol, StateId};
use crate::rpc::{Rule, Side, Traffic};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Point {
    state: StateId,
    is_asking: [bool; 2],
    has_closed: [bool; 2],
}

pub(super) fn check(protocol: &Protocol, uses: &Uses<'_>) -> Vec<Diagnostic> {
    let rules = |from, label| uses[&(from, label)].rules.iter().map(|(rule, _)| rule);
    let is_any_error = |rule: &Rule| rule.traffic == Traffic::Error && rule.conditions.is_empty();
    let name = |side: Side| &protocol.roles[side as usize].name;

    let start = Point { state: Machine::INITIAL, is_asking: [false; 2], has_closed: [false; 2] };
    let (mut pending, mut seen) = (vec![start], FxHashSet::from_iter([start]));
    let mut findings = Vec::new();
    while let Some(point) = pending.pop() {
        for (from, label, step) in steps(protocol, point.state) {
            let (sender, peer) = (name(from), name(from.other()));
            let mut asks = false;
            for rule in rules(from, label) {
                let mut next = Point { state: step.target, ..point };
                let (fault, help) = match rule.traffic {
                    _ if point.has_closed[from] => (
                        format!("{sender} sends `{label}` after its `eof`"),
                        "make `eof` the last thing that a role sends",
                    ),
                    Traffic::Request(_) if point.is_asking[from] => (
                        format!("{sender} sends `{label}` while its last request is unanswered"),
                        "add the reply in between, or bind the earlier label as a notification",
                    ),
                    Traffic::Result | Traffic::Error if !point.is_asking[from.other()] => (
                        format!("`{label}` is a reply, but {peer} has no request open here"),
                        "put a request before it; the first role of the protocol is the client",
                    ),
                    _ => {
                        let is_request = matches!(rule.traffic, Traffic::Request(_));
                        asks |= is_request;
                        next.is_asking[from] |= is_request;
                        next.is_asking[from.other()] &= !rule.traffic.is_reply();
                        next.has_closed[from] = rule.traffic == Traffic::Eof;
                        pending.extend(seen.insert(next).then_some(next));
                        continue;
                    }
                };
                findings.push(bad(step.span, fault, help));
                break;
            }
            let may_fail = |(by, reply, _)| by != from && rules(by, reply).any(is_any_error);
            if asks && !steps(protocol, step.target).any(may_fail) {
                let message = format!("`{label}` has no branch for an error reply");
                findings.push(Diagnostic::warning("no-error-branch", step.span, message).help(
                    "any request can fail or be cancelled, and the conversation could not go on; \
                     add a branch whose label is bound to `error`",
                ));
            }
        }
    }
    findings
}
