//! One file's declarations. A protocol's body stays unread until its arguments are known.

use pest::Parser;
use pest::iterators::Pairs;

use super::text::Text;
use super::{Grammar, Header, Pair, Rule, errors};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};
use crate::syntax::ast::Name;
use crate::syntax::expected::{expected, stop};
use crate::syntax::parts::{self, Parts};

/// Explaining an error takes a parse, and far fewer than this are shown.
const MOST_ERRORS: usize = 10_000;

pub struct Module<'a> {
    pub source: &'a Source,
    pub header: &'a Header,
    pub externals: Vec<External>,
    pub protocols: Vec<Template<'a>>,
}

/// What a declared name or a parameter stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `type` or `data`: a value in a payload.
    Type,
    /// `sig`: a whole message.
    Signature,
}

/// `type <language> "foreign" from "…" as name;`
pub struct External {
    pub span: Span,
    pub kind: Kind,
    pub language: Name,
    pub foreign: Name,
    pub name: Name,
}

/// A protocol that may have parameters.
pub struct Template<'a> {
    pub span: Span,
    pub is_aux: bool,
    pub name: Name,
    pub parameters: Vec<(Kind, Name)>,
    pub roles: Pair<'a>,
    pub body: Pair<'a>,
}

impl<'a> Module<'a> {
    /// Adds each statement that does not parse to `junk`.
    pub fn parse(
        source: &'a Source,
        text: &'a Text,
        header: &'a Header,
        junk: &mut Vec<Span>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut module = Self { source, header, externals: Vec::new(), protocols: Vec::new() };
        text.scan.with_stack(|| match Grammar::parse(Rule::file, &text.plain) {
            Ok(pairs) => {
                pairs.clone().for_each(|pair| module.declare(pair));
                module.report(&unread(pairs), junk, diagnostics);
            }
            Err(error) => diagnostics.push(expected(source, stop(error).0, &[])),
        });
        module
    }

    pub fn span(&self, pair: &Pair) -> Span {
        parts::span(self.source, pair)
    }

    pub fn name(&self, pair: &Pair) -> Name {
        parts::name(self.source, pair)
    }

    fn declare(&mut self, pair: Pair<'a>) {
        let (rule, span, mut parts) = (pair.as_rule(), self.span(&pair), Parts::of(pair));
        if rule == Rule::external {
            let kind = Kind::of(&parts.need());
            let [language, foreign] = [parts.need(), parts.need()].map(|part| self.name(&part));
            parts.eat(Rule::string);
            let name = self.name(&parts.need());
            self.externals.push(External { span, kind, language, foreign, name });
        } else if rule == Rule::protocol {
            let (is_aux, name) = (parts.eat(Rule::aux).is_some(), self.name(&parts.need()));
            let parameters = std::iter::from_fn(|| parts.eat(Rule::parameter).map(Parts::of))
                .map(|mut parts| (Kind::of(&parts.need()), self.name(&parts.need())))
                .collect();
            let (roles, body) = (parts.need(), parts.need());
            self.protocols.push(Template { span, is_aux, name, parameters, roles, body });
        }
    }

    /// Names each unsupported feature once. What else fails in such a file is likely part of one.
    fn report(&self, bad: &[Pair], junk: &mut Vec<Span>, diagnostics: &mut Vec<Diagnostic>) {
        let mut features = Vec::<Diagnostic>::new();
        for pair in bad {
            let found = errors::unsupported(self.source, pair.as_span().start(), pair.as_str());
            features
                .extend(found.filter(|new| features.iter().all(|old| old.message != new.message)));
        }
        if !features.is_empty() {
            return diagnostics.append(&mut features);
        }
        diagnostics.extend(bad.iter().map(|pair| errors::explain(self.source, pair)));
        if bad.len() == MOST_ERRORS {
            // There may be more, so no protocol is known to be whole.
            return;
        }
        let statements = bad.iter().filter(|pair| pair.as_rule() == Rule::bad_statement);
        junk.extend(statements.map(|pair| self.span(pair)));
    }
}

impl Kind {
    fn of(keyword: &Pair) -> Self {
        if keyword.as_str() == "sig" { Self::Signature } else { Self::Type }
    }
}

/// The first declarations and statements that did not parse, in order.
fn unread(file: Pairs<Rule>) -> Vec<Pair> {
    let (mut found, mut open) = (Vec::new(), vec![file]);
    while let Some(pairs) = open.last_mut().filter(|_| found.len() < MOST_ERRORS) {
        match pairs.next().map(|pair| (pair.as_rule(), pair)) {
            Some((Rule::bad_declaration | Rule::bad_statement, pair)) => found.push(pair),
            Some((Rule::protocol | Rule::block | Rule::choice | Rule::recursion, pair)) => {
                open.push(pair.into_inner());
            }
            Some(_) => {}
            None => drop(open.pop()),
        }
    }
    found
}
