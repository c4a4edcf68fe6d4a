//! Local types and systems.

use super::{Pair, Reader, Rule};
use crate::model::Direction;
use crate::syntax::ast::{Action, Definition, Local, Menu, Prefix, System, Tail};
use crate::syntax::parts::Parts;

impl Reader<'_> {
    pub(super) fn system(&mut self, mut parts: Parts<Rule>) -> System {
        let name = self.name(parts.need());
        let implements = parts.eat(Rule::protocol_name).map(|name| self.name(name));
        let mut entries = Vec::new();
        for entry in parts {
            match entry.as_rule() {
                Rule::bad_entry => self.recover(&entry),
                _ => entries.push(self.definition(entry)),
            }
        }
        System { name, implements, entries }
    }

    pub(super) fn definition(&self, pair: Pair) -> Definition {
        let (span, is_role) = (self.span(&pair), pair.as_rule() == Rule::role_type);
        let mut parts = Parts::of(pair);
        Definition { span, is_role, name: self.name(parts.need()), body: self.local(parts.need()) }
    }

    fn local(&self, pair: Pair) -> Local {
        let mut local = Local { span: self.span(&pair), prefixes: Vec::new(), tail: None };
        for part in Parts::of(pair) {
            let span = self.span(&part);
            match part.as_rule() {
                Rule::action => {
                    local.prefixes.push(Prefix::Action(self.action(&mut Parts::of(part))))
                }
                Rule::recursion => {
                    local.prefixes.push(Prefix::Loop(self.name(Parts::of(part).need()), span))
                }
                Rule::end => local.tail = Some(Tail::End(span)),
                Rule::jump => local.tail = Some(Tail::Jump(self.name(part))),
                Rule::menu => local.tail = Some(Tail::Menu(self.menu(part))),
                _ => local.tail = Some(Tail::Group(Box::new(self.local(part)))),
            }
        }
        local
    }

    fn action(&self, parts: &mut Parts<Rule>) -> Action {
        let peer = parts.eat(Rule::role).map(|peer| self.name(peer));
        let sign = parts.eat(Rule::send).or_else(|| parts.eat(Rule::receive));
        let message = self.message(parts);
        let start =
            peer.as_ref().map(|peer| peer.span).or(sign.as_ref().map(|sign| self.span(sign)));
        let span = start.unwrap_or(message.span).to(message.span);
        Action { span, peer, direction: sign.map(direction), message }
    }

    fn menu(&self, pair: Pair) -> Menu {
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let peer = parts.eat(Rule::role).map(|peer| self.name(peer));
        let direction = direction(parts.need());
        let options = parts.map(Parts::of).map(|mut option| {
            let action = match option.eat(Rule::action) {
                Some(action) => self.action(&mut Parts::of(action)),
                None => self.action(&mut option),
            };
            (action, option.next().map(|rest| self.local(rest)))
        });
        Menu { span, peer, direction, options: options.collect() }
    }
}

fn direction(sign: Pair) -> Direction {
    match sign.as_rule() {
        Rule::send | Rule::select => Direction::Send,
        _ => Direction::Receive,
    }
}
