//! Global types and messages.

use super::page::{Blank, Brackets, Page};
use crate::limits::descend;
use crate::source::Span;
use crate::syntax::ast::{Arm, Block, Field, Handover, Message, Route, Step, StepKind, Type};

impl Page<'_> {
    pub(super) fn steps(&mut self, steps: &[Step], first: Blank) {
        descend(|| self.lines(steps, first, ".", |step| step.span.start, Self::step));
    }

    /// The rest of a block after its opening bracket.
    pub(super) fn block(&mut self, block: &Block, closer: &'static str) {
        let brackets = Brackets::block(block.span.end, closer, ".");
        descend(|| self.list(brackets, &block.steps, |step| step.span.start, Self::step));
    }

    fn step(&mut self, step: &Step) {
        let start = step.span.start;
        match &step.kind {
            StepKind::Send(route, message) => {
                self.route(route);
                self.message(message);
            }
            StepKind::Branch(route, arms) => {
                self.route(route);
                self.text("{");
                let only_jumps = arms.iter().map(steps_of).all(|steps| {
                    matches!(steps, [] | [Step { kind: StepKind::Jump(_) | StepKind::End, .. }])
                });
                let brackets = Brackets::braces(step.span.end, only_jumps);
                self.list(brackets, arms, |arm| arm.message.span.start, Self::arm);
            }
            StepKind::Choice(at, branches) => {
                self.token(start, "choice at ");
                self.name(at);
                self.joined(branches, " or", |page, branch| {
                    page.text(" {");
                    page.block(branch, "}");
                });
            }
            StepKind::Group(block) => {
                self.token(start, "(");
                self.block(block, ")");
            }
            StepKind::Loop(name) => self.loop_head(start, name),
            StepKind::Jump(name) => self.name(name),
            StepKind::Call(name, roles) => {
                self.token(start, "do ");
                self.name(name);
                self.parentheses(roles, |role| role.span, Self::name);
            }
            StepKind::End => self.token(start, "End"),
        }
    }

    fn route(&mut self, Route { from, to }: &Route) {
        self.name(from);
        let arrow = self.sign(from.span.end, " → ", " -> ");
        self.text(arrow);
        self.joined(to, ", ", Self::name);
        self.text(": ");
    }

    fn arm(&mut self, arm: &Arm) {
        self.message(&arm.message);
        let steps = steps_of(arm);
        let Some(first) = steps.first() else { return };
        self.text(":");
        let nests =
            matches!(first.kind, StepKind::Branch(..) | StepKind::Choice(..) | StepKind::Group(_));
        if nests || steps.len() > 1 || !self.beside(first.span.start, " ", |page| page.step(first))
        {
            self.level += 1;
            self.steps(steps, Blank::Never);
            self.level -= 1;
        }
    }

    pub(super) fn message(&mut self, message: &Message) {
        self.label(&message.label);
        if let Some(fields) = &message.payload {
            self.parentheses(fields, Field::span, Self::field);
        }
        let mut previous = None;
        for (handover, capability) in &message.gifts {
            self.text(if previous.is_some() { " and " } else { " " });
            self.text(match handover {
                _ if previous.replace(handover) == Some(handover) => "",
                Handover::Grants => "grants ",
                Handover::Transfers => "transfers ",
            });
            self.name(capability);
        }
    }

    pub(super) fn field(&mut self, field: &Field) {
        if let Some(name) = &field.name {
            self.name(name);
            self.text(": ");
        }
        self.ty(&field.ty);
    }

    pub(super) fn ty(&mut self, ty: &Type) {
        self.token(ty.span.start, if ty.path.is_empty() { "()" } else { "" });
        self.joined(&ty.path, "::", |page, part| page.text(&part.text));
        if !ty.arguments.is_empty() {
            self.text("<");
            self.joined(&ty.arguments, ", ", Self::ty);
            self.text(">");
        }
    }

    /// `(a, b)`
    pub(super) fn parentheses<T>(
        &mut self,
        items: &[T],
        span: impl Fn(&T) -> Span,
        print: impl Fn(&mut Self, &T),
    ) {
        let Some(last) = items.last() else { return self.text("()") };
        let end = self.trivia.sign_after(span(last).end);
        self.text("(");
        let brackets = Brackets { end, closer: ")", padding: Some(""), separator: "," };
        self.list(brackets, items, |item| span(item).start, print);
    }
}

impl Field {
    pub(super) fn span(&self) -> Span {
        self.name.as_ref().map_or(self.ty.span, |name| name.span.to(self.ty.span))
    }
}

fn steps_of(arm: &Arm) -> &[Step] {
    arm.body.as_ref().map_or(&[], |body| &body.steps)
}
