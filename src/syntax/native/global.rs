//! Global types and messages.

use super::{Pair, Reader, Rule};
use crate::source::Span;
use crate::syntax::ast::{Arm, Block, Field, Handover, Message, Route, Step, StepKind, Type};
use crate::syntax::parts::{Parts, name_at};

impl Reader<'_> {
    pub(super) fn block(&mut self, pair: Pair) -> Block {
        let span = self.span(&pair);
        let pairs = pair.into_inner();
        let mut steps = Vec::with_capacity(pairs.len());
        steps.extend(pairs.filter_map(|pair| self.step(pair)));
        Block { span, steps }
    }

    pub(super) fn step(&mut self, pair: Pair) -> Option<Step> {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::plain => self.plain(&pair),
            Rule::interaction => self.interaction(Parts::of(pair)),
            Rule::choice => {
                let mut parts = Parts::of(pair);
                let at = self.name(parts.need());
                StepKind::Choice(at, parts.map(|branch| self.block(branch)).collect())
            }
            Rule::group => StepKind::Group(self.block(pair)),
            Rule::recursion => StepKind::Loop(self.name(Parts::of(pair).need())),
            Rule::jump => StepKind::Jump(self.name(pair)),
            Rule::call => {
                let mut parts = Parts::of(pair);
                StepKind::Call(self.name(parts.need()), self.names(parts))
            }
            Rule::end => StepKind::End,
            _ => {
                self.recover(&pair);
                return None;
            }
        };
        Some(Step { span, kind })
    }

    fn plain(&self, pair: &Pair) -> StepKind {
        let (mut start, mut words) =
            (pair.as_span().start(), pair.as_str().as_bytes().split(|&byte| byte == b' '));
        let [from, _arrow, to, label] = std::array::from_fn(|_| {
            let word = words.next().unwrap_or_default();
            let name = start..start + word.strip_suffix(b":").unwrap_or(word).len();
            start += word.len() + 1;
            self.source.span_of(name)
        });
        let [from, to, label] = [from, to, label].map(|span| name_at(self.source, span));
        let message = Message { span: label.span, label, payload: None, gifts: Box::default() };
        StepKind::Send(Route { from, to: vec![to] }, message)
    }

    fn interaction(&mut self, mut parts: Parts<Rule>) -> StepKind {
        let from = self.name(parts.need());
        let mut to = vec![self.name(parts.need())];
        to.extend(std::iter::from_fn(|| parts.eat(Rule::role)).map(|role| self.name(role)));
        let route = Route { from, to };
        match parts.eat(Rule::arms) {
            Some(arms) => {
                StepKind::Branch(route, Parts::of(arms).filter_map(|arm| self.arm(arm)).collect())
            }
            None => StepKind::Send(route, self.message(&mut parts)),
        }
    }

    fn arm(&mut self, pair: Pair) -> Option<Arm> {
        if pair.as_rule() == Rule::bad_arm {
            self.recover(&pair);
            return None;
        }
        let mut parts = Parts::of(pair);
        let message = self.message(&mut parts);
        let mut body = parts.next().map(|body| self.block(body));
        // Without brackets to end it, a body would also take in the layout after its last step.
        if let Some(body) = &mut body {
            body.span.end = body.steps.last().map_or(body.span.start, |last| last.span.end);
        }
        Some(Arm { message, body })
    }

    pub(super) fn message(&self, parts: &mut Parts<Rule>) -> Message {
        let label = self.name(parts.need());
        let mut span: Span = label.span;
        let payload = parts.eat(Rule::payload).map(|payload| {
            span = span.to(self.span(&payload));
            Parts::of(payload).map(|field| self.field(field)).collect()
        });
        let mut gifts = Vec::new();
        while let Some(gift) = parts.eat(Rule::gift) {
            span = span.to(self.span(&gift));
            let mut parts = Parts::of(gift);
            let handover = match parts.need().as_rule() {
                Rule::grants => Handover::Grants,
                _ => Handover::Transfers,
            };
            gifts.extend(parts.map(|capability| (handover, self.name(capability))));
        }
        Message { span, label, payload, gifts: gifts.into() }
    }

    pub(super) fn field(&self, pair: Pair) -> Field {
        if pair.as_rule() == Rule::type_use {
            return Field { name: None, ty: self.ty(pair) };
        }
        let mut parts = Parts::of(pair);
        Field { name: Some(self.name(parts.need())), ty: self.ty(parts.need()) }
    }

    pub(super) fn ty(&self, pair: Pair) -> Type {
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let path = self.names(std::iter::from_fn(|| parts.eat(Rule::type_name)));
        Type { span, path, arguments: parts.map(|argument| self.ty(argument)).collect() }
    }
}
