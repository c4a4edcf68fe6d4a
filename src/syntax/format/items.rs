//! Top-level declarations.

use unicode_width::UnicodeWidthStr;

use super::page::{Blank, Brackets, Page};
use crate::source::Span;
use crate::syntax::ast::{
    Form, Item, ItemKind, JsonRpc, Literal, Name, Party, Pattern, Protocol, RpcEntry, System,
    Traffic,
};

/// The `=` of JSON-RPC bindings line up, for labels up to this wide.
const ALIGNED: usize = 24;

impl Page<'_> {
    pub(super) fn items(&mut self, items: &[Item]) {
        let mut was_large = false;
        for item in items {
            let is_large = matches!(
                item.kind,
                ItemKind::Protocol(_) | ItemKind::System(_) | ItemKind::JsonRpc(_)
            );
            self.item(item, if is_large || was_large { Blank::Always } else { Blank::AsWritten });
            was_large = is_large;
        }
    }

    fn item(&mut self, item: &Item, blank: Blank) {
        let Span { start, end } = item.span;
        let mut head = |keyword| {
            self.line(start, blank);
            self.token(start, keyword);
        };
        match &item.kind {
            ItemKind::Import(path) => {
                head("import ");
                self.string(path);
            }
            ItemKind::Record(name, fields) => {
                head("message ");
                self.name(name);
                self.text(" {");
                let brackets = Brackets::braces(end, true);
                self.list(brackets, fields, |field| field.span().start, Self::field);
            }
            ItemKind::Alias(name, ty) => {
                head("type ");
                self.name(name);
                self.text(" = ");
                self.ty(ty);
            }
            ItemKind::Capability(name, labels) => {
                head("capability ");
                self.name(name);
                self.text(" {");
                self.list(
                    Brackets::braces(end, true),
                    labels,
                    |label| label.span.start,
                    Self::label,
                );
            }
            ItemKind::Protocol(Protocol { form: Form::Bare, body, .. }) => {
                self.steps(&body.steps, blank);
            }
            ItemKind::Protocol(protocol) => {
                head(if protocol.form == Form::Aux { "aux protocol " } else { "protocol " });
                self.protocol(protocol);
            }
            ItemKind::Definition(definition) => {
                head("");
                self.definition(definition);
            }
            ItemKind::System(system) => {
                head("system ");
                self.system(system, end);
            }
            ItemKind::JsonRpc(block) => {
                head("jsonrpc ");
                self.jsonrpc(block, end);
            }
        }
    }

    fn protocol(&mut self, protocol: &Protocol) {
        self.name(&protocol.name);
        if let Some(roles) = &protocol.roles {
            let span =
                |party: &Party| party.name.span.to(party.holds.last().unwrap_or(&party.name).span);
            self.parentheses(roles, span, |page, party| {
                page.name(&party.name);
                page.text(if party.holds.is_empty() { "" } else { " holds " });
                page.joined(&party.holds, " and ", Self::name);
            });
        }
        self.text(" {");
        self.block(&protocol.body, "}");
    }

    fn system(&mut self, system: &System, end: u32) {
        self.name(&system.name);
        if let Some(protocol) = &system.implements {
            self.text(" implements ");
            self.name(protocol);
        }
        self.text(" {");
        let brackets = Brackets::block(end, "}", "");
        self.list(brackets, &system.entries, |entry| entry.span.start, Self::definition);
    }

    fn jsonrpc(&mut self, block: &JsonRpc, end: u32) {
        let widths = block.entries.iter().filter_map(|(_, entry)| match entry {
            RpcEntry::Binding(label, _) => Some(self.label_width(label)),
            RpcEntry::Ambient(_) => None,
        });
        let widest = widths.filter(|&width| width <= ALIGNED).max().unwrap_or(0);
        let print = |page: &mut Self, (span, entry): &(Span, RpcEntry)| match entry {
            RpcEntry::Binding(label, patterns) => {
                page.label(label);
                page.text(&" ".repeat(widest.saturating_sub(page.label_width(label))));
                page.text(" = ");
                page.wrapped(patterns, " or", |pattern| pattern.span.start, Self::pattern);
            }
            RpcEntry::Ambient(methods) => {
                page.token(span.start, "ambient ");
                page.wrapped(methods, ",", |method| method.span.start, Self::string);
            }
        };
        self.name(&block.protocol);
        self.text(" {");
        self.list(Brackets::block(end, "}", ""), &block.entries, |(span, _)| span.start, print);
    }

    fn label_width(&self, label: &Name) -> usize {
        label.text.width() + 2 * usize::from(self.trivia.is_quote(label.span.start))
    }

    /// `items` with `joint` between them, on as few lines as will do.
    fn wrapped<T>(
        &mut self,
        items: &[T],
        joint: &str,
        start: impl Fn(&T) -> u32,
        print: impl Fn(&mut Self, &T),
    ) {
        let Some((first, rest)) = items.split_first() else { return };
        let margin = self.level;
        print(self, first);
        for item in rest {
            self.text(joint);
            self.fill(margin, start(item), " ", |page| print(page, item));
        }
        self.level = margin;
    }

    fn pattern(&mut self, pattern: &Pattern) {
        let (keyword, method) = match &pattern.traffic {
            Traffic::Request(method) => ("request ", Some(method)),
            Traffic::Notification(method) => ("notification ", Some(method)),
            Traffic::Result => ("result", None),
            Traffic::Error => ("error", None),
            Traffic::Eof => ("eof", None),
        };
        self.token(pattern.span.start, keyword);
        method.into_iter().for_each(|method| self.string(method));
        self.text(if pattern.conditions.is_empty() { "" } else { " where " });
        self.joined(&pattern.conditions, " and ", |page, (path, value)| {
            page.joined(path, ".", |page, key| match page.trivia.is_quote(key.span.start) {
                true => page.string(key),
                false => page.name(key),
            });
            page.text(" = ");
            match value {
                Literal::String(string) => page.string(string),
                Literal::Scalar(scalar) => page.name(scalar),
            }
        });
    }
}
