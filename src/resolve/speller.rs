//! "Did you mean".

use crate::diagnostic::Diagnostic;
use crate::syntax::ast::Name;

/// Finds near misses, and stops looking once many names have been compared with many.
pub struct Speller {
    effort: usize,
}

impl Default for Speller {
    fn default() -> Self {
        Self { effort: 10_000_000 }
    }
}

impl Speller {
    /// The error for a `kind` of name that is not among those `known`.
    pub fn unknown<'a>(
        &mut self,
        code: &'static str,
        kind: &str,
        name: &Name,
        known: impl Iterator<Item = &'a str>,
    ) -> Diagnostic {
        let mut error = Diagnostic::error(
            code,
            name.span,
            format!("there is no {kind} called `{}`", name.text),
        );
        let slips = name.text.chars().count().div_ceil(4);
        error.help =
            self.nearest(&name.text, slips, known).map(|near| format!("did you mean `{near}`?"));
        error
    }

    /// The closest of `known` that is within `slips` edits of `word`, ignoring case.
    pub fn nearest<'a>(
        &mut self,
        word: &str,
        slips: usize,
        known: impl Iterator<Item = &'a str>,
    ) -> Option<&'a str> {
        let mut best = None;
        for candidate in known {
            let is_similar = candidate.len().abs_diff(word.len()) <= slips;
            let cost = if is_similar { word.len() * candidate.len() } else { 1 };
            self.effort = self.effort.saturating_sub(cost);
            if self.effort == 0 {
                break;
            }
            if is_similar && candidate != word {
                let distance =
                    strsim::osa_distance(&word.to_lowercase(), &candidate.to_lowercase());
                let replaces_all = distance >= word.chars().count();
                if distance <= slips
                    && !replaces_all
                    && best.is_none_or(|(least, _)| distance < least)
                {
                    best = Some((distance, candidate));
                }
            }
        }
        best.map(|(_, candidate)| candidate)
    }
}
