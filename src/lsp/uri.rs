//! `file:` URIs to paths, and back.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `None` for another scheme, such as that of a buffer which has never been saved.
pub fn to_path(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file:")?;
    let local = rest.strip_prefix("//localhost").or(rest.strip_prefix("//"));
    let path = local.filter(|path| path.starts_with('/')).unwrap_or(rest);
    let path = percent_decode_str(path).decode_utf8_lossy();
    let has_drive = cfg!(windows) && path.starts_with('/') && path.get(2..3) == Some(":");
    Some(path[usize::from(has_drive)..].into())
}

/// `path` is absolute.
pub fn from_path(path: &Path) -> String {
    let mut path = path.to_string_lossy().into_owned();
    if cfg!(windows) {
        path = format!("/{}", path.trim_start_matches(r"\\?\").replace('\\', "/"));
    }
    format!("file://{}", utf8_percent_encode(&path, ESCAPED))
}
