//! Coherence faults in the user's own names, each cause once.

use petgraph::graph::EdgeIndex;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::Context;
use super::coherence::Fault;
use super::witness::{Tracer, Witness};
use crate::diagnostic::{Diagnostic, Event, EventKind, list};
use crate::limits::{Budget, Limit};
use crate::model::{InteractionGraph, Machine, RoleId, StateId};
use crate::source::Span;

/// Each explanation searches the whole graph, so a protocol gets only so many.
const MOST_EXPLAINED: usize = 64;
/// A run counts as one more explanation for each so many steps.
const LONG_RUN: usize = 4096;

/// A role that does not learn enough of a choice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Untold {
    pub role: SmolStr,
    pub chooser: SmolStr,
    /// Whom it waits for, if the branch has nothing more for it.
    pub awaited: Option<SmolStr>,
    /// The head of the choice, which is also where the diagnostic is.
    pub choice: Span,
    /// The first message of the branch in which it goes wrong.
    pub branch: Span,
}

/// The faults of one protocol.
pub struct Faults<'a> {
    context: Context<'a>,
    graph: &'a InteractionGraph,
    /// Each diagnostic, with the roles that it holds for.
    found: Vec<(Diagnostic, Vec<Untold>)>,
    attempts: usize,
    unexplained: Vec<RoleId>,
}

impl<'a> Faults<'a> {
    pub fn new(context: Context<'a>, graph: &'a InteractionGraph) -> Self {
        Self { context, graph, found: Vec::new(), attempts: 0, unexplained: Vec::new() }
    }

    pub fn add_plain(&mut self, diagnostic: Diagnostic) {
        if !self.found.iter().any(|(known, _)| known.labels == diagnostic.labels) {
            self.found.push((diagnostic, Vec::new()));
        }
    }

    /// Explains a fault of `view`, the last of the `views` built so far.
    pub fn add(
        &mut self,
        role: RoleId,
        views: &Machine,
        view: StateId,
        fault: &Fault,
        budget: &mut Budget,
    ) -> Result<(), Limit> {
        self.attempts += 1;
        if self.attempts > MOST_EXPLAINED {
            self.unexplained.push(role);
            return Ok(());
        }
        let mut tracer = Tracer { graph: self.graph, role, budget };
        let witness = tracer.witness(views, view, fault)?;
        let branch = witness.path[witness.fork];
        let untold = Untold {
            role: self.context.role(role).clone(),
            chooser: self.sender(branch).clone(),
            choice: self.graph.petgraph()[self.graph.source(branch)]
                .choice
                .unwrap_or(self.graph[branch].span),
            branch: self.graph[branch].span,
            awaited: matches!(fault, Fault::Finish(_))
                .then(|| self.sender(witness.other_step).clone()),
        };
        if self
            .found
            .iter()
            .flat_map(|(_, roles)| roles)
            .any(|known| (&known.role, known.choice) == (&untold.role, untold.choice))
        {
            return Ok(());
        }
        let diagnostic = self.describe(&mut tracer, fault, &witness, &untold)?;
        let is_same_cause = |(known, roles): &&mut (Diagnostic, Vec<Untold>)| {
            known.code == diagnostic.code
                && roles.first().is_some_and(|first| first.branch == untold.branch)
        };
        match self.found.iter_mut().find(is_same_cause) {
            Some((_, roles)) => roles.push(untold),
            None => {
                self.attempts += diagnostic.run.len() / LONG_RUN;
                self.found.push((diagnostic, vec![untold]));
            }
        }
        Ok(())
    }

