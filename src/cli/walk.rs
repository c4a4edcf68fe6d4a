//! From the paths on a command line to the files that they stand for.

use std::collections::HashSet;
use std::path::PathBuf;

use ignore::WalkBuilder;
use mpst::diagnostic::count;
use mpst::files::{Disk, Files};
use mpst::syntax::{Notation, is_protobuf};
use rayon::prelude::*;

use super::output::{self, Progress};
use super::{Failure, Outcome};

/// A file to work on.
pub struct Entry {
    pub path: PathBuf,
    /// Whether the user named it, and not just its folder.
    pub is_named: bool,
}

/// Runs `work` on the files in parallel, and gives the results in the order of `paths` and of
/// names within a folder. Of a folder it takes the files in one of `notations`, without the
/// ignored ones. `work` gives nothing for a file that it [skips](Entry::is_skipped).
pub fn each_file<T: Send>(
    paths: &[PathBuf],
    notations: &[Notation],
    work: impl Fn(&Entry) -> Outcome<Option<T>> + Sync,
) -> Outcome<Vec<Outcome<T>>> {
    let entries = entries(paths, notations)?;
    let progress = Progress::start(entries.len());
    let work = |entry| {
        let result = work(entry).transpose();
        progress.tick();
        result
    };
    let results: Vec<_> = match entries.as_slice() {
        [only] => Vec::from_iter(work(only)),
        _ => entries.par_iter().filter_map(work).collect(),
    };
    drop(progress);
    if results.len() < entries.len() {
        output::say(format_args!(
            "skipped {}",
            count(entries.len() - results.len(), "Protocol Buffers file")
        ));
    }
    if results.is_empty() {
        return Err(Failure::Trouble("found no protocol files".into()));
    }
    Ok(results)
}

impl Entry {
    /// Whether to pass over this file, which did not parse, because it is not meant for mpst.
    pub fn is_skipped(&self, text: &str) -> bool {
        !self.is_named
            && self.path.extension().is_some_and(|extension| extension == "proto")
            && is_protobuf(text)
    }
}

fn entries(paths: &[PathBuf], notations: &[Notation]) -> Outcome<Vec<Entry>> {
    let mut entries = Vec::new();
    for path in paths {
        if !path.is_dir() {
            entries.push(Entry { path: path.clone(), is_named: true });
            continue;
        }
        for found in WalkBuilder::new(path).require_git(false).sort_by_file_name(Ord::cmp).build() {
            let found = found.map_err(|error| Failure::io("read", path, error))?.into_path();
            if Notation::of(&found).is_some_and(|notation| notations.contains(&notation))
                && !found.is_dir()
            {
                entries.push(Entry { path: found, is_named: false });
            }
        }
    }
    if paths.len() > 1 {
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert(Disk.identity(&entry.path)));
    }
    Ok(entries)
}
