//! Merges the branches of a choice for as long as they send the same messages.
//!
//! This is a subset construction over the flow. It raises `hidden-choice` where merged branches
//! part in a way that their chooser does not announce, and `payload-clash`.

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;

use super::flow::{Flow, Node, NodeId, Send};
use super::{Interaction, InteractionGraph, Point};
use crate::automaton::Subsets;
use crate::check::{Context, Stop};
use crate::diagnostic::Diagnostic;
use crate::limits::Budget;
use crate::model::{LabelId, RoleId};
use crate::source::Span;

/// A send that one member of a set can make next.
#[derive(Clone, Copy)]
struct Offer<'a> {
    key: (RoleId, RoleId, LabelId),
    member: u32,
    node: NodeId,
    send: &'a Send,
}

/// The choices that a set of several nodes has made and not yet announced: chooser and place.
type Pending = Vec<(RoleId, Span)>;

pub fn factor(
    context: Context,
    flow: &Flow,
    landing: &[NodeId],
    budget: &mut Budget,
) -> Result<InteractionGraph, Stop> {
    let land = |node: NodeId| landing[node.index()].index() as u32;
    let mut sets = Subsets::new(flow.0.len(), land(Flow::START));
    let mut pending: FxHashMap<usize, Pending> = FxHashMap::default();
    let mut graph = InteractionGraph::default();
    graph.0.add_node(Point::default());
    let (mut offers, mut targets, mut stack, mut errors) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut visits, mut visited) = (0, vec![0u32; flow.0.len()]);
    let mut set = 0;
    while set < sets.len() {
        let mut open = pending.remove(&set).unwrap_or_default();
        let inherited = open.len();
        offers.clear();
        for &member in sets.members(set) {
            visits += 1;
            stack.push(member);
            while let Some(node) = stack.pop() {
                budget.spend(1)?;
                match &flow.0[node as usize] {
                    _ if std::mem::replace(&mut visited[node as usize], visits) == visits => {}
                    Node::Send(send) => {
                        let key =
                            (send.from, send.to, context.vocabulary.message(send.message).label);
                        offers.push(Offer { key, member, node: NodeId::new(node as usize), send });
                    }
                    Node::Choice(choice) => {
                        open.extend((node == member).then_some((choice.at, choice.span)));
                        stack.extend(choice.branches.iter().map(|&(start, _)| land(start)));
                    }
                    _ => {}
                }
            }
        }
        offers.sort_unstable_by_key(|offer| (offer.key, offer.member, offer.node));
        let (node, first_edge) = (NodeIndex::new(set), graph.0.edge_count() as u32);
        set += 1;
        if let Some(error) =
            hidden_choice(context, sets.members(node.index()), &offers, &open[..inherited])
        {
            errors.push(error);
            continue;
        }
        let choice = open
            .iter()
            .rfind(|(chooser, _)| offers.first().is_some_and(|offer| offer.key.0 == *chooser));
        graph.0[node].choice = choice.map(|&(_, span)| span);
        let mut groups: Vec<_> = offers.chunk_by(|a, b| a.key == b.key).collect();
        groups.sort_by_key(|group| group[0].send.span);
        for group in groups {
            let Offer { node: origin, send: &Send { from, to, message, span, .. }, .. } = group[0];
            errors.extend(
                group[1..].iter().find_map(|other| clash(context, group[0].send, other.send)),
            );
            targets.clear();
            targets.extend(group.iter().map(|offer| land(offer.send.next)));
            let target = sets.number(&mut targets, budget)?;
            if target == graph.0.node_count() {
                graph.0.add_node(Point::default());
                if targets.len() > 1 {
                    pending.insert(target, still_open(&open, inherited, group));
                }
            }
            budget.spend(32)?;
            graph.0.add_edge(
                node,
                NodeIndex::new(target),
                Interaction { from, to, message, span, origin },
            );
        }
        graph.0[node].edges = first_edge..graph.0.edge_count() as u32;
    }
    if errors.is_empty() { Ok(graph) } else { Err(Stop::Errors(errors)) }
}

/// The inherited choices, and the one made here if `group` takes several of its branches.
fn still_open(open: &Pending, inherited: usize, group: &[Offer]) -> Pending {
    let mut still = open[..inherited].to_vec();
    if group.windows(2).any(|pair| pair[0].member == pair[1].member) {
        still.extend(
            open.get(inherited)
                .filter(|(chooser, _)| !still.iter().any(|(known, _)| known == chooser))
                .copied()
                .into_iter()
                .collect::<Vec<_>>(),
        );
    }
    still
}

/// Merged branches may part only by what a role that chose between them sends.
fn hidden_choice(
    context: Context,
    members: &[u32],
    offers: &[Offer],
    open: &[(RoleId, Span)],
) -> Option<Diagnostic> {
    let (&(chooser, choice), first, last) = (open.first()?, offers.first()?, offers.last()?);
    let chooser = context.role(chooser);
    let is_chooser = |offer: &Offer| open.iter().any(|&(role, _)| role == offer.key.0);
    let error = |message: String| {
        Diagnostic::error("hidden-choice", choice, message).label(
            choice,
            format!("{chooser} chooses here, and the branches open with the same messages"),
        )
    };
    let help =
        format!("let {chooser} announce its choice: start the branches with different labels");
    if members.contains(&(Flow::END.index() as u32)) {
        let receiver = context.role(first.send.to);
        let message = format!(
            "one branch ends where another goes on, so {receiver} cannot know whether to wait"
        );
        return Some(
            error(message)
                .label(first.send.span, "this comes in one branch, while another just ends")
                .help(help),
        );
    }
    let partial = offers.chunk_by(|a, b| a.key == b.key).find(|group| {
        !is_chooser(&group[0])
            && group.chunk_by(|a, b| a.member == b.member).count() < members.len()
    });
    let (odd, other) = match partial {
        Some(group) => {
            let lacks = |offer: &&Offer| {
                group.binary_search_by_key(&offer.member, |offer| offer.member).is_err()
            };
            (&group[0], offers.iter().find(lacks)?)
        }
        None if first.key.0 != last.key.0 => (first, last),
        None => return None,
    };
    let sender = context.role(odd.key.0);
    let error = error(format!("{sender} has to act on a choice that {chooser} never announces"));
    Some(
        error
            .label(odd.send.span, format!("{sender} sends this in one branch"))
            .label(other.send.span, "but another goes on with this")
            .help(help),
    )
}

fn clash(context: Context, first: &Send, second: &Send) -> Option<Diagnostic> {
    let places = [(first.message, first.span), (second.message, second.span)];
    (first.message != second.message || first.gifts != second.gifts)
        .then(|| context.payload_clash(first.to, places))
}
