use fastrand::Rng;
use mpst::Analysis;
use mpst::codegen::contract;
use mpst::syntax::format::format;

use crate::command::{folder, mpst};
use crate::{analyse, converted, protocol};

#[test]
fn the_example_in_the_docs() {
    let page = include_str!("../../docs/scribble.md");
    let block = |tag| crate::page::tagged(page, tag).next().unwrap();
    let ran = mpst(".", &["convert", "-"], block("scribble"));
    assert_eq!((ran.status, ran.stdout.as_str()), (0, block("mpst")));
}

#[test]
fn nothing_is_printed_for_a_file_that_cannot_be_read() {
    let par = protocol("a() from A to B; par { b() from A to B; } and { }");
    let folder = folder(&[("par.scr", &par), ("ours.proto", "A → B: M")]);
    for (file, status, words) in [("par.scr", 1, "parallel"), ("ours.proto", 2, "already")] {
        let ran = mpst(&folder, &["convert", file], "");
        assert!(ran.status == status && ran.stdout.is_empty() && ran.stderr.contains(words));
    }
}

#[test]
fn comments_take_our_markers_and_stay_with_their_module() {
    let main = "(*# Pragma #*)\nimport b;\nprotocol P(role A) { (* a (* b */ *) *) } (*) c";
    let other = "import a; // d\nprotocol P(role A) { }";
    assert_eq!(
        converted(&[("a.scr", main), ("b.scr", other)]),
        "/*# Pragma #*/\nprotocol P(A) { /* a (* b * / *) */\n} // c\n\n// d\n\naux protocol P_2(A) {}\n"
    );
}

#[test]
fn parentheses_stay_where_a_bare_label_would_mean_or_resemble_a_type() {
    let body =
        protocol("Int() from A to B; int() from A to B; u8() from A to B; Go() from A to B;");
    let native = converted(&[("p.scr", &format!("type <java> \"int\" as Int; {body}"))]);
    assert!(["Int().", "int().", "u8().", "Go\n"].iter().all(|label| native.contains(label)));
    assert_eq!(Analysis::of_text("p.proto", &native).diagnostics(), []);
}

/// Statements in Scribble, a word at a time, and what they mean in our notation.
fn statements(rng: &mut Rng, depth: usize, loops: usize) -> (String, String) {
    let (mut scribble, mut native) = (String::new(), String::new());
    for _ in 0..rng.usize(1..4) {
        let (label, to) = (rng.u8(..4), rng.choice(["B", "B , C"]).unwrap());
        let (theirs, ours) = match rng.u8(..if depth == 0 { 3 } else { 7 }) {
            0 => (format!("{label} ( ) from A to {to} ;"), format!("A → {to}: \"{label}\"")),
            1 => ("m ( x : int ) from B to A ;".into(), "B → A: m(x: i64)".into()),
            2 => (format!("do Say < {label} ( ) > ( A , C ) ;"), format!("A → C: \"{label}\"")),
            3 | 4 => {
                let (theirs, ours) = statements(rng, depth - 1, loops + 1);
                let name = if loops == 0 { 0 } else { rng.usize(..2) };
                (format!("rec X{name} {{ {theirs} }}"), format!("(μX{name}. {ours})"))
            }
            _ => {
                let [(a, b), (mut c, mut d)] = [(); 2].map(|()| statements(rng, depth - 1, loops));
                if loops > 0 && rng.bool() {
                    (c, d) = (c + " continue X0 ;", d + " X0");
                }
                (
                    format!(
                        "choice at A {{ l from A to B , C ; {a} }} or {{ r from A to {to} ; {c} }}"
                    ),
                    format!("choice at A {{ A → B, C: l. {b} }} or {{ A → {to}: r. {d} }}"),
                )
            }
        };
        scribble += &format!(" {theirs}");
        native += &format!(" {ours}.");
    }
    (scribble, native)
}

#[test]
fn random_protocols_keep_their_verdict_their_automata_and_their_comments() {
    const COMMENTS: [&str; 5] = ["(* # *)", "/* # */", "// #\n", "\n(*) #\n", "(* (* #\n*) *)"];
    let outcome = |analysis: &Analysis| analysis.verified().map(|all| contract(&all[0]).hash());
    let mut passed = 0;
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (body, ours) = statements(&mut rng, 3, 0);
        let words = format!(
            "global protocol P ( role A , role B , role C ) {{ {body} }}
             aux global protocol Say < sig M > ( role S , role R ) {{ M from S to R ; }}"
        );
        let (mut text, mut marks) = (String::new(), Vec::new());
        for word in words.split_whitespace() {
            text += &format!("{word} ");
            if rng.u8(..12) == 0 {
                text += &rng.choice(COMMENTS).unwrap().replace('#', &format!("#{}#", marks.len()));
                marks.push(marks.len().to_string());
            }
        }
        let ours = format!("protocol P(A, B, C) {{{ours}}}");
        let expected = outcome(&Analysis::of_text("p.proto", &ours));
        assert_eq!(outcome(&analyse(&[("p.scr", &text)])), expected, "{text}");
        passed += usize::from(expected.is_some());

        let native = converted(&[("p.scr", &text)]);
        let again = Analysis::of_text("p.proto", &native);
        assert_eq!(outcome(&again), expected, "{text}\n{native}");
        assert_eq!(Vec::from_iter(native.split('#').skip(1).step_by(2)), marks, "{text}");
        let formatted = format(&again.sources().files()[0], &again.trees()[0], None);
        assert_eq!(formatted.as_ref(), Some(&native), "{text}");
    }
    assert!((60..280).contains(&passed), "{passed} passed");
}
