//! The one way in which the compiler reaches files.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// Where imports come from.
pub trait Files {
    /// The contents of a file. Reading may stop once there are more than `limit` bytes.
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>>;

    /// One name for all the paths that lead to a file, so that it is imported once.
    fn identity(&self, path: &Path) -> PathBuf {
        path.into()
    }
}

/// The file system.
#[derive(Clone, Copy, Debug)]
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let file = File::open(path)?;
        let mut bytes = Vec::with_capacity(limit.min(file.metadata()?.len() as usize) + 1);
        file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.canonicalize().unwrap_or_else(|_| path.into())
    }
}

/// Files held in memory.
impl Files for HashMap<PathBuf, String> {
    fn read(&self, path: &Path, _: usize) -> io::Result<Vec<u8>> {
        Ok(self.get(path).ok_or(io::ErrorKind::NotFound)?.as_bytes().into())
    }
}

/// Replaces a file in one step, so that no reader or crash sees half of it. An existing file keeps
/// its permissions, and a link to it stays a link.
pub fn write_atomically(path: &Path, contents: &str) -> io::Result<()> {
    let path = Disk.identity(path);
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let permissions = path.metadata().ok().map(|existing| existing.permissions());
    if permissions.as_ref().is_some_and(|permissions| permissions.readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.write_all(contents.as_bytes())?;
    draft.persist(path)?;
    Ok(())
}
