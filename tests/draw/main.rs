//! `mpst graph`, and the pictures behind it.
#![cfg(feature = "cli")]

mod cli;
#[path = "../support/command.rs"]
mod command;
mod content;
mod layout;
#[path = "../support/random.rs"]
mod random;
mod readers;

use mpst::draw::{Format, Picture, Refusal, View};
use mpst::{Analysis, Options};
use roxmltree::{Document, ParsingOptions};

/// Labels that some format would take for markup.
const AWKWARD: &[&str] = &[
    "<script>alert(1)</script>",
    "<b>bold</b> <br> <img src=x>",
    "&amp; &#65; & ]]> <!--",
    r"back\slash \n \N \G \",
    "#35; #quot; a;b %% c",
    "%%{init: {'theme': 'dark'}}%%",
    "**bold** _slant_ `code` [a](b) __c__",
    "$$x^2$$",
    "a --> b ->> c | d ::: e : f",
    "direction LR",
    "style x fill:#f00;",
    "fa:fa-car",
    "wrap: www.a.b",
    "1. one",
    "{a|b} <<fork>> [*]",
    "tools/call",
];

const SYSTEM: &str = "
system Pair {
  role Left = μX. Right ⊕{ More: X, Last: Right?Ok.End }
  role Right = μX. Left &{ More: X, Last: Left!Ok.End }
}";

const CALLS: &str = "
protocol Main(A, B, C) {
  do Ask(A, B). do Ask(B, C). do Ask(A, B). do Rally(A, C)
}
aux protocol Ask { P → Q: Question. Q → P: { Yes: End, No }. P → Q: Why }
aux protocol Rally(P, Q) { P → Q: { Hit: do Rally(Q, P), Miss } }
";

fn analyse(text: &str) -> Analysis {
    let analysis = Analysis::of_text("test.proto", text);
    assert!(analysis.verified().is_some(), "{:#?}", analysis.diagnostics());
    analysis
}

fn awkward() -> Analysis {
    let arms: Vec<_> = AWKWARD.iter().map(|label| format!("\"{label}\"")).collect();
    let (first, second) = arms.split_at(arms.len() / 2);
    analyse(&format!(
        "protocol 名前(participant, Note, node, 代理人, _a_b_) {{
           participant → Note: {{ {} }}. Note → participant: {{ {} }}.
           μalt. node → 代理人: {{
             state(a: Vec<Option<Map<String, u8>>>, second_field: String, third_field: String): alt,
             résumé: 代理人 → _a_b_: edge
           }}
         }}",
        first.join(", "),
        second.join(", "),
    ))
}

fn examples() -> Vec<Analysis> {
    let paths = std::fs::read_dir("protocols").unwrap().map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| path.is_file() && mpst::syntax::Notation::of(path).is_some());
    let examples = files.map(|path| Analysis::of_file(path, &Options::default()).unwrap());
    examples.chain([awkward(), analyse(CALLS), analyse(SYSTEM)]).collect()
}

/// Those that are coherent, each with the graph that it was written from.
fn random_protocols() -> Vec<(Analysis, random::Random)> {
    let all = (0..300).map(random::protocol);
    let all = all.map(|random| (Analysis::of_text("random.proto", &random.text), random));
    let coherent: Vec<_> = all.filter(|(analysis, _)| analysis.verified().is_some()).collect();
    assert!(coherent.len() > 50);
    coherent
}

#[derive(Debug)]
struct Drawn {
    view: View,
    svg: String,
    mermaid: String,
    dot: String,
}

/// Every view of every protocol, whole and for each role.
fn pictures(analysis: &Analysis) -> Vec<Drawn> {
    let mut drawn = Vec::new();
    for protocol in analysis.verified().unwrap() {
        for role in protocol.each_role().map(|(id, _)| Some(id)).chain([None]) {
            for view in [View::Sequence, View::States, View::Roles] {
                let draw = |format| {
                    Picture { protocol, view, role, format }.draw(analysis, &Default::default())
                };
                if view == View::Sequence && protocol.graph.is_none() {
                    assert_eq!(draw(Format::Svg), Err(Refusal::NoOrder));
                    continue;
                }
                let [svg, mermaid, dot] =
                    [Format::Svg, Format::Mermaid, Format::Dot].map(|format| draw(format).unwrap());
                drawn.push(Drawn { view, svg, mermaid, dot });
            }
        }
    }
    drawn
}

/// The lines of text in an SVG image, sorted.
fn words(svg: &str) -> Vec<String> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(svg, options).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    let mut words: Vec<_> = texts.map(|node| node.text().unwrap().to_owned()).collect();
    words.sort();
    words
}
