//! Syntax tree to text, in the one layout that `mpst fmt` writes.
//!
//! The result means what the tree means, has all of its comments in their order, and formats to
//! itself. It keeps the source's byte-order mark, its kind of line break and, singly, the blank
//! lines between steps.
//!
//! ```
//! let analysis = mpst::Analysis::of_text("ask.proto", "A->B:Ask; B->A:{Yes,No} // either");
//! let (source, tree) = (&analysis.sources().files()[0], &analysis.trees()[0]);
//! let text = mpst::syntax::format::format(source, tree, None);
//! assert_eq!(text.as_deref(), Some("A -> B: Ask.\nB -> A: { Yes, No } // either\n"));
//! ```

mod global;
mod items;
mod local;
mod page;
mod trivia;

use std::path::Path;

use super::ast::{File, Name};
use super::is_name;
use crate::Options;
use crate::diagnostic::Diagnostic;
use crate::files::Disk;
use crate::load::Loader;
use crate::source::{Source, Sources};
use page::Page;
pub(super) use trivia::is_blank;

/// How the signs that have two spellings are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `→`, `μX.` and `⊕`
    Unicode,
    /// `->`, `rec X.` and `+`
    Ascii,
}

/// A file that was read in order to be written anew.
#[derive(Debug)]
pub struct Rewrite {
    /// What was read, the file itself first.
    pub sources: Sources,
    /// The new text, or the errors that stand in its way.
    pub text: Result<String, Vec<Diagnostic>>,
}

/// The canonical text of `tree`, which was parsed from `source` in our notation, or nothing if any
/// of it did not parse. Without a `spelling`, the first such sign in the source decides.
pub fn format(source: &Source, tree: &File, spelling: Option<Spelling>) -> Option<String> {
    tree.junk.is_empty().then(|| print(std::slice::from_ref(source), tree, spelling))
}

/// Parses `bytes` as our notation and formats them. Imports are not read.
pub fn format_file(
    path: &Path,
    bytes: Vec<u8>,
    options: &Options,
    spelling: Option<Spelling>,
) -> Rewrite {
    let mut loader = Loader::new(&Disk, options);
    let index = loader.add(path.into(), bytes);
    let Loader { sources, mut diagnostics, .. } = loader;
    let text = index.map(|index| &sources.files()[index]).and_then(|source| {
        format(source, &super::parse(source, &options.limits, &mut diagnostics), spelling)
    });
    Rewrite { sources, text: text.ok_or(diagnostics) }
}

/// Prints a tree whose spans lie in `sources`, in whichever notation those are.
pub(super) fn print(sources: &[Source], tree: &File, spelling: Option<Spelling>) -> String {
    let mut page = Page::new(sources, &tree.comments, spelling);
    page.items(&tree.items);
    page.finish()
}

impl Page<'_> {
    fn name(&mut self, name: &Name) {
        self.token(name.span.start, &name.text);
    }

    fn string(&mut self, string: &Name) {
        self.token(string.span.start, "\"");
        self.text(&string.text);
        self.text("\"");
    }

    /// Quotes are never taken away: without them the text would be composed, as names are.
    fn label(&mut self, label: &Name) {
        match is_name(&label.text) && !self.trivia.is_quote(label.span.start) {
            true => self.name(label),
            false => self.string(label),
        }
    }

    /// One of two spellings of the sign that the source has at or after `offset`.
    fn sign(&mut self, offset: u32, unicode: &'static str, ascii: &'static str) -> &'static str {
        match self.spelling.get_or_insert_with(|| self.trivia.spelling_at(offset)) {
            Spelling::Unicode => unicode,
            Spelling::Ascii => ascii,
        }
    }

    fn loop_head(&mut self, start: u32, name: &Name) {
        let sign = self.sign(start, "μ", "rec ");
        self.token(start, sign);
        self.name(name);
    }

    /// `items` on one line, with `joint` between them.
    fn joined<T>(&mut self, items: &[T], joint: &str, print: impl Fn(&mut Self, &T)) {
        for (index, item) in items.iter().enumerate() {
            self.text(if index == 0 { "" } else { joint });
            print(self, item);
        }
    }
}
