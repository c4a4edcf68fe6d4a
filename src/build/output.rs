//! Keeps a folder in step with the generated modules, and leaves the user's files in it alone.

use std::collections::HashSet;
use std::fmt;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Error;
use crate::codegen::{File, Modules};
use crate::files::{Disk, Files, write_atomically};

/// How a folder differs from what would be generated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// This file is not there.
    Missing(PathBuf),
    /// This file has other contents.
    Outdated(PathBuf),
    /// mpst wrote this file, and would no longer.
    Stale(PathBuf),
}

/// Makes `folder` hold `modules`, and says what it changed. Each file is replaced in one step, and
/// only if it differs. If a file that mpst did not write is in the way, nothing is written.
pub fn write(modules: &Modules, folder: &Path) -> Result<Vec<Change>, Error> {
    let mut made = PathBuf::new();
    compare(modules, folder, |change, text| match change {
        Change::Missing(path) | Change::Outdated(path) => {
            let parent = path.parent().unwrap_or(folder);
            if parent != made {
                fs::create_dir_all(parent).map_err(Error::io("create", parent))?;
                made = parent.into();
            }
            write_atomically(path, text).map_err(Error::io("write", path))
        }
        Change::Stale(path) => {
            fs::remove_file(path).map_err(Error::io("remove", path))?;
            // This succeeds only once the protocol's folder is empty.
            _ = path.parent().map(fs::remove_dir);
            Ok(())
        }
    })
}

/// What [`write()`] would change.
pub fn changes(modules: &Modules, folder: &Path) -> Result<Vec<Change>, Error> {
    compare(modules, folder, |_, _| Ok(()))
}

/// Finds each change, and passes it to `apply` with the file's new text.
fn compare(
    modules: &Modules,
    folder: &Path,
    mut apply: impl FnMut(&Change, &str) -> Result<(), Error>,
) -> Result<Vec<Change>, Error> {
    let mut files = Vec::new();
    for file in modules.files() {
        let path = folder.join(&file.path);
        let exists = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(Error::io("write", &path)(error)),
            Ok(_) if is_ours(&path, &file.path).map_err(Error::io("read", &path))? => true,
            Ok(_) => return Err(Error::InTheWay(path)),
        };
        files.push((file, path, exists));
    }
    let wanted = HashSet::from_iter(files.iter().map(|(file, ..)| &*file.path));
    let stale = stale(folder, &wanted).map_err(Error::io("read", folder))?;

    let mut changes = Vec::new();
    for (file, path, exists) in files {
        let text = file.text();
        let change = if exists {
            let old = fs::read(&path).map_err(Error::io("read", &path))?;
            // Git may have checked the file out with CRLF.
            if old == text.as_bytes()
                || old.iter().copied().filter(|&byte| byte != b'\r').eq(text.bytes())
            {
                continue;
            }
            Change::Outdated(path)
        } else {
            Change::Missing(path)
        };
        apply(&change, &text)?;
        changes.push(change);
    }
    for change in stale.into_iter().map(Change::Stale) {
        apply(&change, "")?;
        changes.push(change);
    }
    Ok(changes)
}

/// mpst's own files in the protocol folders of `folder`, other than those `wanted`.
fn stale(folder: &Path, wanted: &HashSet<&str>) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    if !folder.exists() {
        return Ok(found);
    }
    for protocol in fs::read_dir(folder)? {
        let protocol = protocol?;
        if !protocol.file_type()?.is_dir() {
            continue;
        }
        // What cannot be read cannot be shown to be mpst's.
        for file in fs::read_dir(protocol.path()).into_iter().flatten().flatten() {
            let place =
                format!("{}/{}", protocol.file_name().display(), file.file_name().display());
            if !wanted.contains(&*place) && is_ours(&file.path(), &place).unwrap_or(false) {
                found.push(file.path());
            }
        }
    }
    found.sort();
    Ok(found)
}

/// Whether mpst wrote the file at `path`, whose place in the output folder is `place`.
fn is_ours(path: &Path, place: &str) -> io::Result<bool> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    if !path.is_file() {
        return Ok(false);
    }
    let mark = File::mark(place);
    let start = Disk.read(path, BYTE_ORDER_MARK.len() + mark.len())?;
    Ok(start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start).starts_with(mark.as_bytes()))
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(path) => write!(f, "{} is missing", path.display()),
            Self::Outdated(path) => write!(f, "{} is out of date", path.display()),
            Self::Stale(path) => write!(f, "{} is no longer generated", path.display()),
        }
    }
}
