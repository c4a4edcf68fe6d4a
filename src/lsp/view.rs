//! An analysis as an editor sees it, with URIs and positions in place of spans.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use mpst::source::{Source, Span};
use mpst::syntax::ast::Item;
use mpst::{Analysis, Options};
use serde_json::{Value, json};

use super::lines::{Lines, Position, Range};

pub struct View {
    pub analysis: Analysis,
    pub version: Option<i64>,
    pub options: Options,
    /// The URI of each of the analysis's files, in order.
    files: Vec<(String, OnceCell<Lines>)>,
    /// From a file's identity to its place in that order.
    places: HashMap<PathBuf, usize>,
}

impl View {
    pub fn new(
        analysis: Analysis,
        files: Vec<(PathBuf, String)>,
        version: Option<i64>,
        options: Options,
    ) -> Self {
        let split = |(place, (file, uri))| ((file, place), (uri, OnceCell::new()));
        let (places, files) = files.into_iter().enumerate().map(split).unzip();
        Self { analysis, version, options, files, places }
    }

    /// The open file.
    pub fn root(&self) -> &Source {
        &self.analysis.sources().files()[0]
    }

    /// The file with this identity, if it was read.
    pub fn source(&self, file: &Path) -> Option<&Source> {
        self.analysis.sources().files().get(*self.places.get(file)?)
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
        let (source, _, lines) = self.file(Span::at(0));
        let offset = lines.offset(source.text(), position);
        source.span_of(offset..offset)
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

    pub fn formatted(&self) -> Option<Value> {
        None
    }

    fn file(&self, span: Span) -> (&Source, &str, &Lines) {
        let sources = self.analysis.sources().files();
        let index = sources.partition_point(|source| source.span().end < span.start);
        let (source, (uri, lines)) = (&sources[index], &self.files[index]);
        (source, uri, lines.get_or_init(|| Lines::new(source.text())))
    }
}
