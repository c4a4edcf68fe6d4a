//! Reading pest's nodes, for either grammar.

use pest::RuleType;
use pest::iterators::{Pair, Pairs};
use unicode_normalization::UnicodeNormalization;

use super::ast::Name;
use crate::source::{Source, Span};

/// The children of a node, taken in order.
pub struct Parts<'a, R> {
    ahead: Option<Pair<'a, R>>,
    rest: Pairs<'a, R>,
}

impl<'a, R: RuleType> Parts<'a, R> {
    pub fn of(pair: Pair<'a, R>) -> Self {
        let mut rest = pair.into_inner();
        Self { ahead: rest.next(), rest }
    }

    /// The next child, if it is a `rule`.
    pub fn eat(&mut self, rule: R) -> Option<Pair<'a, R>> {
        if self.ahead.as_ref()?.as_rule() == rule { self.next() } else { None }
    }

    /// The next child, where the grammar guarantees one.
    pub fn need(&mut self) -> Pair<'a, R> {
        self.next().expect("the grammar requires this part")
    }
}

impl<'a, R: RuleType> Iterator for Parts<'a, R> {
    type Item = Pair<'a, R>;

    fn next(&mut self) -> Option<Self::Item> {
        std::mem::replace(&mut self.ahead, self.rest.next())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let length = self.rest.len() + usize::from(self.ahead.is_some());
        (length, Some(length))
    }
}

pub fn span<R: RuleType>(source: &Source, pair: &Pair<'_, R>) -> Span {
    let span = pair.as_span();
    source.span_of(span.start()..span.end())
}

pub fn name<R: RuleType>(source: &Source, pair: &Pair<'_, R>) -> Name {
    name_at(source, span(source, pair))
}

/// A name or a quoted string. Names are composed, as rustc does, so that the two ways of typing
/// `ä` are one.
pub fn name_at(source: &Source, span: Span) -> Name {
    let text = &source.text()[source.range(span)];
    let text = match text.strip_prefix('"') {
        Some(quoted) => quoted.trim_end_matches('"').into(),
        None if text.is_ascii() => text.into(),
        None => text.nfc().collect(),
    };
    Name { text, span }
}
