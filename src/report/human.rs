//! Diagnostics for people, drawn by miette.

use std::fmt;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};
use unicode_width::UnicodeWidthStr;

use super::excerpt::{Excerpt, clip};
use super::plain;
use crate::diagnostic::{Diagnostic, Event, count};
use crate::source::Sources;

/// Diagnostics past this many are only counted.
const MOST_DRAWN: usize = 25;
/// Of a long run, this many steps are shown at each end.
const RUN_ENDS: usize = 12;

/// Draws `diagnostics` with their source lines, for a terminal.
pub fn human(diagnostics: &[Diagnostic], sources: &Sources, colour: bool) -> String {
    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler =
        GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_links(false);
    let mut drawn: Vec<_> = diagnostics.iter().enumerate().collect();
    drawn.sort_by_key(|(_, diagnostic)| diagnostic.severity);
    drawn.truncate(MOST_DRAWN);
    drawn.sort_by_key(|&(position, _)| position);
    let mut out = String::new();
    for (_, diagnostic) in drawn {
        let report = Report { diagnostic, excerpt: Excerpt::new(diagnostic, sources) };
        // Writing to a string cannot fail.
        let _ = handler.render_report(&mut out, &report);
        out += &advice(&diagnostic.run, diagnostic.help.as_deref());
        out += "\n";
    }
    if diagnostics.len() > MOST_DRAWN {
        out += &format!(
            "… and {}; `--format json` lists them\n\n",
            count(diagnostics.len() - MOST_DRAWN, "more finding")
        );
    }
    out
}

/// What stands under the source lines: the run, then the help.
pub fn advice(run: &[Event], help: Option<&str>) -> String {
    let help: Vec<_> = help.unwrap_or_default().lines().map(String::from).collect();
    section("run", &run_lines(run)) + &section("help", &help)
}

/// The numbered steps of a run, with their notes in a column.
fn run_lines(run: &[Event]) -> Vec<String> {
    let hidden = if run.len() > 3 * RUN_ENDS { RUN_ENDS..run.len() - RUN_ENDS } else { 0..0 };
    let shown = || (0..hidden.start).chain(hidden.end..run.len());
    let digits = run.len().to_string().len();
    let steps: Vec<_> =
        shown().map(|index| format!("{:>digits$}. {}", index + 1, run[index])).collect();
    let width = steps.iter().map(|step| step.width()).max().unwrap_or(0);
    let line = |(index, step): (usize, String)| match &run[index].note {
        Some(note) => format!("{step}{}   {note}", " ".repeat(width - step.width())),
        None => step,
    };
    let mut lines: Vec<_> = shown().zip(steps).map(line).collect();
    if !hidden.is_empty() {
        lines.insert(hidden.start, format!("… {} more steps", hidden.len()));
    }
    lines
}

fn section(title: &str, lines: &[String]) -> String {
    let headings = std::iter::once(format!("{title}:")).chain(std::iter::repeat(String::new()));
    let line = |(heading, line): (String, &String)| {
        format!("  {heading:<0$} {1}\n", title.len() + 1, plain(&clip(line, 200)))
    };
    headings.zip(lines).map(line).collect()
}

struct Report<'a> {
    diagnostic: &'a Diagnostic,
    excerpt: Excerpt,
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", plain(&clip(&self.diagnostic.message, 200)), self.diagnostic.code)
    }
}

impl fmt::Debug for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for Report<'_> {}

impl miette::Diagnostic for Report<'_> {
    fn severity(&self) -> Option<miette::Severity> {
        Some(if self.diagnostic.is_error() {
            miette::Severity::Error
        } else {
            miette::Severity::Warning
        })
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.excerpt)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.excerpt.labels()))
    }
}
