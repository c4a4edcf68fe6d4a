//! Scribble, in the dialects of scribble-java and nuscr, to the one syntax tree.
//!
//! Modules and parameters end here: the tree has one namespace, and a protocol for each list of
//! `sig` and `type` arguments. Its spans point into the Scribble source. Raises `syntax`,
//! `unsupported`, and the errors in names that the tree could no longer show.

mod convert;
mod errors;
mod link;
mod module;
mod names;
mod payloads;
mod statements;
mod text;

use std::path::{Component, Path, PathBuf};

pub use convert::convert;
use indexmap::{IndexMap, IndexSet};
use module::Module;
use pest::Parser;
use text::Text;

use super::ast::{File, Name};
use super::parts::{self, Parts};
use crate::load::Loader;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/scribble.pest"]
struct Grammar;

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

/// A module's `module` and `import` lines.
#[derive(Default)]
struct Header {
    name: Option<Name>,
    /// The name that each import goes by, and its position among the modules.
    imports: Vec<(Name, usize)>,
}

/// One tree for the modules at `roots` of the loader's sources and for all that they import.
pub(crate) fn load(loader: &mut Loader, roots: &[usize]) -> File {
    let known = loader.diagnostics.len();
    let mut file = File { span: loader.sources.files()[roots[0]].span(), ..File::default() };
    let mut found = IndexSet::from_iter(roots.iter().copied());
    let (mut texts, mut next) = (IndexMap::new(), 0);
    while let Some(&index) = found.get_index(next) {
        next += 1;
        match Text::of(&loader.sources.files()[index], &loader.options.limits) {
            Ok(text) => {
                let header = header(loader, index, &text, &mut found);
                file.comments.extend(&text.scan.comments);
                texts.insert(index, (text, header));
            }
            Err(error) => loader.diagnostics.push(*error),
        }
    }
    file.comments.sort();

    let Loader { sources, diagnostics, options, .. } = loader;
    let modules = Vec::from_iter(texts.iter().map(|(&index, (text, header))| {
        Module::parse(&sources.files()[index], text, header, &mut file.junk, diagnostics)
    }));
    // Only a statement can be left out without making other names unknown.
    if diagnostics.len() == known + file.junk.len() {
        link::link(&modules, &options.limits, &mut file, diagnostics);
    }
    file
}

/// Reads the header of the module at `index`, and adds the modules that it imports to `found`.
fn header(loader: &mut Loader, index: usize, text: &Text, found: &mut IndexSet<usize>) -> Header {
    let mut header = Header::default();
    for line in Grammar::parse(Rule::header, &text.plain).into_iter().flatten() {
        let source = &loader.sources.files()[index];
        let (rule, mut parts) = (line.as_rule(), Parts::of(line));
        let name = parts::name(source, &parts.need());
        if rule == Rule::module {
            header.name = Some(name);
            continue;
        }
        let alias = parts.next().map(|alias| parts::name(source, &alias));
        let candidates = places(&name, source.path(), &header, &loader.options.include);
        if let Some(imported) = loader.import(&candidates, name.span) {
            header.imports.push((alias.unwrap_or(name), found.insert_full(imported).0));
        }
    }
    header
}

/// Where the module `a.b.C` may be: at `a/b/C.scr` under the folder that the importer's own name
/// starts from, under the importer's folder, or under an `-I` folder.
fn places(module: &Name, importer: &Path, header: &Header, include: &[PathBuf]) -> Vec<PathBuf> {
    let folder = importer.parent().unwrap_or(Path::new("")).to_owned();
    let mut top = folder.clone();
    for _ in header.name.iter().flat_map(|name| name.text.matches('.')) {
        match top.components().next_back() {
            Some(Component::Normal(_)) => top = top.parent().unwrap_or(&top).into(),
            _ => top.push(".."),
        }
    }
    let path = PathBuf::from_iter(module.text.split('.'));
    let files = IndexSet::<_>::from_iter([
        path.with_extension("scr"),
        path.with_extension(importer.extension().unwrap_or("scr".as_ref())),
    ]);
    let folders = IndexSet::<_>::from_iter([&top, &folder].into_iter().chain(include));
    folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(file))).collect()
}
