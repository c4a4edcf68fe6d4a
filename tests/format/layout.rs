use mpst::syntax::format::Spelling;

use crate::{formatted, spelt};

/// Every construct, as it is laid out.
pub const WHOLE: &str = r#"import "common.proto"

/// A piece of work.
message Task { id: u64, tags: Map<String, Vec<()>> }
message Empty {}
message Documented {
  /// Why.
  reason: String,
  code: u8 // small
}
type Memory = crate::model::Memory<u8>
capability Write { Put, "007" }

aux protocol Ask(A holds Write and Read, B) {
  A → B, C: Put(key: String) grants Read and Write and transfers Own.

  // A blank line stays.
  μX.
  B → A: { More: X, "007"(), Done: End }.
  (
    μY.
    A → B: {
      Short: do Ask(B, A),
      Long(u8, bool):
        B → A: Task.
        Y,
      Nested:
        B → A: { Yes, No }
    }
  ).
  choice at A {
    A → B: Left
  } or {}
}

Client = !Ask(u8).μX.&{ more: ?Item.X, done }

system Pair implements Ask {
  role A = B ⊕{
    go: &{ B?Yes: Rest, C?No: End },
    stop: End
  }
  Rest = /* holds nothing */ B!Bye.End
}

jsonrpc Ask {
  Look  = request "tools/call" where name = "read" and a."b c".0 = -1.5
  "007" = error or result where isError = true
  Note  = notification "note" or eof
  ambient "ping", "tools/list"
}

A → B: Bare.
End
"#;

#[test]
fn the_canonical_layout_is_kept() {
    assert_eq!(formatted(WHOLE), WHOLE);
    let unindented: String = WHOLE.lines().map(|line| format!("\t{}  \n", line.trim())).collect();
    assert_eq!(formatted(&unindented), WHOLE);
}

#[test]
fn other_spellings_become_canonical() {
    for (text, expected) in [
        ("A⟶B:M;µX;B→A:{a.X,b.end,};", "A → B: M.\nμX.\nB → A: { a: X, b: End }\n"),
        ("message M{a:u8;b:u8\n}", "message M { a: u8, b: u8 }\n"),
        ("S = (!A\n(𝜇X. (?B)))", "S = !A.μX.?B.End\n"),
        ("\n\nA → B: M\n\n\n\nB → A: N\n\n", "A → B: M.\n\nB → A: N\n"),
        ("protocol P{\n\nEnd\n\n}protocol Q{}", "protocol P {\n  End\n}\n\nprotocol Q {}\n"),
        ("", ""),
        ("  // only  ", "// only\n"),
    ] {
        assert_eq!(formatted(text), expected);
    }
}

#[test]
fn comments_stay_by_what_they_describe() {
    for (text, expected) in [
        ("A → B: M // m\n// n\nB → A: N", "A → B: M. // m\n// n\nB → A: N\n"),
        ("A → B: M /* m */. /* n */ B → A: N", "A → B: M. /* m */\n/* n */ B → A: N\n"),
        ("A → B: { a, // a\n b /* b */ }", "A → B: {\n  a, // a\n  b /* b */\n}\n"),
        ("protocol P(A) // p\n{\n// none\n}", "protocol P(A) { // p\n  // none\n}\n"),
        ("S = !A. // a\n?B", "S = !A. // a\n  ?B.End\n"),
    ] {
        assert_eq!(formatted(text), expected);
    }
}

#[test]
fn the_first_sign_decides_the_spelling_unless_told() {
    let ascii = "// →\nrec X.\nA -> B: \"→\".\nX\n\nS = +{ a }\n";
    let unicode = "// →\nμX.\nA → B: \"→\".\nX\n\nS = ⊕{ a }\n";
    assert_eq!((formatted(ascii), formatted(unicode)), (ascii.into(), unicode.into()));
    assert_eq!(spelt(ascii, Some(Spelling::Unicode)).unwrap(), unicode);
    assert_eq!(spelt(unicode, Some(Spelling::Ascii)).unwrap(), ascii);
    assert_eq!(formatted("μ /* → */ -> B: M. B → μ: N"), "μ -> /* → */ B: M.\nB -> μ: N\n");
}

#[test]
fn the_byte_order_mark_and_line_breaks_are_kept() {
    let windows = format!("\u{feff}/* a\n b */\n{WHOLE}").replace('\n', "\r\n");
    assert_eq!(formatted(&windows), windows);
    assert_eq!(formatted("A → B: M\r\nB → A: N\n"), "A → B: M.\r\nB → A: N\r\n");
}

#[test]
fn long_lists_and_long_types_wrap() {
    let each = |item: &str, joint| vec![item; 40].join(joint);
    let text = format!(
        "S = {}\njsonrpc P {{ ambient {} }}\nA → B: M({})",
        each("!Ask", "."),
        each("\"ping\"", ","),
        each("u8", ",")
    );
    assert!(formatted(&text).lines().all(|line| line.chars().count() <= 100));
}

#[test]
fn deep_nesting_gives_text_of_linear_size() {
    for (head, open) in [("", "choice at A { A → B: M. "), ("", "A → B: { M: "), ("S = ", "&{ m: ")]
    {
        let size = |depth| {
            formatted(&format!("{head}{}End{}", open.repeat(depth), "}".repeat(depth))).len()
        };
        assert!(size(1000) < 12 * size(100));
    }
}

#[test]
fn the_example_in_the_docs() {
    let page = include_str!("../../docs/formatting.md");
    let block = |tag| crate::page::tagged(page, tag).next().unwrap();
    assert_eq!(formatted(block("text")), block("mpst"));
}
