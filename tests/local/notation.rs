//! Reading local types, and printing them so that they read back.

use crate::command::mpst;
use crate::page::blocks;
use crate::{analyse, codes, drawn, files, hashes, projected, verified};

fn names(text: &str) -> Vec<&'static str> {
    verified(text).iter().map(|protocol| protocol.name.as_str()).collect()
}

#[test]
fn a_definition_gives_both_ends() {
    assert_eq!(
        projected("Ask = !Request(u32).?Response.End"),
        "system Ask {
  role Local = Remote!Request(u32).Remote?Response.End
  role Remote = Local?Request(u32).Local!Response.End
}
"
    );
}

#[test]
fn spellings_mean_the_same() {
    let plain = hashes("T = μX.!Ask.&{ Again: X, Done: ⊕{ Bye: End } }");
    for text in [
        "T = rec X. !Ask; &{ Again. X, Done: +{ Bye }, }",
        "T = (µX. Peer!Ask. (Peer &{ ?Again: X, Peer?Done: !Bye.end }))",
        "\u{feff}T =\r\n\t!Ask\r\n\tWait\r\nWait =\u{a0}&{\r\n Again: T\r\n Done: !Bye\r\n}\r\n",
        "T = μX.μY.!Ask.μY.&{ Again: !Ask.Y, Done: !Bye }",
    ] {
        assert_eq!(hashes(text), plain, "{text}");
    }
}

#[test]
fn only_definitions_that_nothing_else_uses_are_protocols() {
    assert_eq!(names("Rest = ?B.End\nFirst = !A.Rest\nSecond = !C.Second"), ["First", "Second"]);
    assert_eq!(names("Ping = !Ping.Pong\nPong = ?Pong.Ping"), ["Ping"]);
    assert_eq!(names("Ask = !Hi.End\nsystem S { role A = Ask, role B = ?Hi }"), ["S"]);
}

#[test]
fn a_name_means_a_loop_then_a_helper_then_a_definition_then_a_role() {
    let expected =
        hashes("system S { role A = !One.!Two.μX.!Three.X, role B = ?One.?Two.μX.?Three.X }");
    let text = "A = !Wrong\nB = !Two.μA.!Three.A
        system S { role A = !One.A, A = B, role B = ?One.?Two.Loop, Loop = ?Three.Loop }";
    assert_eq!(hashes(text)[1..], expected);
    assert_eq!(
        hashes("system S { role A = !Hi.A, role B = ?Hi.B }"),
        hashes("system S { role A = μX.!Hi.X, role B = μX.?Hi.X }")
    );
}

#[test]
fn slips_are_explained() {
    let slips = [
        ("T = !Ask.Agian\nAgain = ?Tell", "unknown-loop"),
        ("T = &{ A: μX.?B.End, C: X }", "unknown-loop"),
        ("T = !Ask.μX.X", "empty-loop"),
        ("T = !Ask.U\nU = V\nV = (U)", "empty-loop"),
        ("T = ⊕{ Ok(u8): End, Ok(u16): End }", "duplicate-label"),
        ("T = ⊕{ !Ask: End, ?Tell: End }", "mixed-choice"),
        ("T = B!Ask.C!Ask", "unknown-role"),
        ("T = !Ask(Nothing)", "unknown-type"),
        ("T = !Ask\nT = ?Ask", "duplicate-name"),
        (
            "protocol T(A, B) { A → B: Hi }\nsystem T { role A = !Hi, role B = ?Hi }",
            "duplicate-name",
        ),
        ("system S { A = !Hi, B = ?Hi }", "unknown-role"),
        ("system S { role Client = Sever!Hi, role Server = ?Hi }", "unknown-role"),
        ("system S { role A = !Hi, role B = A?Hi, role C = End }", "unknown-role"),
        ("system S { role A = B ⊕{ C!Hi }, role B = End, role C = A?Hi }", "unknown-role"),
        ("system S { role A = A!Hi, role B = End }", "self-message"),
        ("system S { role A = ⊕{ Hi, B!Hi }, role B = ?Hi }", "duplicate-label"),
        ("system S implements P { role A = !Hi, role B = ?Hi }", "unknown-protocol"),
        ("system S {\n role A = !Hi.\n role B = ?? \n}", "syntax"),
        ("Bad = !Hi(Nothing)\nsystem S { role A = Bad, role B = ?Hi }", "unknown-type"),
    ];
    let explain = |(text, code): (&str, &str)| {
        assert_eq!(codes(text), [code], "{text}");
        drawn(&analyse(text))
    };
    insta::assert_snapshot!(slips.map(explain).concat());
}