    pub fn into_diagnostics(mut self, untold: &mut Vec<Untold>) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for (mut diagnostic, mut roles) in self.found {
            if roles.len() > 1 {
                let others = list(roles[1..].iter().map(|other| &other.role), "and");
                diagnostic.message += &format!(" (and likewise {others})");
            }
            diagnostics.push(diagnostic);
            untold.append(&mut roles);
        }
        self.unexplained.dedup();
        if !self.unexplained.is_empty() {
            let roles = list(self.unexplained.iter().map(|&role| self.context.role(role)), "and");
            let error = Diagnostic::error(
                "limit",
                Span::at(self.context.global.span.end),
                format!("more faults, of {roles}, are not listed"),
            );
            diagnostics.push(error.help("repair those that are listed, and check again"));
        }
        diagnostics
    }

    fn describe(
        &self,
        tracer: &mut Tracer,
        fault: &Fault,
        witness: &Witness,
        untold: &Untold,
    ) -> Result<Diagnostic, Limit> {
        let Untold { role, chooser, choice, branch, .. } = untold;
        let Witness { path, other_step: lure, .. } = witness;
        let (last, lure_span, lure_label) =
            (path[path.len() - 1], self.graph[*lure].span, self.label(*lure));
        let start = |code, message| {
            Diagnostic::error(code, *choice, message)
                .label(*choice, format!("{chooser} chooses here"))
        };
        let tell = format!("send {role} a message that tells it which branch {chooser} chose");
        let mut run: Vec<_> =
            path.iter().map(|&edge| self.event(EventKind::Exchange, edge)).collect();
        let mut error = match fault {
            Fault::Finish(_) => {
                let ending = tracer.path_to_end(self.graph.target(last))?;
                run.extend(
                    ending.iter().flatten().map(|&edge| self.event(EventKind::Exchange, edge)),
                );
                let others = if ending.is_some() {
                    "the protocol is over"
                } else {
                    "the others go on forever"
                };
                note(
                    &mut run,
                    format!("{others}, but {role} still waits for {}", self.sender(*lure)),
                );
                start("deadlock", format!("deadlock: {role} can wait forever for {lure_label}"))
                    .label(lure_span, format!("{role} waits for this"))
                    .label(*branch, format!("but in this branch {role} hears nothing more"))
                    .help(format!("tell {role} in this branch that its part is over"))
            }
            Fault::Send(_) => {
                run.push(self.event(EventKind::Send, *lure));
                note(
                    &mut run,
                    format!(
                        "wrong: this belongs to the branch `{}`",
                        self.event(EventKind::Send, witness.other_branch)
                    ),
                );
                let error = start(
                    "unknown-choice",
                    format!(
                        "{role} has to act on a choice of {chooser}'s that it is never told about"
                    ),
                )
                .label(lure_span, format!("{role} has to send this in one branch"));
                match tracer.next_step(self.graph.target(last))? {
                    Some(instead) => error.label(
                        self.graph[instead].span,
                        "but not in another, where its next step is this",
                    ),
                    None => error.label(*branch, "but nothing in this branch"),
                }
                .help(tell)
            }
            Fault::Mixed { .. } => {
                let due = self.label(last);
                run.splice(
                    path.len() - 1..,
                    [last, *lure].map(|edge| self.event(EventKind::Send, edge)),
                );
                note(&mut run, format!("{role} speaks out of turn, and leaves {due} unread"));
                start("mixed-choice", format!("orphaned send or deadlock: {role} cannot know whether to send {lure_label} or to wait for {due}"))
                    .label(lure_span, format!("in one branch {role} has to send this"))
                    .label(self.graph[last].span, "in another it has to wait for this")
                    .help(tell)
            }
            Fault::Receive { arrival, .. } => {
                let (due, early) = (self.label(last), arrival[arrival.len() - 1]);
                run[path.len() - 1].kind = EventKind::Send;
                note(&mut run, "sent, but slow to arrive".into());
                run.extend(self.overtaking(tracer.role, arrival));
                run.push(self.event(EventKind::Receive, early));
                note(
                    &mut run,
                    format!(
                        "too early: {}'s {due} should come first, so {role} is now in the wrong branch",
                        self.sender(last)
                    ),
                );
                let message = format!(
                    "race: {lure_label} from {} can overtake {due} from {}, and mislead {role}",
                    self.sender(early),
                    self.sender(last)
                );
                let error = start("race", message).label(
                    self.graph[last].span,
                    format!("in this branch {role} has to read this first"),
                );
                match self.graph[early].span == lure_span {
                    true => {
                        error.label(lure_span, "but this, from a later round, can arrive before it")
                    }
                    false => error
                        .label(self.graph[early].span, "but this can arrive before it")
                        .label(lure_span, "and is then taken for this"),
                }
                .help(tell)
            }
        };
        error.run = run;
        Ok(error)
    }

    /// The steps of `arrival` that can happen while `role` reads nothing.
    fn overtaking(&self, role: RoleId, arrival: &[EdgeIndex]) -> Vec<Event> {
        let mut blocked = FxHashSet::from_iter([role]);
        let mut events = Vec::new();
        for &edge in arrival {
            let (from, to) = (self.graph[edge].from, self.graph[edge].to);
            match (blocked.contains(&from), blocked.contains(&to)) {
                (true, _) => _ = blocked.insert(to),
                (false, true) => events.push(self.event(EventKind::Send, edge)),
                (false, false) => events.push(self.event(EventKind::Exchange, edge)),
            }
        }
        events
    }

    fn event(&self, kind: EventKind, edge: EdgeIndex) -> Event {
        let step = self.graph[edge];
        self.context.event(kind, step.from, step.to, step.message)
    }

    fn sender(&self, edge: EdgeIndex) -> &'a SmolStr {
        self.context.role(self.graph[edge].from)
    }

    fn label(&self, edge: EdgeIndex) -> String {
        crate::syntax::spell_label(self.context.vocabulary.label_of(self.graph[edge].message))
            .into()
    }
}

fn note(run: &mut [Event], text: String) {
    if let Some(last) = run.last_mut() {
        last.note = Some(text);
    }
}
