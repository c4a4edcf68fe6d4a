//! The parser for Scribble.

use super::ast::File;
use crate::diagnostic::Diagnostic;
use crate::load::Loader;

/// One tree for the module at `index` of the loader's sources and for all that it imports.
pub(crate) fn load(loader: &mut Loader, index: usize) -> File {
    let span = loader.sources.files()[index].span();
    loader.diagnostics.push(Diagnostic::error("unsupported", span, "Scribble is not read yet"));
    File::default()
}
