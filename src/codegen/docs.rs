//! Doc comments in which the user's text stays text: no link, no HTML and no doctest.

use crate::report::plain;

/// A doc comment of the user's, each line after `lead`, and then an empty line if more `follows`.
/// Paragraphs, lists, `code` and fenced blocks keep their look.
pub fn comment(lead: &str, text: Option<&str>, follows: bool) -> String {
    let text = plain(text.unwrap_or_default().trim());
    let (mut out, mut is_fenced) = (String::new(), false);
    let mut write = |line: &str| out.extend([format!("{lead} {line}").trim_end(), "\n"]);
    for line in text.lines() {
        if line.trim_start().starts_with("```") {
            write(if is_fenced { "```" } else { "```text" });
            is_fenced = !is_fenced;
        } else if is_fenced {
            write(&line.replace('\t', "    "));
        } else {
            write(&prose(line));
        }
    }
    if is_fenced {
        write("```");
    }
    if follows && !text.is_empty() {
        write("");
    }
    out
}

/// One line of Markdown that starts no code block, and has no markup but emphasis and `code`.
pub fn prose(line: &str) -> String {
    let line = Vec::from_iter(line.split_whitespace()).join(" ");
    let has_spans = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
    // A span would open a table cell's text at a `|`.
    let has_spans = has_spans && !line.contains('|');
    let (mut out, mut is_code) = (String::new(), false);
    for (at, c) in line.char_indices() {
        if c == '`' && has_spans {
            is_code = !is_code;
        } else if !is_code && ("\\`~[]<>".contains(c) || line[at..].starts_with("://")) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

/// `text` on one short line, fit to stand between backticks.
pub fn code(text: &str) -> String {
    let short = super::names::cut(text, 120);
    let ellipsis = if short.len() < text.len() { "…" } else { "" };
    plain(short).replace(['\n', '\t'], " ").replace('`', "'") + ellipsis
}
