//! Top-level declarations.

use super::{Pair, Reader, Rule};
use crate::syntax::ast::{
    Form, Item, ItemKind, JsonRpc, Literal, Party, Pattern, Protocol, RpcEntry, Traffic,
};
use crate::syntax::parts::Parts;

impl Reader<'_> {
    /// The declaration that `pair` is, unless it is a step.
    pub(super) fn item(&mut self, pair: &Pair) -> Option<Item> {
        let parts = || Parts::of(pair.clone());
        let named = || {
            let mut parts = parts();
            (self.name(parts.need()), parts)
        };
        let kind = match pair.as_rule() {
            Rule::import => ItemKind::Import(named().0),
            Rule::record => {
                let (name, fields) = named();
                ItemKind::Record(name, fields.map(|field| self.field(field)).collect())
            }
            Rule::alias => {
                let (name, mut rest) = named();
                ItemKind::Alias(name, self.ty(rest.need()))
            }
            Rule::capability => {
                let (name, entries) = named();
                ItemKind::Capability(name, self.names(entries))
            }
            Rule::protocol => ItemKind::Protocol(self.protocol(parts())),
            Rule::definition => ItemKind::Definition(self.definition(pair.clone())),
            Rule::system => ItemKind::System(self.system(parts())),
            Rule::jsonrpc => ItemKind::JsonRpc(self.jsonrpc(parts())),
            _ => return None,
        };
        Some(Item { span: self.span(pair), kind })
    }

    fn protocol(&mut self, mut parts: Parts<Rule>) -> Protocol {
        let form = if parts.eat(Rule::aux).is_some() { Form::Aux } else { Form::Named };
        let name = self.name(parts.need());
        let party = |mut parts: Parts<Rule>| Party {
            name: self.name(parts.need()),
            holds: self.names(parts),
        };
        let roles =
            parts.eat(Rule::roles).map(|list| Parts::of(list).map(Parts::of).map(party).collect());
        Protocol { name, form, roles, body: self.block(parts.need()) }
    }

    fn jsonrpc(&mut self, mut parts: Parts<Rule>) -> JsonRpc {
        let protocol = self.name(parts.need());
        let mut entries = Vec::new();
        for entry in parts {
            let span = self.span(&entry);
            match entry.as_rule() {
                Rule::ambient => {
                    entries.push((span, RpcEntry::Ambient(self.names(Parts::of(entry)))))
                }
                Rule::binding => {
                    let mut parts = Parts::of(entry);
                    let label = self.name(parts.need());
                    let patterns = parts.map(|pattern| self.pattern(pattern)).collect();
                    entries.push((span, RpcEntry::Binding(label, patterns)));
                }
                _ => self.recover(&entry),
            }
        }
        JsonRpc { protocol, entries }
    }

    fn pattern(&self, pair: Pair) -> Pattern {
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let head = parts.need();
        let traffic = match head.as_rule() {
            Rule::request => Traffic::Request(self.name(Parts::of(head).need())),
            Rule::notification => Traffic::Notification(self.name(Parts::of(head).need())),
            Rule::result => Traffic::Result,
            Rule::error => Traffic::Error,
            _ => Traffic::Eof,
        };
        let conditions = parts.map(Parts::of).map(|mut parts| {
            let path = self.names(std::iter::from_fn(|| parts.eat(Rule::key)));
            let value = match parts.eat(Rule::string) {
                Some(string) => Literal::String(self.name(string)),
                None => Literal::Scalar(self.name(parts.need())),
            };
            (path, value)
        });
        Pattern { span, traffic, conditions: conditions.collect() }
    }
}
