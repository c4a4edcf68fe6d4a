//! The whole pipeline: text in, diagnostics and verified protocols out.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::files::{Disk, Files};
use crate::limits::{Budget, Limits};
use crate::load::Loader;
use crate::model::Protocol;
use crate::source::Sources;
use crate::syntax::ast::File;
use crate::{check, repair, resolve};

/// More than a person reads, and few enough to stay quick.
const MOST_DIAGNOSTICS: usize = 200;

/// How to analyse a file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Folders to search for imports, after the importing file's own.
    pub include: Vec<PathBuf>,
    /// How much to take on.
    pub limits: Limits,
}

/// All that mpst found out about a file.
#[derive(Debug)]
pub struct Analysis {
    sources: Sources,
    trees: Vec<File>,
    diagnostics: Vec<Diagnostic>,
    protocols: Vec<Protocol>,
}

impl Analysis {
    /// Checks `text` as the file `path`, whose extension picks the notation. It can import nothing.
    pub fn of_text(path: impl AsRef<Path>, text: &str) -> Self {
        Self::new(path.as_ref(), text.into(), &HashMap::new(), &Options::default())
    }

    /// Checks a file on disk. Fails only if that file cannot be read.
    pub fn of_file(path: impl AsRef<Path>, options: &Options) -> io::Result<Self> {
        let bytes = Disk.read(path.as_ref(), options.limits.file_size)?;
        Ok(Self::new(path.as_ref(), bytes, &Disk, options))
    }

    /// Checks `bytes` as the file `path`, with imports from `files`.
    pub fn new(path: &Path, bytes: Vec<u8>, files: &dyn Files, options: &Options) -> Self {
        let mut loader = Loader::new(files, options);
        let trees = loader.load(path, bytes);
        let Loader { sources, mut diagnostics, .. } = loader;
        let mut protocols = Vec::new();
        if resolve::can_resolve(&trees, &diagnostics) {
            let program = resolve::resolve(&trees, &sources, options.limits, &mut diagnostics);
            let mut budget = Budget::new(options.limits);
            let outcome = check::check(program, &mut budget, &mut diagnostics);
            repair::propose(&trees, &sources, outcome.untold, &mut budget, &mut diagnostics);
            protocols = outcome.protocols;
        }
        tidy(&mut diagnostics);
        Self { sources, trees, diagnostics, protocols }
    }

    /// The files that were read, the root first.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The syntax trees, the root's first; none if the root is not text.
    pub fn trees(&self) -> &[File] {
        &self.trees
    }

    /// Errors and warnings, in source order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The protocols that the root file declares, in order, unless there is any error.
    pub fn verified(&self) -> Option<&[Protocol]> {
        let root = self.sources.files()[0].span();
        let own = self.protocols.partition_point(|protocol| root.contains(protocol.span));
        (!self.diagnostics.iter().any(Diagnostic::is_error)).then(|| &self.protocols[..own])
    }

    /// Every protocol that passed its own checks, imported or not, even if others failed.
    pub fn passed(&self) -> &[Protocol] {
        &self.protocols
    }
}

/// Orders the diagnostics, drops repeats, and keeps errors before warnings if there are too many.
pub(crate) fn tidy(diagnostics: &mut Vec<Diagnostic>) {
    diagnostics
        .sort_by(|a, b| (a.severity, a.span, &a.message).cmp(&(b.severity, b.span, &b.message)));
    diagnostics.dedup_by(|a, b| (a.span, &a.message) == (b.span, &b.message));
    let excess = diagnostics.get(MOST_DIAGNOSTICS).map(|first| {
        let message =
            format!("{} more findings are not listed", diagnostics.len() - MOST_DIAGNOSTICS);
        Diagnostic { severity: first.severity, ..Diagnostic::error("limit", first.span, message) }
    });
    diagnostics.truncate(MOST_DIAGNOSTICS);
    diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    diagnostics.extend(excess);
}
