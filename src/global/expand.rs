//! Puts the callee's steps in place of each call.
//!
//! A callee is copied once for each list of roles and each place that it returns to. Recursion is
//! in tail position, so it comes back to a copy that exists.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::flow::{Flow, Node, NodeId};
use crate::limits::{Budget, Limit};
use crate::model::RoleId;
use crate::resolve::Global;
use crate::source::Span;

/// What one copied step keeps in memory by the end of the pipeline.
const COST_OF_STEP: usize = 100;

pub struct Expanded<'a> {
    pub flow: Cow<'a, Flow>,
    /// As [`Global::sequels`], for the callees too.
    pub sequels: Vec<(NodeId, NodeId, Span)>,
}

pub fn expand<'a>(
    root: &'a Global,
    globals: &[Global],
    budget: &mut Budget,
) -> Result<Expanded<'a>, Limit> {
    let (mut flow, mut sequels) = (Cow::Borrowed(&root.flow), root.sequels.clone());
    let mut copies = FxHashMap::default();
    let (mut added, mut next) = (0, 0);
    while let Some(node) = flow.0.get(next) {
        next += 1;
        let Node::Call(call) = node else { continue };
        let (mut call, flow) = (call.clone(), flow.to_mut());
        let (callee, base) = (&globals[call.callee.index()], flow.0.len());
        let place = |node: NodeId| match node {
            Flow::END => call.next,
            _ => NodeId::new(base + node.index() - Flow::START.index()),
        };
        let start = *copies
            .entry((call.callee, call.roles.clone(), call.next))
            .or_insert(place(Flow::START));
        if start == place(Flow::START) {
            let steps = &callee.flow.0[Flow::START.index()..];
            added += steps.len();
            if added > budget.limits.expansion {
                return Err(Limit::Expansion);
            }
            let arguments: usize = callee.flow.calls().map(|call| call.roles.len()).sum();
            budget.spend(COST_OF_STEP * steps.len() + 4 * arguments)?;
            flow.0.extend(steps.iter().map(|step| copy(step, &call.roles, place)));
            sequels.extend(
                callee
                    .sequels
                    .iter()
                    .map(|&(before, step, span)| (place(before), place(step), span)),
            );
        }
        call.next = start;
        flow.0[next - 1] = Node::Call(call);
    }
    Ok(Expanded { flow, sequels })
}

fn copy(node: &Node, roles: &[RoleId], place: impl Fn(NodeId) -> NodeId) -> Node {
    let cast = |role: RoleId| roles[role.index()];
    let mut node = node.clone();
    match &mut node {
        Node::End => {}
        Node::Goto(next, _) => *next = place(*next),
        Node::Send(send) => {
            (send.from, send.to, send.next) = (cast(send.from), cast(send.to), place(send.next))
        }
        Node::Choice(choice) => {
            choice.at = cast(choice.at);
            choice.branches.iter_mut().for_each(|(start, _)| *start = place(*start));
        }
        Node::Call(call) => {
            (call.roles, call.next) =
                (call.roles.iter().copied().map(cast).collect(), place(call.next))
        }
    }
    node
}
