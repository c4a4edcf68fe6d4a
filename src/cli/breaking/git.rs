//! Files as they are in a git commit.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use mpst::files::{Disk, Files};

use crate::cli::{Failure, Outcome};

/// A commit, laid over the working tree of its repository. Other paths are read from disk.
pub struct Commit {
    root: PathBuf,
    id: String,
    /// One `git cat-file` serves all reads.
    reader: RefCell<(Child, BufReader<ChildStdout>)>,
}

impl Commit {
    /// `reference` in the repository that `path` is in.
    pub fn open(reference: &str, path: &Path) -> Outcome<Self> {
        let path = absolute(path);
        let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path);
        let root = git(folder, &["rev-parse", "--show-toplevel"])?;
        let root = absolute(Path::new(root.trim_end_matches(['\r', '\n'])));
        let commit = format!("{reference}^{{commit}}");
        let id =
            git(&root, &["rev-parse", "--verify", "--end-of-options", &commit]).map_err(|_| {
                Failure::Trouble(format!(
                    "git knows no commit `{reference}`; a shallow clone has to fetch it first"
                ))
            })?;
        let mut command = Command::new("git");
        command.current_dir(&root).args(["cat-file", "--batch", "--follow-symlinks"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(cannot_run)?;
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok(Self { root, id: id.trim_end().into(), reader: RefCell::new((child, answers)) })
    }

    /// The files that the commit has at or under `path`, spelt with that path.
    pub fn files(&self, path: &Path) -> Outcome<Vec<PathBuf>> {
        let inside = self.inside(path).ok_or_else(|| {
            Failure::Trouble(format!(
                "{} is outside the repository {}",
                path.display(),
                self.root.display()
            ))
        })?;
        let pattern = format!("./{inside}");
        let listed = git(
            &self.root,
            &["--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", &self.id, &pattern],
        )?;
        let below = listed
            .split_terminator('\0')
            .filter_map(|name| Path::new(name).strip_prefix(&inside).ok());
        Ok(below.map(|rest| path.components().chain(rest.components()).collect()).collect())
    }

    /// Each file that git takes to be renamed since the commit: its path now, and then.
    pub fn renames(&self) -> Outcome<Vec<(PathBuf, PathBuf)>> {
        let listed = git(
            &self.root,
            &["diff", "--find-renames", "--diff-filter=R", "--name-status", "-z", &self.id, "--"],
        )?;
        let fields = Vec::from_iter(listed.split_terminator('\0'));
        let paths = |[_, then, now]: &[&str; 3]| (self.root.join(now), self.root.join(then));
        Ok(fields.as_chunks().0.iter().map(paths).collect())
    }

    /// `path` as git spells it, unless it is outside the repository.
    fn inside(&self, path: &Path) -> Option<String> {
        let path = absolute(path);
        let parts = path.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_string_lossy());
        Some(Vec::from_iter(parts).join("/"))
    }
}

impl Files for Commit {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let Some(inside) = self.inside(path) else { return Disk.read(path, limit) };
        if inside.contains(['\n', '\r']) {
            return Err(io::Error::other("its name has a line break"));
        }
        let (child, answers) = &mut *self.reader.borrow_mut();
        let request = format!("{}:{inside}\n", self.id);
        child.stdin.as_mut().ok_or(ErrorKind::BrokenPipe)?.write_all(request.as_bytes())?;
        let mut header = String::new();
        answers.read_line(&mut header)?;
        // `ID blob SIZE`, `NAME missing`, or another kind of thing and the size of a remark.
        let mut words = header.trim_end().rsplit(' ');
        let size: u64 = match words.next() {
            Some("missing") => return Err(ErrorKind::NotFound.into()),
            size => size
                .and_then(|size| size.parse().ok())
                .ok_or_else(|| io::Error::other("git gave no answer"))?,
        };
        let mut bytes = Vec::new();
        let kept = answers
            .by_ref()
            .take(size.min((limit as u64).saturating_add(1)))
            .read_to_end(&mut bytes)?;
        io::copy(&mut answers.by_ref().take(size + 1 - kept as u64), &mut io::sink())?;
        match words.next() {
            Some("blob") => Ok(bytes),
            Some("dangling" | "notdir") => Err(ErrorKind::NotFound.into()),
            _ => Err(io::Error::other("it is not a file of that commit")),
        }
    }

    fn identity(&self, path: &Path) -> PathBuf {
        absolute(path)
    }
}

impl Drop for Commit {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.reader.get_mut().0.wait();
    }
}

/// `path` without `..` or links to folders. Its folders need not exist any more.
pub fn absolute(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let folder = whole.ancestors().find(|folder| folder.is_dir()).unwrap_or(&whole);
    let mut absolute = Disk.identity(folder);
    for part in whole.components().skip(folder.components().count()) {
        match part {
            Component::ParentDir => _ = absolute.pop(),
            part => absolute.push(part),
        }
    }
    absolute
}

fn git(folder: &Path, args: &[&str]) -> Outcome<String> {
    let output = Command::new("git").current_dir(folder).args(args).output().map_err(cannot_run)?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(Failure::Trouble(format!(
            "git: {}",
            Vec::from_iter(String::from_utf8_lossy(&output.stderr).split_whitespace()).join(" ")
        ))),
    }
}

fn cannot_run(error: io::Error) -> Failure {
    Failure::Trouble(format!("cannot run git: {error}"))
}
