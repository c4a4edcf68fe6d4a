//! How every command reads a protocol.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use mpst::diagnostic::list;
use mpst::files::{Disk, Files};
use mpst::limits::Limits;
use mpst::model::{Protocol, RoleId};
use mpst::{Analysis, Options};

use super::{Failure, Outcome, output};

#[derive(clap::Args)]
#[group(skip)]
pub struct Input {
    /// A folder to search for imports; may be repeated
    #[arg(short = 'I', long, value_name = "DIR", help_heading = "Input")]
    include: Vec<PathBuf>,
    /// The file that `-` stands for; a name ending in .scr reads it as Scribble
    #[arg(long, value_name = "PATH", default_value = "stdin", help_heading = "Input")]
    stdin_path: PathBuf,

    /// Bytes in a file and its imports
    #[arg(long, value_name = "N", default_value_t = Limits::default().file_size, help_heading = "Limits")]
    max_file_size: usize,
    /// Steps, list entries and brackets in a file and its imports
    #[arg(long, value_name = "N", default_value_t = Limits::default().items, help_heading = "Limits")]
    max_items: usize,
    /// Brackets open at once
    #[arg(long, value_name = "N", default_value_t = Limits::default().nesting, help_heading = "Limits")]
    max_nesting: usize,
    /// Steps that calls add to a protocol
    #[arg(long, value_name = "N", default_value_t = Limits::default().expansion, help_heading = "Limits")]
    max_expansion: usize,
    /// Situations that one role can tell apart
    #[arg(long, value_name = "N", default_value_t = Limits::default().views, help_heading = "Limits")]
    max_views: usize,
    /// Steps of search for each file
    #[arg(long, value_name = "N", default_value_t = Limits::default().effort, help_heading = "Limits")]
    max_effort: usize,
    /// Unread messages in one queue of a system
    #[arg(long, value_name = "N", default_value_t = Limits::default().queue, help_heading = "Limits")]
    max_queue: usize,
    /// Boxes, labels and lines in a picture
    #[arg(long, value_name = "N", default_value_t = Limits::default().picture, help_heading = "Limits")]
    max_picture: usize,
}

impl Input {
    pub fn options(&self) -> Options {
        let limits = Limits {
            file_size: self.max_file_size,
            items: self.max_items,
            nesting: self.max_nesting,
            expansion: self.max_expansion,
            views: self.max_views,
            effort: self.max_effort,
            queue: self.max_queue,
            picture: self.max_picture,
        };
        Options { include: self.include.clone(), limits }
    }

    /// The name and the contents of a file, or of standard input for `-`.
    pub fn read<'a>(&'a self, path: &'a Path) -> Outcome<(&'a Path, Vec<u8>)> {
        let (name, bytes) = if is_stdin(path) {
            let mut bytes = Vec::new();
            let read = io::stdin()
                .take((self.max_file_size as u64).saturating_add(1))
                .read_to_end(&mut bytes);
            (self.stdin_path.as_path(), read.map(|_| bytes))
        } else {
            (path, Disk.read(path, self.max_file_size))
        };
        Ok((name, bytes.map_err(|error| Failure::io("read", name, error))?))
    }

    pub fn analyse(&self, path: &Path) -> Outcome<Analysis> {
        let (name, bytes) = self.read(path)?;
        Ok(Analysis::new(name, bytes, &Disk, &self.options()))
    }

    /// An analysis that lasts until the process ends, which frees it faster than `drop` does.
    pub fn analyse_once(&self, path: &Path) -> Outcome<&'static Analysis> {
        let _progress = output::Progress::start(1);
        Ok(Box::leak(Box::new(self.analyse(path)?)))
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Shows the diagnostics. Without errors, gives the protocol called `name`, or else all of them.
pub fn verified<'a>(analysis: &'a Analysis, name: Option<&str>) -> Outcome<Vec<&'a Protocol>> {
    output::tell(&output::draw(analysis.diagnostics(), analysis.sources()));
    let own = analysis.verified().ok_or(Failure::Findings)?;
    let path = analysis.sources().files()[0].path().display();
    let Some(name) = name else {
        return match own {
            [] => Err(Failure::Trouble(format!("{path} declares no protocol"))),
            _ => Ok(own.iter().collect()),
        };
    };
    let all = analysis.passed();
    let exact = all.iter().find(|protocol| protocol.name == name);
    match exact.or_else(|| all.iter().find(|protocol| protocol.name.eq_ignore_ascii_case(name))) {
        Some(protocol) => Ok(vec![protocol]),
        None => Err(Failure::Trouble(format!(
            "{path} has no protocol `{name}`; it has {}",
            names(all.iter())
        ))),
    }
}

/// As [`verified`], for a command that works on exactly one protocol.
pub fn one_verified<'a>(analysis: &'a Analysis, name: Option<&str>) -> Outcome<&'a Protocol> {
    match verified(analysis, name)?.as_slice() {
        [only] => Ok(only),
        several => Err(Failure::Trouble(format!(
            "the file has {}; pick one with --protocol",
            names(several.iter().copied())
        ))),
    }
}

/// Each of `protocols` that has a role called `name`, with that role. There is at least one.
pub fn with_role<'a>(
    protocols: &[&'a Protocol],
    name: &str,
) -> Outcome<Vec<(&'a Protocol, RoleId)>> {
    let found: Vec<_> = protocols
        .iter()
        .filter_map(|&protocol| Some((protocol, protocol.find_role(name)?)))
        .collect();
    if found.is_empty() {
        let roles: indexmap::IndexSet<_> =
            protocols.iter().flat_map(|protocol| &protocol.roles).map(|role| &role.name).collect();
        return Err(Failure::Trouble(format!(
            "there is no role `{name}`; the roles are {}",
            list(roles, "and")
        )));
    }
    Ok(found)
}

fn names<'a>(protocols: impl Iterator<Item = &'a Protocol>) -> String {
    let names = list(protocols.map(|protocol| &protocol.name), "and");
    if names.is_empty() { "none".into() } else { names }
}
