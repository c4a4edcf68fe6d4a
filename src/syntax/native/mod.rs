//! The parser for mpst's own notation.

mod errors;
mod global;
mod items;
mod local;

use heck::ToUpperCamelCase;
use pest::Parser;

use super::ast::{Block, File, Form, Item, ItemKind, Name, Protocol};
use super::scan::{scan, slash_comment};
use super::{expected, parts};
use crate::diagnostic::Diagnostic;
use crate::limits::Limits;
use crate::source::{Source, Span};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/mpst.pest"]
struct Grammar;

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

/// Parses one file, adding each syntax error to `diagnostics`. What did not parse is left out of
/// the tree and listed in [`File::junk`].
pub fn parse(source: &Source, limits: &Limits, diagnostics: &mut Vec<Diagnostic>) -> File {
    let mut reader = Reader { source, junk: Vec::new(), diagnostics: Vec::new() };
    let mut file = File { span: source.span(), ..File::default() };
    match scan(source, limits, slash_comment) {
        Ok(scan) => {
            file.items = scan.with_stack(|| reader.file());
            file.comments = scan.comments;
        }
        Err(error) => reader.reject(file.span, *error),
    }
    if !reader.junk.is_empty() && is_protobuf(source.text()) {
        reader.junk = vec![file.span];
        reader.diagnostics = vec![errors::protobuf(source)];
    }
    diagnostics.append(&mut reader.diagnostics);
    file.junk = reader.junk;
    file.junk.sort();
    file
}

/// Whether `text` is recognisably a Protocol Buffers file.
pub fn is_protobuf(text: &str) -> bool {
    // Protocol Buffers gives itself away early, and unclosed comments would make this quadratic.
    Grammar::parse(Rule::protobuf, &text[..text.floor_char_boundary(16 << 10)]).is_ok()
}

/// Whether `text` can be written as a name, without quotes.
pub fn is_name(text: &str) -> bool {
    if text.is_ascii() {
        let is_part = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        return text.starts_with(|c: char| !c.is_ascii_digit()) && text.bytes().all(is_part);
    }
    Grammar::parse(Rule::role, text).is_ok_and(|pairs| pairs.as_str() == text)
}

/// Turns pest's nodes into the syntax tree.
struct Reader<'a> {
    source: &'a Source,
    junk: Vec<Span>,
    diagnostics: Vec<Diagnostic>,
}

impl Reader<'_> {
    fn file(&mut self) -> Vec<Item> {
        let pairs = match Grammar::parse(Rule::file, self.source.text()) {
            Ok(pairs) => pairs,
            Err(error) => {
                let at = expected::stop(error).0;
                self.reject(self.source.span(), expected::expected(self.source, at, &[]));
                return Vec::new();
            }
        };
        let (mut items, mut bare) = (Vec::new(), Block::default());
        let mut bare_index = None;
        for pair in pairs {
            if pair.as_rule() == Rule::bad_statement {
                self.recover(&pair);
            } else if let Some(item) = self.item(&pair) {
                items.push(item);
            } else if let Some(step) = self.step(pair) {
                if bare_index.replace(items.len()).is_some_and(|index| index != items.len()) {
                    self.reject(step.span, errors::split_steps(step.span));
                }
                bare.steps.push(step);
            }
        }
        if let (Some(index), Some(first), Some(last)) =
            (bare_index, bare.steps.first(), bare.steps.last())
        {
            let span = first.span.to(last.span);
            let name = Name { text: self.name_of_file().into(), span: Span::at(span.start) };
            bare.span = span;
            let protocol = Protocol { name, form: Form::Bare, roles: None, body: bare };
            items.insert(index, Item { span, kind: ItemKind::Protocol(protocol) });
        }
        items
    }

    /// `two-buyers.proto` gives `TwoBuyers`.
    fn name_of_file(&self) -> String {
        let stem = self.source.path().file_stem().unwrap_or_default();
        let name = stem.to_string_lossy().to_upper_camel_case();
        [name.clone(), format!("Protocol{name}")]
            .into_iter()
            .find(|name| is_name(name))
            .unwrap_or_else(|| "Protocol".into())
    }

    fn reject(&mut self, junk: Span, error: Diagnostic) {
        self.junk.push(junk);
        self.diagnostics.push(error);
    }

    fn recover(&mut self, junk: &Pair) {
        self.reject(self.span(junk), errors::explain(self.source, junk));
    }

    fn span(&self, pair: &Pair) -> Span {
        parts::span(self.source, pair)
    }

    fn name(&self, pair: Pair) -> Name {
        parts::name(self.source, &pair)
    }

    fn names<'i>(&self, pairs: impl Iterator<Item = Pair<'i>>) -> Vec<Name> {
        pairs.map(|pair| self.name(pair)).collect()
    }
}
