//! A Scribble file in our notation.

use std::path::Path;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use crate::Options;
use crate::files::Files;
use crate::limits::descend;
use crate::load::Loader;
use crate::model::Scalar;
use crate::resolve::Speller;
use crate::syntax::ast::{Block, File, Form, ItemKind, StepKind};
use crate::syntax::format::{Rewrite, Spelling, print};

/// Reads `bytes` as Scribble, and prints it as one file with all that it imports from `files`.
/// The protocols are not checked: those of the result have the same faults and automata.
///
/// ```
/// use mpst::syntax::{convert, format::Spelling};
/// use mpst::{Options, files::Disk};
///
/// let ask = "global protocol Ask(role A, role B) { Add(int, int) from A to B; }";
/// let new = convert("ask.scr".as_ref(), ask.into(), &Disk, &Options::default(), Spelling::Ascii);
/// assert_eq!(new.text.unwrap(), "protocol Ask(A, B) {\n  A -> B: Add(i64, i64)\n}\n");
/// ```
pub fn convert(
    path: &Path,
    bytes: Vec<u8>,
    files: &dyn Files,
    options: &Options,
    spelling: Spelling,
) -> Rewrite {
    let mut loader = Loader::new(files, options);
    let tree = loader.add(path.into(), bytes).map(|index| super::load(&mut loader, &[index]));
    let Loader { sources, mut diagnostics, .. } = loader;
    let text = tree.filter(|_| diagnostics.is_empty()).map(|mut tree| {
        adapt(&mut tree);
        print(sources.files(), &tree, Some(spelling))
    });
    crate::analysis::tidy(&mut diagnostics);
    Rewrite { sources, text: text.ok_or(diagnostics) }
}

/// Imported protocols become `aux`, so that the file has the protocols that the original has.
fn adapt(tree: &mut File) {
    let types = FxHashSet::from_iter(tree.items.iter().filter_map(|item| match &item.kind {
        ItemKind::Alias(name, _) => Some(name.text.clone()),
        _ => None,
    }));
    let mut speller = Speller::default();
    let mut is_like_type = |label: &SmolStr| {
        types.contains(label)
            || Scalar::named(label).is_some()
            || speller.nearest(label, 1, types.iter().map(SmolStr::as_str)).is_some()
    };
    for item in &mut tree.items {
        if let ItemKind::Protocol(protocol) = &mut item.kind {
            if !tree.span.contains(item.span) {
                protocol.form = Form::Aux;
            }
            drop_parentheses(&mut protocol.body, &mut is_like_type);
        }
    }
}

/// `Hello()` is `Hello`, unless that would name a type or nearly so.
fn drop_parentheses(block: &mut Block, is_like_type: &mut impl FnMut(&SmolStr) -> bool) {
    for step in &mut block.steps {
        let inner = match &mut step.kind {
            StepKind::Send(_, message) => {
                message.payload.take_if(|it| it.is_empty() && !is_like_type(&message.label.text));
                continue;
            }
            StepKind::Choice(_, branches) => branches,
            StepKind::Group(group) => std::slice::from_mut(group),
            _ => continue,
        };
        descend(|| inner.iter_mut().for_each(|block| drop_parentheses(block, is_like_type)));
    }
}
