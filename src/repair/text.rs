//! A repair as edits, written the way its file is.

use super::site::{Site, Tell};
use crate::diagnostic::{Diagnostic, Edit};
use crate::source::{Source, Sources, Span};
use crate::syntax::ast::Arm;
use crate::syntax::{Notation, after_layout};

/// The text of `source` after `edits`, which are in order and do not overlap.
pub fn apply(source: &Source, edits: &[Edit]) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for edit in edits {
        let range = source.range(edit.span);
        text += &source.text()[copied..range.start];
        text += &edit.text;
        copied = range.end;
    }
    text + &source.text()[copied..]
}

/// Gives each error the whole fix, since only the whole is known to check, and a help that shows
/// its own part. The first also shows the messages that no error asked for.
pub fn attach(tells: &[Tell], sources: &Sources, diagnostics: &mut [Diagnostic]) {
    let style = Style::of(&sources.files()[0]);
    let mut tells: Vec<_> = tells.iter().collect();
    tells.sort_by_key(|tell| style.edit(&[tell]).span);
    let fix: Vec<_> = tells
        .chunk_by(|a, b| a.site.span() == b.site.span())
        .map(|tells| style.edit(tells))
        .collect();
    let mut errors: Vec<_> =
        diagnostics.iter_mut().filter(|diagnostic| diagnostic.is_error()).collect();
    let choices: Vec<_> = errors.iter().map(|error| error.span).collect();
    for (index, error) in errors.iter_mut().enumerate() {
        let is_own = |tell: &&&Tell| {
            tell.choice == error.span || (index == 0 && !choices.contains(&tell.choice))
        };
        let line = |tell: &&Tell| {
            format!(
                "\n  line {}: {}",
                sources.position(style.edit(&[tell]).span).line,
                style.step(tell)
            )
        };
        let mut lines: String = tells.iter().filter(is_own).map(line).collect();
        if lines.is_empty() {
            lines = tells.iter().map(line).collect();
        }
        error.help = Some(format!(
            "{}. `mpst check --fix` adds:{lines}",
            error.help.take().unwrap_or_default()
        ));
        error.fix.clone_from(&fix);
    }
}

struct Style<'a> {
    source: &'a Source,
    is_scribble: bool,
    arrow: &'static str,
    line_break: &'static str,
}

impl<'a> Style<'a> {
    fn of(source: &'a Source) -> Self {
        Self {
            source,
            is_scribble: Notation::of(source.path()) == Some(Notation::Scribble),
            arrow: if source.text().contains('→') { "→" } else { "->" },
            line_break: if source.text().contains("\r\n") { "\r\n" } else { "\n" },
        }
    }

    fn step(&self, Tell { from, to, label, .. }: &Tell) -> String {
        match self.is_scribble {
            true => format!("{label}() from {from} to {to};"),
            false => format!("{from} {} {to}: {label}", self.arrow),
        }
    }

    /// The insertion of `tells`, which share a site.
    fn edit(&self, tells: &[&Tell]) -> Edit {
        let steps = tells.iter().map(|tell| self.step(tell));
        let (block, lead) = match tells[0].site {
            Site::Arm(Arm { body: Some(block), .. }) | Site::Block(block) => (Some(block), " "),
            Site::Arm(Arm { body: None, .. }) => (None, ": "),
        };
        let Some(first) = block.and_then(|block| block.steps.first()) else {
            let span = Span::at(tells[0].site.span().end);
            // The end of the line is enough to end a bare label, but not a branch with steps.
            let next = after_layout(&self.source.text()[self.source.range(span).end..]);
            let comma = if block.is_none() && !next.starts_with([',', '}']) { "," } else { "" };
            return Edit {
                span,
                text: format!("{lead}{}{comma}", steps.collect::<Vec<_>>().join(". ")),
            };
        };
        // A step that starts its line keeps the comments above it.
        let mut before = &self.source.text()[..self.source.range(first.span).start];
        let indent = &before[before.trim_end_matches([' ', '\t']).len()..];
        let starts_line = before[..before.len() - indent.len()].ends_with('\n');
        while starts_line
            && let Some((earlier, line)) = before.trim_end().rsplit_once('\n')
            && line
                .strip_prefix(indent)
                .is_some_and(|line| line.starts_with("//") && !line.contains("*/"))
        {
            before = &before[..earlier.len() + 1 + indent.len()];
        }
        let stop = if self.is_scribble { "" } else { "." };
        let gap = if starts_line { format!("{}{indent}", self.line_break) } else { " ".into() };
        let text = steps.map(|step| format!("{step}{stop}{gap}")).collect();
        Edit { span: self.source.span_of(before.len()..before.len()), text }
    }
}
