//! The rules about control flow: `dead-code`, `empty-loop` and `wrong-chooser`.

use fixedbitset::FixedBitSet;

use super::expand::Expanded;
use super::flow::{Choice, Flow, Node, NodeId};
use crate::automaton::components;
use crate::diagnostic::Diagnostic;
use crate::resolve::Global;
use crate::source::Span;

/// For each node that can be reached, the send, choice or end that it leads to without a message.
pub fn check_shape(
    global: &Global,
    Expanded { flow, sequels }: &Expanded,
) -> Result<Vec<NodeId>, Vec<Diagnostic>> {
    let reached = reachable(flow);
    let is_reached = |node: NodeId| reached.contains(node.index());
    let dead = sequels.iter().filter(|&&(before, step, _)| is_reached(before) && !is_reached(step));
    let mut errors: Vec<_> =
        dead.map(|&(before, _, span)| dead_code(flow[before].span(), span)).collect();

    let silent = |node: u32| {
        let is_silent =
            reached.contains(node as usize) && !matches!(flow.0[node as usize], Node::Send(_));
        flow.0[node as usize]
            .successors()
            .filter(move |_| is_silent)
            .map(|next| next.index() as u32)
    };
    let mut landing: Vec<_> = (0..flow.0.len()).map(NodeId::new).collect();
    components(flow.0.len(), silent, |members| {
        let node = members[0];
        if members.len() > 1 || silent(node).any(|next| next == node) {
            errors
                .push(empty_loop(members.iter().filter_map(|&node| flow.0[node as usize].span())));
        } else if let Node::Goto(..) | Node::Call(_) = flow.0[node as usize] {
            silent(node).for_each(|next| landing[node as usize] = landing[next as usize]);
        }
    });
    for node in reached.ones() {
        if let Node::Choice(choice) = &flow.0[node] {
            let opening = |&(start, span): &(NodeId, Span)| {
                wrong_opening(global, choice, span, &flow[landing[start.index()]])
            };
            errors.extend(choice.branches.iter().filter_map(opening));
        }
    }
    if errors.is_empty() { Ok(landing) } else { Err(errors) }
}

fn reachable(flow: &Flow) -> FixedBitSet {
    let (mut reached, mut pending) = (FixedBitSet::with_capacity(flow.0.len()), vec![Flow::START]);
    while let Some(node) = pending.pop() {
        if !reached.put(node.index()) {
            pending.extend(flow[node].successors());
        }
    }
    reached
}

fn dead_code(before: Option<Span>, span: Span) -> Diagnostic {
    let mut error = Diagnostic::error("dead-code", span, "this step can never happen")
        .label(span, "never reached");
    error
        .labels
        .extend(before.map(|before| (before, "every run ends or goes round a loop here".into())));
    error.help("remove the step, or let a run go on to it")
}

fn empty_loop(spans: impl Iterator<Item = Span>) -> Diagnostic {
    let spans: Vec<_> = spans.collect();
    let [first, last] =
        [spans.iter().min(), spans.iter().max()].map(|span| span.copied().unwrap_or_default());
    let mut error = Diagnostic::error(
        "empty-loop",
        first,
        "this loop can go round forever without any message",
    );
    if first != last {
        error = error.label(first, "from here").label(last, "to here, nothing is sent");
    }
    error.help("send a message on every way round the loop")
}

fn wrong_opening(
    global: &Global,
    choice: &Choice,
    branch: Span,
    first: &Node,
) -> Option<Diagnostic> {
    let opener = match first {
        Node::Send(send) => Some(send.from),
        Node::Choice(inner) => Some(inner.at),
        Node::End => None,
        // The branch runs into an empty loop, which has its own error.
        Node::Goto(..) | Node::Call(_) => return None,
    };
    (opener != Some(choice.at)).then(|| {
        let chooser = global.role_name(choice.at);
        let fault = match opener {
            Some(other) => format!("starts with a message from {}", global.role_name(other)),
            None => "ends without any message".into(),
        };
        Diagnostic::error(
            "wrong-chooser",
            branch,
            format!("{chooser} makes this choice, but one branch {fault}"),
        )
        .label(choice.span, format!("only {chooser} knows what it chose"))
        .label(branch, format!("this branch {fault}"))
        .help(format!("start every branch with a message from {chooser}"))
    })
}