#[test]
fn what_project_prints_parses_back() {
    let folders = [
        "protocols",
        "tests/cases/local/accept",
        "tests/cases/names/accept",
        "tests/cases/language/accept",
        "tests/cases/coherence",
    ];
    let mut texts = Vec::from_iter(folders.into_iter().flat_map(files).map(|(_, text)| text));
    texts.retain(|text| analyse(text).verified().is_some());
    assert!(texts.len() > 100);
    // Roles that are named like keywords, loops and helpers, with states that need helpers.
    for [a, b] in [["End", "rec"], ["role", "X"], ["μa", "system"], ["A", "A_1"]] {
        let choose = format!("{a} → {b}: {{ End, \"a b\"(u8), rec: {b} → {a}: X }}.");
        texts.push(format!("protocol P({a}, {b}) {{ {} }}", choose.repeat(3)));
    }
    texts.push("message Task { id: u8 }\nA → B: Task(). B → A: Task. A → B: String()".into());
    for text in texts {
        assert_eq!(hashes(&projected(&text)), hashes(&text), "{text}");
    }
}

#[test]
fn printing_is_linear_where_a_tree_would_double() {
    let diamonds = |count| projected(&"A → B: { Left, Right }.\n".repeat(count)).len();
    assert!(diamonds(1_000) < 12 * diamonds(100));
}

#[test]
fn long_is_not_deep() {
    let actions = "!Ask.?Tell.".repeat(50_000);
    let loops: String = (0..10_000).map(|i| format!("μX{i}.!M{i}.")).collect();
    let names: String = (0..10_000).map(|i| format!("T{i} = T{}\n", i + 1)).collect();
    let nested = "⊕{ Stop, Down: ".repeat(1_999) + "End" + &"}".repeat(1_999);
    for (text, states) in [
        (format!("T = {actions}End"), 100_001),
        (format!("T = {loops}X0"), 10_000),
        (format!("{names}T10000 = !Hi"), 2),
        (format!("T = {nested}"), 2_000),
    ] {
        assert_eq!(verified(&text)[0].roles[1].machine.states().len(), states);
    }
}

#[test]
fn dual_prints_types_that_stand_alone() {
    let text = "message Job { id: u64 }
        Work = &{ Job: Answer, Retry(u8): Answer, Stop }
        Answer = !Done.Work
        Work_1 = !Hello";
    let ran = mpst(".", &["dual", "-"], text);
    assert_eq!(
        ran.stdout,
        "message Job { id: u64 }

Work = Work__1
Work__1 = ⊕{
  Job: Work__2,
  Retry(u8): Work__2,
  Stop: End
}
Work__2 = ?Done.Work__1

Work_1 = ?Hello.End
"
    );
    assert_eq!(hashes(&mpst(".", &["dual", "-"], &ran.stdout).stdout), hashes(text));
    let roles = mpst(".", &["dual", "-"], "system S { role A = !Hi, role B = &{ Hi } }");
    assert_eq!(roles.stdout, "S_A = ?Hi.End\n\nS_B = !Hi.End\n");
    assert_eq!(mpst(".", &["dual", "-"], "A → B: Hi. B → C: Hi").status, 2);
    assert_eq!(mpst(".", &["dual", "-"], "T = !Hi.X").status, 1);
}

#[test]
fn the_guide_shows_what_dual_prints() {
    let blocks =
        Vec::from_iter(blocks(include_str!("../../docs/local-types.md")).map(|(_, text)| text));
    let printed = mpst(".", &["dual", "-"], blocks[0]).stdout;
    assert_eq!(format!("$ mpst dual session.proto\n{printed}"), blocks[1]);
}
