//! Bounds on what an input may cost.

use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// How much mpst takes on. Past any of these an input is refused, never passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes in a file and its imports together.
    pub file_size: usize,
    /// Steps, list entries and brackets in a file and its imports. Memory follows these.
    pub items: usize,
    /// Brackets open at once.
    pub nesting: usize,
    /// Steps that `do` calls, or choices with several receivers, add to a protocol.
    pub expansion: usize,
    /// Situations that one role can tell apart.
    pub views: usize,
    /// Elementary steps of search, for a whole file.
    pub effort: usize,
    /// Unread messages in one queue, when a `system` is explored.
    pub queue: usize,
    /// Parts of a picture: boxes, lines of labels and, in SVG, each layer that an arrow passes.
    pub picture: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_size: 32 << 20,
            items: 2_500_000,
            nesting: 2_500,
            expansion: 2_000_000,
            views: 2_000_000,
            effort: 400_000_000,
            queue: 1_024,
            picture: 500_000,
        }
    }
}

/// The limit that an input went past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// [`Limits::file_size`]
    FileSize,
    /// [`Limits::items`]
    Items,
    /// [`Limits::nesting`]
    Nesting,
    /// [`Limits::expansion`]
    Expansion,
    /// [`Limits::views`]
    Views,
    /// [`Limits::effort`]
    Effort,
    /// [`Limits::picture`]
    Picture,
}

impl Limits {
    /// The refusal for going past `limit` at `span`.
    pub fn refuse(&self, limit: Limit, span: Span) -> Diagnostic {
        let (what, bound, unit, option) = match limit {
            Limit::FileSize => ("the input is larger than", self.file_size, "bytes", "file-size"),
            Limit::Items => {
                ("the input has more than", self.items, "steps, list entries and brackets", "items")
            }
            Limit::Nesting => ("brackets nest deeper than", self.nesting, "levels", "nesting"),
            Limit::Expansion => {
                ("the protocol expands to more than", self.expansion, "steps", "expansion")
            }
            Limit::Views => {
                ("could not decide: a role has more than", self.views, "views", "views")
            }
            Limit::Effort => ("could not decide within", self.effort, "steps of search", "effort"),
            Limit::Picture => ("the picture has more than", self.picture, "parts", "picture"),
        };
        Diagnostic::error("limit", span, format!("{what} {bound} {unit}"))
            .help(format!("simplify the protocol, or raise the limit with `--max-{option}`"))
    }
}

/// What is left of [`Limits::effort`]. Work that also keeps memory pays about a step a byte.
#[derive(Debug)]
pub(crate) struct Budget {
    pub limits: Limits,
    left: usize,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, left: limits.effort }
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Limit> {
        self.left = self.left.saturating_sub(steps);
        if self.left == 0 { Err(Limit::Effort) } else { Ok(()) }
    }
}

/// Runs one level of a recursion over nested brackets, on a new stack if this one is nearly full.
pub(crate) fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, level)
}
