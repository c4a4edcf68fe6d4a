//! The places in a syntax tree where a chooser can tell another role what it chose.

use smol_str::SmolStr;

use crate::limits::descend;
use crate::source::Span;
use crate::syntax::ast::{Arm, Block, File, ItemKind, Message, Name, Route, Step, StepKind};

/// The start of a branch.
#[derive(Clone, Copy)]
pub enum Site<'a> {
    /// Just after the label.
    Arm(&'a Arm),
    Block(&'a Block),
}

/// A message to add.
pub struct Tell<'a> {
    pub site: Site<'a>,
    /// The head of the choice that it reports.
    pub choice: Span,
    pub from: SmolStr,
    pub to: SmolStr,
    pub label: SmolStr,
}

impl<'a> Site<'a> {
    /// The whole branch.
    pub fn span(self) -> Span {
        match self {
            Self::Arm(Arm { message, body }) => {
                message.span.to(body.as_ref().map_or(message.span, |body| body.span))
            }
            Self::Block(block) => block.span,
        }
    }

    /// The label that the branch opens with.
    pub fn label(self) -> Option<&'a SmolStr> {
        match self {
            Self::Arm(arm) => Some(&arm.message.label.text),
            Self::Block(block) => block.walk().find_map(|step| sent(step)?.1.next()),
        }
    }
}

/// The body of the protocol that holds the choice with this `head`, and that choice's branches.
/// A branch that opens with a further choice stands for the branches of that one.
pub fn of_choice(file: &File, head: Span) -> Option<(&Block, Vec<Site<'_>>)> {
    let mut bodies = file.items.iter().filter_map(|item| match &item.kind {
        ItemKind::Protocol(protocol) if item.span.contains(head) => Some(&protocol.body),
        _ => None,
    });
    let body = bodies.next()?;
    let is_choice = |step: &&Step| matches!(step.kind, StepKind::Branch(..) | StepKind::Choice(..));
    let mut pending =
        vec![body.walk().filter(is_choice).find(|step| step.span.start == head.start)?];
    let mut sites = Vec::new();
    while let Some(step) = pending.pop() {
        if let StepKind::Branch(_, arms) = &step.kind {
            sites.extend(arms.iter().map(Site::Arm));
            continue;
        }
        for block in step.blocks() {
            match block.steps.first().filter(is_choice) {
                Some(inner) => pending.push(inner),
                None => sites.push(Site::Block(block)),
            }
        }
    }
    sites.sort_by_key(|site| site.span());
    Some((body, sites))
}

/// The labels that `from` sends to `to` anywhere in `body`.
pub fn labels_between<'a>(body: &'a Block, from: &str, to: &str) -> Vec<&'a SmolStr> {
    let is_between =
        |route: &Route| route.from.text == from && route.to.iter().any(|name| name.text == to);
    body.walk()
        .filter_map(sent)
        .filter(|(route, _)| is_between(route))
        .flat_map(|(_, labels)| labels)
        .collect()
}

fn sent(step: &Step) -> Option<(&Route, impl Iterator<Item = &SmolStr>)> {
    let (route, message, arms) = match &step.kind {
        StepKind::Send(route, message) => (route, Some(message), &[][..]),
        StepKind::Branch(route, arms) => (route, None, arms.as_slice()),
        _ => return None,
    };
    Some((
        route,
        message
            .into_iter()
            .chain(arms.iter().map(|arm| &arm.message))
            .map(|message| &message.label.text),
    ))
}

/// Adds `tells` to a copy of the tree that their sites are in.
pub fn insert(file: &mut File, tells: &[Tell]) {
    for item in &mut file.items {
        if let ItemKind::Protocol(protocol) = &mut item.kind {
            insert_within(&mut protocol.body, tells);
        }
    }
}

fn insert_within(block: &mut Block, tells: &[Tell]) {
    let added =
        |site: Span| tells.iter().filter(move |tell| tell.site.span() == site).map(Tell::step);
    for step in &mut block.steps {
        let branches: Vec<(Span, &mut Block)> = match &mut step.kind {
            StepKind::Branch(_, arms) => arms
                .iter_mut()
                .map(|arm| (Site::Arm(arm).span(), arm.body.get_or_insert_default()))
                .collect(),
            StepKind::Choice(_, branches) => {
                branches.iter_mut().map(|branch| (branch.span, branch)).collect()
            }
            StepKind::Group(inner) => vec![(Span::default(), inner)],
            _ => continue,
        };
        for (site, branch) in branches {
            descend(|| insert_within(branch, tells));
            branch.steps.splice(..0, added(site));
        }
    }
}

impl Tell<'_> {
    fn step(&self) -> Step {
        let span = Span::at(self.site.span().start);
        let name = |text: &SmolStr| Name { text: text.clone(), span };
        let message =
            Message { span, label: name(&self.label), payload: None, gifts: Box::default() };
        Step {
            span,
            kind: StepKind::Send(
                Route { from: name(&self.from), to: vec![name(&self.to)] },
                message,
            ),
        }
    }
}
