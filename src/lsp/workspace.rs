//! The open files, which stand in for those on disk, and what is known about each.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use mpst::files::{Disk, Files};
use mpst::{Analysis, Options};
use serde::Deserialize;

use super::lines::Range;
use super::uri;
use super::view::View;

pub struct Workspace {
    options: Options,
    /// By the editor's URI, the last to be edited last.
    documents: IndexMap<String, Document>,
}

/// New text for a range, or for the whole file.
#[derive(Deserialize)]
pub struct Change {
    range: Option<Range>,
    text: String,
}

struct Document {
    path: PathBuf,
    /// Its [`identity`], if it is a file.
    file: Option<PathBuf>,
    version: Option<i64>,
    text: String,
    /// `None` while it is stale.
    view: Option<View>,
    /// The files that its last check looked for, found or not.
    imports: HashSet<PathBuf>,
    is_published: bool,
}

impl Workspace {
    pub fn new(options: Options) -> Self {
        Self { options, documents: IndexMap::new() }
    }

    pub fn open(&mut self, uri: String, language: &str, version: Option<i64>, text: String) {
        let path = uri::to_path(&uri);
        let file = path.as_deref().map(identity);
        let is_scribble = language == "scribble" || uri.ends_with("scr");
        let path =
            path.unwrap_or_else(|| if is_scribble { "untitled.scr" } else { "untitled" }.into());
        let imports = HashSet::new();
        self.touch(&uri);
        let document =
            Document { path, file, version, text, view: None, imports, is_published: false };
        self.documents.insert(uri, document);
    }

    pub fn edit(&mut self, uri: &str, version: Option<i64>, changes: Vec<Change>) {
        let Some((uri, mut document)) = self.documents.shift_remove_entry(uri) else { return };
        for Change { range, text } in changes {
            match range {
                None => document.text = text,
                Some(Range { start, end }) => {
                    let [start, end] = [start, end].map(|at| at.offset(&document.text));
                    document.text.replace_range(start..end.max(start), &text);
                }
            }
        }
        (document.version, document.view, document.is_published) = (version, None, false);
        self.touch(&uri);
        self.documents.insert(uri, document);
    }

    /// Its imports may have changed on disk, which not every editor reports.
    pub fn save(&mut self, uri: &str) {
        if let Some(document) = self.documents.get_mut(uri).filter(|it| !it.imports.is_empty()) {
            (document.view, document.is_published) = (None, false);
        }
    }

    pub fn close(&mut self, uri: &str) {
        self.documents.shift_remove(uri);
        self.touch(uri);
    }

    pub fn close_all(&mut self) {
        self.documents.clear();
    }

    /// Marks the open files that import this one as stale.
    pub fn touch(&mut self, uri: &str) {
        let Some(file) = uri::to_path(uri).as_deref().map(identity) else { return };
        for document in self.documents.values_mut().filter(|other| other.imports.contains(&file)) {
            (document.view, document.is_published) = (None, false);
        }
    }

    /// Whether the editor has yet to see some file's diagnostics.
    pub fn is_behind(&self) -> bool {
        self.documents.values().any(|document| !document.is_published)
    }

    /// One of those files, the one being edited first.
    pub fn next_to_publish(&mut self) -> Option<&View> {
        let index = self.documents.values().rposition(|document| !document.is_published)?;
        self.documents[index].is_published = true;
        self.checked(index)
    }

    pub fn view(&mut self, uri: &str) -> Option<&View> {
        self.checked(self.documents.get_index_of(uri)?)
    }

    fn checked(&mut self, index: usize) -> Option<&View> {
        let (uri, document) = self.documents.get_index(index)?;
        if document.view.is_none() {
            let overlay = Overlay { workspace: self, asked: RefCell::default() };
            let bytes = document.text.as_bytes().into();
            let analysis = Analysis::new(&document.path, bytes, &overlay, &self.options);
            let imported = analysis.sources().files()[1..].iter().map(|source| {
                let file = identity(source.path());
                self.find(&file).map_or_else(|| uri::from_path(&file), |(uri, _)| uri.clone())
            });
            let uris = [uri.clone()].into_iter().chain(imported).collect();
            let view = View::new(analysis, uris, document.version);
            let imports = overlay.asked.into_inner();
            let document = &mut self.documents[index];
            (document.view, document.imports) = (Some(view), imports);
        }
        self.documents[index].view.as_ref()
    }

    fn find(&self, file: &Path) -> Option<(&String, &Document)> {
        self.documents.iter().find(|(_, document)| document.file.as_deref() == Some(file))
    }
}

/// One name for all the paths to a file, which may not have been saved yet.
fn identity(path: &Path) -> PathBuf {
    let unsaved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(unsaved).unwrap_or_else(|| path.into())
}

struct Overlay<'a> {
    workspace: &'a Workspace,
    asked: RefCell<HashSet<PathBuf>>,
}

impl Files for Overlay<'_> {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let file = identity(path);
        let open = self.workspace.find(&file);
        self.asked.borrow_mut().insert(file);
        if let Some((_, document)) = open {
            return Ok(document.text.as_bytes().into());
        }
        // Reading a pipe would stop the server for good.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        // An editor does not count a byte-order mark in its positions.
        let bytes = Disk.read(path, limit)?;
        Ok(bytes.strip_prefix("\u{feff}".as_bytes()).map(Vec::from).unwrap_or(bytes))
    }

    fn identity(&self, path: &Path) -> PathBuf {
        identity(path)
    }
}
