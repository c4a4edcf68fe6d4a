//! The files of the old and the new version, checked.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use mpst::Analysis;
use mpst::files::Files;
use mpst::syntax::Notation;

use super::git::{Commit, absolute};
use crate::cli::input::Input;
use crate::cli::walk::{Entry, each_file};
use crate::cli::{Failure, Outcome};

/// One file of one version.
pub struct File {
    /// A path that the same file has in the other version too.
    pub key: PathBuf,
    pub analysis: Analysis,
}

/// The files at or under `path`.
pub fn in_path(path: &Path, input: &Input) -> Outcome<Vec<File>> {
    on_disk(&[path.into()], input, |file| file.strip_prefix(path).unwrap_or(file).into())
}

/// The files at or under `paths` in the commit `reference`, and on disk.
pub fn against(reference: &str, paths: &[PathBuf], input: &Input) -> Outcome<[Vec<File>; 2]> {
    let commit = Commit::open(reference, &paths[0])?;
    let (mut committed, mut present) = (Vec::new(), Vec::new());
    for path in paths {
        let files = commit.files(path)?;
        // A path that is in neither version is a slip, which reading it reports.
        present.extend((path.exists() || files.is_empty()).then(|| path.clone()));
        committed
            .extend(files.into_iter().map(|file| Entry { is_named: file == *path, path: file }));
    }
    let new = if present.is_empty() { Vec::new() } else { on_disk(&present, input, absolute)? };
    let mut unmatched = HashSet::<_>::from_iter(new.iter().map(|file| file.key.clone()));
    let mut wanted = Vec::new();
    for entry in committed {
        let key = absolute(&entry.path);
        // A file that is still there, but that the walk passed over, is left out of both versions.
        let is_deleted =
            || !entry.path.exists() && (entry.is_named || Notation::of(&entry.path).is_some());
        if unmatched.remove(&key) || is_deleted() {
            wanted.push((entry, key));
        }
    }
    if !unmatched.is_empty() {
        let renames = commit.renames()?.into_iter().filter(|(now, _)| unmatched.contains(now));
        let mut moved = HashMap::<_, _>::from_iter(renames.map(|(now, then)| (then, now)));
        for (_, key) in &mut wanted {
            moved.remove(key).into_iter().for_each(|now| *key = now);
        }
        wanted.extend(moved.into_iter().map(|(path, key)| (Entry { path, is_named: false }, key)));
    }
    wanted.sort_by(|(_, a), (_, b)| a.cmp(b));
    wanted.dedup_by(|(_, a), (_, b)| a == b);
    let (options, mut old) = (input.options(), Vec::new());
    for (entry, key) in wanted {
        let bytes = commit.read(&entry.path, options.limits.file_size);
        let bytes = bytes.map_err(|error| Failure::io("read the old", &entry.path, error))?;
        old.extend(file(&entry, key, Analysis::new(&entry.path, bytes, &commit, &options)));
    }
    Ok([old, new])
}

fn on_disk(
    paths: &[PathBuf],
    input: &Input,
    key: impl Fn(&Path) -> PathBuf + Sync,
) -> Outcome<Vec<File>> {
    let read = |entry: &Entry| Ok(file(entry, key(&entry.path), input.analyse(&entry.path)?));
    each_file(paths, &[Notation::Native, Notation::Scribble], read)?.into_iter().collect()
}

fn file(entry: &Entry, key: PathBuf, analysis: Analysis) -> Option<File> {
    let is_skipped =
        analysis.verified().is_none() && entry.is_skipped(analysis.sources().files()[0].text());
    (!is_skipped).then_some(File { key, analysis })
}
