//! Names to ids.
//!
//! Afterwards every name in a [`Global`] that is `sound` means something, every call has the
//! right roles, and recursion is in tail position. Errors accumulate.

mod calls;
mod capabilities;
mod global;
pub mod local;
mod speller;
mod types;

use std::sync::Arc;

pub use capabilities::{Capabilities, CapabilityId};
pub use global::Global;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
pub use speller::Speller;

use crate::diagnostic::Diagnostic;
use crate::id::id;
use crate::limits::Limits;
use crate::model::Vocabulary;
use crate::source::{Sources, Span};
use crate::syntax::Notation;
use crate::syntax::ast::{self, File, Item, ItemKind, Name};

id! {
    /// A global type, by its position in [`Program::globals`].
    pub GlobalId
}

/// A file and its imports, which share one namespace.
pub struct Program<'a> {
    pub vocabulary: Arc<Vocabulary>,
    pub globals: Vec<Global>,
    /// The globals, each after those that it calls unless they call it back.
    pub order: Vec<GlobalId>,
    pub capabilities: Capabilities,
    pub systems: Vec<local::System>,
    pub bindings: Vec<&'a ast::JsonRpc>,
}

/// What is known while resolving.
pub struct Resolver<'a> {
    pub vocabulary: Vocabulary,
    pub diagnostics: &'a mut Vec<Diagnostic>,
    pub speller: Speller,
    pub globals: Table<'a>,
    capabilities: Table<'a>,
    limits: Limits,
    /// Sends added so far by copying each label of a choice for each of its receivers.
    copies: usize,
}

/// Declared names of one kind, numbered in order.
#[derive(Default)]
pub struct Table<'a> {
    names: Vec<&'a Name>,
    numbers: FxHashMap<&'a str, usize>,
}

/// Whether all that went wrong so far lies inside single declarations. If a whole declaration or
/// file is missing, its every use would be reported too.
pub fn can_resolve(trees: &[File], diagnostics: &[Diagnostic]) -> bool {
    let is_inside_item = |file: &File, junk: Span| {
        let after = file.items.partition_point(|item| item.span.start <= junk.start);
        after > 0 && file.items[after - 1].span.contains(junk)
    };
    let contained =
        trees.iter().flat_map(|file| file.junk.iter().filter(|&&junk| is_inside_item(file, junk)));
    diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count() == contained.count()
}

pub fn resolve<'a>(
    trees: &'a [File],
    sources: &Sources,
    limits: Limits,
    diagnostics: &mut Vec<Diagnostic>,
) -> Program<'a> {
    let items: Vec<&Item> = trees.iter().flat_map(|file| &file.items).collect();
    let mut junk: Vec<Span> = trees.iter().flat_map(|file| file.junk.iter().copied()).collect();
    junk.sort();
    let is_whole = |item: &Item| {
        let next = junk.get(junk.partition_point(|junk| junk.start < item.span.start));
        next.is_none_or(|&junk| !item.span.contains(junk))
    };
    // Scribble allows a module with nothing in it.
    let is_scribble = Notation::of(sources.files()[0].path()) == Some(Notation::Scribble);
    if trees[0].items.is_empty() && !is_scribble {
        let error = Diagnostic::error("empty-file", Span::at(0), "this file has no protocol in it");
        diagnostics.push(error.help("write one step on each line, such as `A → B: Request`"));
    }
    let mut resolver = Resolver {
        vocabulary: Vocabulary::default(),
        diagnostics,
        speller: Speller::default(),
        globals: Table::default(),
        capabilities: Table::default(),
        limits,
        copies: 0,
    };
    resolver.vocabulary.docs = trees.iter().flat_map(|file| docs(file, sources)).collect();
    resolver.types(&items);

    let (mut protocols, mut capabilities, mut bindings) = (Vec::new(), Vec::new(), Vec::new());
    for &item in &items {
        match &item.kind {
            ItemKind::Protocol(protocol)
                if resolver.globals.declare(&protocol.name, resolver.diagnostics) =>
            {
                protocols.push((item, protocol));
            }
            ItemKind::Capability(name, entries)
                if resolver.capabilities.declare(name, resolver.diagnostics) =>
            {
                capabilities.push((name, entries.as_slice()));
            }
            ItemKind::JsonRpc(binding) if is_whole(item) => bindings.push(binding),
            _ => {}
        }
    }
    let mut globals: Vec<_> = protocols
        .iter()
        .map(|&(item, protocol)| resolver.global(item.span, protocol, is_whole(item)))
        .collect();
    let order = calls::check(&mut globals, resolver.diagnostics);
    let whole: Vec<&Item> = items.iter().copied().filter(|item| is_whole(item)).collect();
    let systems = local::resolve(&mut resolver, &whole);
    let capabilities = resolver.capabilities(&capabilities, junk.is_empty());
    Program {
        vocabulary: Arc::new(resolver.vocabulary),
        globals,
        order,
        capabilities,
        systems,
        bindings,
    }
}

impl Resolver<'_> {
    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// The global type called `name`.
    pub fn find_global(&mut self, name: &Name) -> Option<GlobalId> {
        let found = self.globals.find(name, "unknown-protocol", "protocol", &mut self.speller);
        found.map(GlobalId::new).map_err(|error| self.report(*error)).ok()
    }
}

impl<'a> Table<'a> {
    /// Adds `name`, or reports that it is there already.
    pub fn declare(&mut self, name: &'a Name, diagnostics: &mut Vec<Diagnostic>) -> bool {
        let number = *self.numbers.entry(&name.text).or_insert(self.names.len());
        if let Some(first) = self.names.get(number) {
            let error = Diagnostic::error(
                "duplicate-name",
                name.span,
                format!("`{}` is declared twice", name.text),
            );
            diagnostics.push(
                error
                    .label(first.span, "first here")
                    .label(name.span, "and again here")
                    .help("rename or remove one of them"),
            );
            return false;
        }
        self.names.push(name);
        true
    }

    pub fn get(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    pub fn names(&self) -> &[&'a Name] {
        &self.names
    }

    /// The number of `name`, or an error that says no such `kind` of thing is declared.
    pub fn find(
        &self,
        name: &Name,
        code: &'static str,
        kind: &str,
        speller: &mut Speller,
    ) -> Result<usize, Box<Diagnostic>> {
        let known = self.names.iter().map(|name| name.text.as_str());
        self.get(&name.text).ok_or_else(|| Box::new(speller.unknown(code, kind, name, known)))
    }
}

/// Each run of `///` lines, by the offset of what follows it.
fn docs(file: &File, sources: &Sources) -> Vec<(u32, String)> {
    let (mut found, mut lines) = (Vec::new(), Vec::<SmolStr>::new());
    for (index, &comment) in file.comments.iter().enumerate() {
        let line = sources.text(comment).strip_prefix("///").filter(|line| !line.starts_with('/'));
        lines.extend(line.map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end().into()));
        let after =
            sources.text(Span { start: comment.end, end: sources.file(comment).span().end });
        let next = comment.end + (after.len() - after.trim_start().len()) as u32;
        if !lines.is_empty()
            && file.comments.get(index + 1).is_none_or(|comment| comment.start != next)
        {
            found.push((next, std::mem::take(&mut lines).join("\n")));
        }
    }
    found
}
