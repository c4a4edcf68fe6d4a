//! The few lines that one diagnostic shows, clipped and made safe. miette sees only these, since
//! it scans its source from the start for each span and cannot draw very long lines.

use std::ops::Range;

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::plain;
use crate::diagnostic::Diagnostic;
use crate::source::{Position, Source, Sources, Span};

/// Labels this many lines apart are shown with the lines between them.
const NEAR: usize = 5;
/// Of a long stretch with no label in it, this many bytes are kept at each end.
const KEPT: usize = 60;

#[derive(Default)]
pub struct Excerpt {
    text: String,
    blocks: Vec<Block>,
    /// Each label within `text`, and where it really starts.
    labels: Vec<(LabeledSpan, Position)>,
}

/// Consecutive lines of one file.
struct Block {
    file: String,
    first_line: usize,
    range: Range<usize>,
}

struct Mark<'a> {
    span: Span,
    at: Position,
    text: Option<&'a str>,
}

impl Excerpt {
    pub fn new(diagnostic: &Diagnostic, sources: &Sources) -> Self {
        let mark = |span, text| Mark { span, at: sources.position(span), text };
        let mut marks: Vec<_> =
            diagnostic.labels.iter().map(|(span, text)| mark(*span, Some(text.as_str()))).collect();
        if marks.iter().all(|mark| mark.span != diagnostic.span) {
            marks.push(mark(diagnostic.span, None));
        }
        marks.sort_by_key(|mark| mark.span);
        let mut excerpt = Self::default();
        let is_near = |a: &Mark, b: &Mark| {
            sources.file(a.span).span().contains(b.span) && b.at.line - a.at.line <= NEAR
        };
        for near in marks.chunk_by(is_near) {
            let (file, start) = (sources.file(near[0].span), excerpt.text.len());
            for line in near[0].at.line..=near[near.len() - 1].at.line {
                let here: Vec<_> = near.iter().filter(|mark| mark.at.line == line).collect();
                excerpt.line(file, file.line(line).unwrap_or_default(), &here, diagnostic.span);
            }
            let name = plain(&file.path().to_string_lossy()).replace('\n', " ");
            excerpt.blocks.push(Block {
                file: name,
                first_line: near[0].at.line,
                range: start..excerpt.text.len(),
            });
        }
        excerpt
    }

    pub fn labels(&self) -> impl Iterator<Item = LabeledSpan> {
        self.labels.iter().map(|(label, _)| label.clone())
    }

    /// Copies one line. A label that runs on past it is cut at its end.
    fn line(&mut self, file: &Source, line: Range<usize>, marks: &[&Mark], primary: Span) {
        let ends = |mark: &Mark| {
            let range = file.range(mark.span);
            [range.start, range.end].map(|offset| offset.clamp(line.start, line.end))
        };
        let mut cuts: Vec<_> =
            marks.iter().flat_map(|mark| ends(mark)).chain([line.start, line.end]).collect();
        cuts.sort_unstable();
        let mut copied = vec![self.text.len()];
        for &[start, end] in cuts.array_windows() {
            self.text += &plain(&clip(&file.text()[start..end], KEPT));
            copied.push(self.text.len());
        }
        // The space gives a label at the end of the line something to point at.
        self.text += if marks.iter().any(|mark| ends(mark)[0] == line.end) { " \n" } else { "\n" };
        for mark in marks {
            let [start, end] =
                ends(mark).map(|offset| copied[cuts.partition_point(|&cut| cut < offset)]);
            let text = mark.text.map(|text| plain(&clip(text, 4 * KEPT)).into_owned());
            let label = match mark.span == primary {
                true => LabeledSpan::new_primary_with_span(text, start..end),
                false => LabeledSpan::new_with_span(text, start..end),
            };
            self.labels.push((label, mark.at));
        }
    }
}

/// `text`, without its middle if it is much longer than `kept` bytes at each end.
pub fn clip(text: &str, kept: usize) -> String {
    match text.len() > 3 * kept {
        true => format!(
            "{}…{}",
            &text[..text.floor_char_boundary(kept)],
            &text[text.ceil_char_boundary(text.len() - kept)..]
        ),
        false => text.into(),
    }
}

impl SourceCode for Excerpt {
    /// Gives the whole block that holds `span`. miette asks without context only for the
    /// position in a heading.
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        context: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let holds = |block: &&Block| {
            block.range.contains(&span.offset()) && span.offset() + span.len() <= block.range.end
        };
        let block = self.blocks.iter().find(holds).ok_or(MietteError::OutOfBounds)?;
        let at = match self.labels.iter().find(|(label, _)| context == 0 && label.inner() == span) {
            Some(&(_, at)) => at,
            None => Position { line: block.first_line, column: 1 },
        };
        let data = self.text[block.range.clone()].as_bytes();
        Ok(Box::new(MietteSpanContents::new_named(
            block.file.clone(),
            data,
            block.range.clone().into(),
            at.line - 1,
            at.column - 1,
            0,
        )))
    }
}
