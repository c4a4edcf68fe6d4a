//! Whatever the layout and wherever the comments, formatting is stable, keeps every comment, and
//! keeps the meaning.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use mpst::Analysis;
use mpst::syntax::format::Spelling;

use crate::layout::WHOLE;
use crate::{formatted, spelt};

const TRIVIA: [&str; 12] = [
    "/*#*/",
    " /* # */ ",
    " // #\n",
    "\n// #\n",
    "\n\n/// #\n\n",
    " /* #\n more */ ",
    "\n/* # */ ",
    " /* # */\n",
    " /* # */ /* \" { */ // ( */\n",
    "\n",
    "\n\n\n",
    "\t\u{a0}",
];

/// Where each token ends, comments and strings being tokens.
fn gaps(text: &str) -> Vec<usize> {
    let (mut gaps, mut at) = (vec![0], 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        at += match first {
            '"' => rest[1..].find('"').unwrap() + 2,
            '/' if rest.starts_with("/*") => rest[2..].find("*/").unwrap() + 4,
            '/' => rest.find('\n').map_or(rest.len(), |end| end + 1),
            _ => (rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()))
                .max(first.len_utf8()),
        };
        if first != ' ' {
            gaps.push(at);
        }
    }
    gaps
}

/// The comments and the tree of a text, without positions; nothing if it does not parse.
fn contents(text: &str) -> Option<(Vec<String>, String)> {
    let mut sources = mpst::source::Sources::default();
    let source = sources.add("test.proto".into(), text.into());
    let tree = mpst::syntax::parse(source, &Default::default(), &mut Vec::new());
    let comments =
        tree.comments.iter().map(|&span| sources.text(span).trim_end().replace('\r', ""));
    let shape = format!("{:?}", tree.items);
    let shape =
        shape.split("Span {").map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
    tree.junk.is_empty().then(|| (comments.collect(), shape.collect()))
}

/// The automata of what passes, and the kinds of fault in what does not.
fn meaning(text: &str) -> (String, Vec<&'static str>) {
    let analysis = Analysis::of_text("test.proto", text);
    let protocols = Vec::from_iter(analysis.passed());
    let codes = analysis.diagnostics().iter().map(|diagnostic| diagnostic.code);
    (mpst::local::systems(&protocols, |_| true), codes.collect())
}

fn samples(folder: &Path, found: &mut Vec<String>) {
    let mut paths =
        Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    for path in paths {
        if path.is_dir() {
            samples(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "proto") {
            found.extend(fs::read_to_string(path).ok().filter(|text| contents(text).is_some()));
        }
    }
}

#[test]
fn a_comment_in_any_one_gap() {
    let (shape, mut tried) = (contents(WHOLE).unwrap().1, 0);
    for gap in gaps(WHOLE) {
        for trivia in &TRIVIA[1..4] {
            let text = format!("{}{trivia}{}", &WHOLE[..gap], &WHOLE[gap..]);
            let Some(before) = contents(&text).filter(|before| before.1 == shape) else { continue };
            assert_eq!(contents(&formatted(&text)), Some(before), "{text}");
            tried += 1;
        }
    }
    assert!(tried > 700, "only {tried} texts parsed");
}

#[test]
fn comments_in_many_gaps() {
    let mut texts = Vec::new();
    samples(Path::new("protocols"), &mut texts);
    samples(Path::new("tests/cases"), &mut texts);
    let mut rng = Rng::with_seed(7);
    // Short lines are joined and long ones broken, so vary the length of the names too.
    let stretched = |width| WHOLE.replace('B', &"B".repeat(width));
    texts.extend((1..90).step_by(6).map(stretched));
    assert!(texts.len() > 250);
    for original in texts {
        let mut text = original.clone();
        let gaps = gaps(&original);
        let mut chosen = Vec::from_iter((0..24).map(|_| gaps[rng.usize(..gaps.len())]));
        chosen.sort();
        for (number, gap) in chosen.into_iter().rev().enumerate() {
            let mut next = text.clone();
            next.insert_str(gap, &rng.choice(TRIVIA).unwrap().replace('#', &number.to_string()));
            if spelt(&next, None).is_some() {
                text = next;
            }
        }
        let result = formatted(&text);
        assert_eq!(contents(&result).unwrap().0, contents(&text).unwrap().0, "{text}");
        assert_eq!(meaning(&result), meaning(&text), "{text}");
        let ascii = spelt(&text, Some(Spelling::Ascii)).unwrap();
        assert_eq!(contents(&formatted(&ascii)), contents(&result), "{text}");
    }
}

#[test]
fn the_example_protocols_are_formatted() {
    let mut texts = Vec::new();
    samples(Path::new("protocols"), &mut texts);
    assert!(texts.len() > 10);
    texts.iter().for_each(|text| assert_eq!(&formatted(text), text));
}
