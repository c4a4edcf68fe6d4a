//! Generating code from a build script.
//!
//! ```no_run
//! // build.rs
//! fn main() -> Result<(), mpst::build::Error> {
//!     mpst::build::compile(&["protocols/handoff.proto"])
//! }
//! ```
//!
//! The crate then writes `mod protocols { mpst::include_protocols!(); }`.

mod output;

use std::path::{Path, PathBuf};
use std::{env, fmt, io};

pub use output::{Change, changes, write};

use crate::codegen::{self, Modules, Selection};
use crate::limits::Limits;
use crate::{Analysis, Options, report};

/// Generates every role of every protocol in `files`, with the default [`Config`].
pub fn compile(files: &[impl AsRef<Path>]) -> Result<(), Error> {
    Config::new().compile(files)
}

/// What a build script generates, and where.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Config {
    options: Options,
    selection: Selection,
    out_dir: Option<PathBuf>,
}

/// Why the modules were not generated.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A protocol is wrong. This is the report that `mpst check` prints.
    #[error("a protocol is wrong:\n\n{0}")]
    Protocol(String),
    /// The protocols are right, but not what was asked for.
    #[error(transparent)]
    Selection(#[from] codegen::Error),
    /// A file that mpst did not write stands where a generated one belongs.
    #[error("mpst did not write {}, so it will not replace it; move it, or generate into another folder", .0.display())]
    InTheWay(PathBuf),
    /// What could not be done, to which file, and why.
    #[error("cannot {0} {path}: {2}", path = .1.display())]
    Io(&'static str, PathBuf, io::Error),
    /// There is nowhere to write.
    #[error("OUT_DIR is not set: outside a build script, call `Config::out_dir`")]
    NoOutDir,
}

impl Config {
    /// Every role of every protocol, into the folder that `include_protocols!` reads.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a folder to search for imports.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.include.push(folder.into());
        self
    }

    /// Generates only this protocol, and those of other calls.
    pub fn protocol(mut self, name: impl Into<String>) -> Self {
        self.selection.protocols.push(name.into());
        self
    }

    /// Generates only this role, and those of other calls.
    pub fn role(mut self, name: impl Into<String>) -> Self {
        self.selection.roles.push(name.into());
        self
    }

    /// Sets how large a protocol may be.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.options.limits = limits;
        self
    }

    /// Writes to `folder`, which the crate then declares as a module.
    pub fn out_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { out_dir: Some(folder.into()), ..self }
    }

    /// Checks `files` and writes their modules. Cargo is told of their warnings, and to run the
    /// script again when one of them or of their imports changes.
    pub fn compile(&self, files: &[impl AsRef<Path>]) -> Result<(), Error> {
        let default = || Some(Path::new(&env::var_os("OUT_DIR")?).join("mpst"));
        let folder = self.out_dir.clone().or_else(default).ok_or(Error::NoOutDir)?;
        let (mut analyses, mut errors) = (Vec::new(), String::new());
        for path in files.iter().map(AsRef::as_ref) {
            let analysis =
                Analysis::of_file(path, &self.options).map_err(Error::io("read", path))?;
            for source in analysis.sources().files() {
                // A line break would start another instruction. Cargo reruns for a missing file.
                let path = source.path().to_string_lossy().replace('\n', " ");
                println!("cargo::rerun-if-changed={path}");
            }
            let report = report::human(analysis.diagnostics(), analysis.sources(), false);
            match analysis.verified() {
                Some(_) => {
                    report.trim_end().lines().for_each(|line| println!("cargo::warning={line}"))
                }
                None => errors += &report,
            }
            analyses.push(analysis);
        }
        if !errors.is_empty() {
            return Err(Error::Protocol(errors.trim_end().into()));
        }
        write(&Modules::new(&Vec::from_iter(&analyses), &self.selection)?, &folder).map(drop)
    }
}

impl Error {
    fn io(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io(verb, path.into(), error)
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
