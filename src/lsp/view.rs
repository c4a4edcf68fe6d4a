//! An analysis as an editor sees it, with URIs and positions in place of spans.

use std::cell::OnceCell;

use mpst::Analysis;
use mpst::source::{Source, Span};
use mpst::syntax::Notation;
use mpst::syntax::ast::Item;
use mpst::syntax::format::format;
use serde_json::{Value, json};

use super::lines::{Lines, Position, Range};

pub struct View {
    pub analysis: Analysis,
    pub version: Option<i64>,
    /// The URI of each of the analysis's files, in order.
    files: Vec<(String, OnceCell<Lines>)>,
}

impl View {
    pub fn new(analysis: Analysis, uris: Vec<String>, version: Option<i64>) -> Self {
        let files = uris.into_iter().map(|uri| (uri, OnceCell::new())).collect();
        Self { analysis, version, files }
    }

    /// The open file.
    pub fn root(&self) -> &Source {
        &self.analysis.sources().files()[0]
    }

    pub fn is_in_root(&self, span: Span) -> bool {
        self.root().span().contains(span)
    }

    /// The declarations of the open file and of all that it imports.
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.analysis.trees().iter().flat_map(|file| &file.items)
    }

    /// The empty span at a position in the open file.
    pub fn span(&self, position: Position) -> Span {
        let offset = position.offset(self.root().text());
        self.root().span_of(offset..offset)
    }

    pub fn uri(&self) -> &str {
        &self.files[0].0
    }

    pub fn uri_of(&self, span: Span) -> &str {
        self.file(span).1
    }

    pub fn range(&self, span: Span) -> Range {
        let (source, _, lines) = self.file(span);
        lines.range(source.range(span))
    }

    pub fn location(&self, span: Span) -> Value {
        json!({ "uri": self.uri_of(span), "range": self.range(span) })
    }

    pub fn edit(&self, span: Span, text: &str) -> Value {
        json!({ "range": self.range(span), "newText": text })
    }

    /// The edits that format the open file, unless it is Scribble or does not parse.
    pub fn formatted(&self) -> Option<Value> {
        let (root, tree) = (self.root(), self.analysis.trees().first()?);
        let is_native = Notation::of(root.path()) != Some(Notation::Scribble);
        let text = is_native.then(|| format(root, tree, None)).flatten()?;
        Some((text != root.text()).then(|| self.edit(root.span(), &text)).into_iter().collect())
    }

    fn file(&self, span: Span) -> (&Source, &str, &Lines) {
        let sources = self.analysis.sources().files();
        let index = sources.partition_point(|source| source.span().end < span.start);
        let (source, (uri, lines)) = (&sources[index], &self.files[index]);
        (source, uri, lines.get_or_init(|| Lines::new(source.text())))
    }
}
