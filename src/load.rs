//! From one file to the syntax trees of all that it imports.
//!
//! Raises `encoding`, `import` and the `limit`s on size. Each file is read once, so a cycle of
//! imports is harmless.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::Options;
use crate::diagnostic::{Diagnostic, list};
use crate::files::Files;
use crate::limits::Limit;
use crate::source::{Source, Sources, Span};
use crate::syntax::ast::{File, ItemKind};
use crate::syntax::{self, Notation};

pub struct Loader<'a> {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    pub options: &'a Options,
    files: &'a dyn Files,
    items: usize,
    /// Each file's index in `sources`, unless it was refused.
    seen: FxHashMap<PathBuf, Option<usize>>,
}

impl<'a> Loader<'a> {
    pub fn new(files: &'a dyn Files, options: &'a Options) -> Self {
        Self {
            sources: Sources::default(),
            diagnostics: Vec::new(),
            options,
            files,
            items: 0,
            seen: FxHashMap::default(),
        }
    }

    /// The tree of the root file, then those of its imports.
    pub fn load(&mut self, path: &Path, bytes: Vec<u8>) -> Vec<File> {
        let mut pending = Vec::from_iter(self.add(path.into(), bytes));
        let (mut trees, mut modules) = (Vec::new(), Vec::new());
        while let Some(index) = pending.pop() {
            let source = &self.sources.files()[index];
            if Notation::of(source.path()) == Some(Notation::Scribble) {
                modules.push(index);
                continue;
            }
            let tree = syntax::parse(source, &self.options.limits, &mut self.diagnostics);
            let folder = source.path().parent().unwrap_or(Path::new("")).to_owned();
            for item in &tree.items {
                if let ItemKind::Import(name) = &item.kind {
                    let folders = [&folder].into_iter().chain(&self.options.include);
                    let candidates: Vec<_> =
                        folders.map(|folder| folder.join(&name.text)).collect();
                    let known = self.sources.files().len();
                    pending.extend(
                        self.import(&candidates, name.span).filter(|&index| index >= known),
                    );
                }
            }
            trees.push(tree);
        }
        // Scribble modules are read together, since they may share imports.
        trees.extend((!modules.is_empty()).then(|| syntax::scribble::load(self, &modules)));
        trees
    }

    /// The index in `sources` of the first of `candidates` that exists, read now or earlier.
    pub fn import(&mut self, candidates: &[PathBuf], span: Span) -> Option<usize> {
        for path in candidates {
            if let Some(&known) = self.seen.get(&self.files.identity(path)) {
                return known.inspect(|&index| self.sources.link(span, index));
            }
            match self.files.read(path, self.options.limits.file_size) {
                Ok(bytes) => {
                    let added = self.add(path.clone(), bytes);
                    self.sources.link(span, self.sources.files().len() - 1);
                    return added;
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    let message = format!("cannot read {}: {error}", path.display());
                    self.diagnostics.push(Diagnostic::error("import", span, message));
                    return None;
                }
            }
        }
        let tried = list(candidates.iter().map(|path| path.display()), "and");
        let error = Diagnostic::error("import", span, "cannot find this import");
        self.diagnostics
            .push(error.help(format!("looked for {tried}; `-I DIR` adds a folder to search")));
        None
    }

    /// The index in `sources` of a new file, unless it is too large or not text.
    pub fn add(&mut self, path: PathBuf, bytes: Vec<u8>) -> Option<usize> {
        let (limits, identity) = (&self.options.limits, self.files.identity(&path));
        let used = self.sources.files().last().map_or(0, |last| last.span().end as usize);
        let index = self.sources.files().len();
        // Spans are 32 bits wide, whatever the limit.
        let fits = used + bytes.len() <= limits.file_size.min(i32::MAX as usize);
        self.items += items(&bytes);
        let refusal = match String::from_utf8(bytes) {
            _ if !fits || self.items > limits.items => {
                let limit = if fits { Limit::Items } else { Limit::FileSize };
                Some(limits.refuse(limit, self.sources.add(path, String::new()).span()))
            }
            Ok(text) => {
                self.sources.add(path, text);
                None
            }
            Err(error) => {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                Some(not_utf8(self.sources.add(path, String::from_utf8_lossy(valid).into())))
            }
        };
        let index = refusal.is_none().then_some(index);
        self.diagnostics.extend(refusal);
        self.seen.insert(identity, index);
        index
    }
}

/// About how many steps, list entries and brackets `text` has, by what opens or separates them.
fn items(text: &[u8]) -> usize {
    let separates = |byte: u8| matches!(byte, b'.' | b',' | b';' | b'{' | b'\r' | b'\n');
    let starts_item = |&&[before, byte]: &&[u8; 2]| {
        matches!(byte, b'(' | b'<') | (separates(byte) & !separates(before))
    };
    text.array_windows().filter(starts_item).count()
}

/// `source` holds the text before the first bad byte.
fn not_utf8(source: &Source) -> Diagnostic {
    let span = Span::at(source.span().end);
    Diagnostic::error("encoding", span, "this file is not UTF-8 text")
        .label(span, "the first byte that is not UTF-8 comes here")
        .help("save it again with the UTF-8 encoding")
}
