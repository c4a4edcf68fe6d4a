//! The verdicts on systems.

use std::collections::HashMap;

use mpst::limits::Limits;
use mpst::{Analysis, Options};

use crate::{analyse, codes, drawn, files, projected, verified};

fn system(roles: &[&str]) -> String {
    format!(
        "system S {{\n{}}}",
        roles.iter().map(|role| format!("  role {role}\n")).collect::<String>()
    )
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// Only a search that is about linear in the text gets through.
#[track_caller]
fn assert_proved_cheaply(text: &str) {
    let limits = Limits { effort: 200 * text.len(), ..Limits::default() };
    let options = Options { limits, ..Options::default() };
    assert_eq!(
        drawn(&Analysis::new("t.proto".as_ref(), text.into(), &HashMap::new(), &options)),
        ""
    );
}

#[test]
fn accepted_cases_pass() {
    for (_, text) in files("tests/cases/local/accept") {
        assert!(!verified(&text).is_empty());
    }
}

#[test]
fn rejected_cases_are_explained() {
    let mut texts =
        Vec::from_iter(files("tests/cases/local/reject").into_iter().map(|(_, text)| text));
    texts.extend([
        // The steps of C and D have no part in it.
        system(&[
            "C = D!Hi.D?Hi",
            "D = C?Hi.C!Hi",
            "A = B!Go.B ⊕{ Fine, Odd: B?Why }",
            "B = A?Go.A &{ Fine, Odd: A?Because }",
        ]),
        // It goes wrong only if B is the quicker.
        system(&["A = C!Bid", "B = C!Bid", "C = &{ A?Bid: B?Bid, B?Bid: End }"]),
        // The shortest way to the cycle is not the shortest to a standstill.
        system(&[
            "A = ⊕{ B!Go: B!Go.B?No, C!Go: B!Go.B?No }",
            "B = μX.A &{ Go: X, Stop }",
            "C = μX.A &{ Go: X, Stop }",
        ]),
        // Both options end alike, and the label is on the right one.
        system(&["A = ⊕{ L: !Last, R: !Other }", "B = &{\n    L: ?Last,\n    R: ?Last\n  }"]),
        system(&["A = μX.B!Log.X", "B = μX.C!Ping.C?Pong.X", "C = μX.B?Ping.B!Pong.X"]),
        system(&["A = μX.!Tick.!Tick.?Tock.X", "B = μX.?Tick.!Tock.!Tock.?Tick.X"]),
    ]);
    let protocol = "protocol P(A, B) { A → B: Ask(u8). B → A: { Yes, No } }\n";
    for roles in [
        "role A = !Ask(u16).&{ Yes, No }\nrole B = ?Ask(u8)",
        "role A = !Ask(u8).?Yes\nrole B = ?Ask(u8).⊕{ Yes, Maybe }",
        "role B = End\nrole C = End",
    ] {
        texts.push(format!("{protocol}system S implements P {{\n{roles}\n}}"));
    }
    texts.push(format!("aux {protocol}system S implements P {{}}"));
    let explain = |text: &String| {
        let analysis = analyse(text);
        assert!(analysis.verified().is_none(), "{text}");
        drawn(&analysis)
    };
    insta::assert_snapshot!(texts.iter().map(explain).collect::<String>());
}

#[test]
fn a_fault_is_found_beside_loops_and_streams_that_never_end() {
    for (roles, code) in [
        (&["A = μX.B!M.X", "B = μX.A?M.X", "C = D!Go.D!More", "D = C?Go"][..], "orphaned-send"),
        (&["A = μX.!M.X", "B = μX.!M.X"], "orphaned-send"),
        (&["A = μX.!M.X", "B = ?M.?M.?M.?M.?M"], "orphaned-send"),
        (&["A = μX.B!M.X", "B = C?Go.μX.A?M.X", "C = A?Go.B!Go"], "starvation"),
    ] {
        assert_eq!(codes(&system(roles)), [code], "{roles:?}");
    }
}

#[test]
fn a_proof_says_how_long_the_queues_must_be() {
    for (roles, bound) in [
        (&["A = μX.B!M.X", "B = μX.A?M.C!M.X", "C = μX.B?M.X"][..], 1),
        (&["A = μX.S!Job.X", "B = μX.S!Job.X", "S = μX.&{ A?Job: X, B?Job: X }"], 1),
        (&["A = μX.L!Log.B!M.X", "B = μX.A?M.L!Log.X", "L = μX.&{ A?Log: X, B?Log: X }"], 1),
        (
            &[
                "A = μX.L ⊕{ Log: X, Done: B!Go }",
                "B = A?Go.μX.L ⊕{ Log: X, Done }",
                "L = μX.&{ A?Log: X, B?Log: X, A?Done: μY.B &{ Log: Y, Done }, B?Done: μY.A &{ Log: Y, Done } }",
            ],
            1,
        ),
        (&["A = !M.!M.!M.?M", "B = !M.?M.?M.?M"], 1),
        (&["A = !M.!M.!M.?M.?M.?M", "B = !M.!M.!M.?M.?M.?M"], 3),
        (&["A = C!M.C!M.B!Go", "B = A?Go.C!Go", "C = B?Go.A?M.A?M"], 2),
    ] {
        assert_eq!(verified(&system(roles))[0].queue_bound, bound, "{roles:?}");
    }
}

#[test]
fn a_role_that_merges_streams_waits_for_a_sender_that_needs_longer_queues() {
    let merger = "M = μX.&{ A?Tick: X, Z?Go: μY.&{ A?Tick: Y, W?Late: μW.A?Tick.W } }";
    let roles = [
        "A = μX.M!Tick.X",
        merger,
        "W = M!Late",
        "Z = Y!M.Y!M.Y?M.Y?M.M!Go",
        "Y = Z!M.Z!M.Z?M.Z?M",
    ];
    assert_eq!(verified(&system(&roles))[0].queue_bound, 2);
}

#[test]
fn a_message_that_only_another_branch_leads_to_is_no_rival() {
    verified(&projected(
        "μX. A → C: { Go: C → B: Tell. B → C: Go. X, Ask: C → A: Go. A → B: Go. B → C: Ask. X }",
    ));
    verified(&projected(
        "choice at C { C → B: Tell. B → A: Go. A → D: Go }
        or { C → D: Ask. μX. choice at C { C → D: Go. X } or { C → A: Ask. X } or { C → B: Go. X } }",
    ));
}

#[test]
fn an_inconclusive_search_names_its_bound() {
    let batch = system(&["A = !M.!M.!M.?M.?M.?M", "B = !M.!M.!M.?M.?M.?M"]);
    for (limits, option) in [
        (Limits { queue: 2, ..Limits::default() }, "--max-queue"),
        (Limits { effort: 3_000, ..Limits::default() }, "--max-effort"),
    ] {
        let options = Options { limits, ..Options::default() };
        let analysis =
            Analysis::new("t.proto".as_ref(), batch.clone().into(), &HashMap::new(), &options);
        let [error] = analysis.diagnostics() else { panic!("{}", drawn(&analysis)) };
        assert!(
            error.code == "inconclusive" && error.message.contains(option),
            "{}",
            error.message
        );
    }
}

#[test]
fn many_roles_are_proved_without_trying_every_order() {
    let count = 300;
    let ring = each(count, |i| {
        format!("role R{} = μX.R{i}?Token.R{}!Token.X\n", i + 1, (i + 2) % (count + 1))
    });
    assert_proved_cheaply(&format!(
        "system S {{ role R0 = μX.R1!Token.R{count}?Token.X\n{ring} }}"
    ));

    let workers = each(count, |i| format!("role W{i} = Work\n"));
    let scatter = each(count, |i| format!("W{i}!Task."));
    let gather = each(count, |i| format!("G{} = W{i} &{{ Ok: G{i}, Failed: G{i} }}\n", i + 1));
    assert_proved_cheaply(&format!(
        "system S {{\n{workers}Work = M?Task.M ⊕{{ Ok: Work, Failed: Work }}\nrole M = G0\nG0 = {scatter}G{count}\n{gather} }}"
    ));

    let jobs = each(count, |i| format!(" or {{ S → W{i}: Job. W{i} → C: Reply. X }}"));
    assert_proved_cheaply(&projected(&format!(
        "μX. C → S: Job. choice at S {{ S → C: Busy. X }}{jobs}"
    )));

    let pairs = each(count, |i| {
        format!(
            "role A{i} = μX.B{i} ⊕{{ More: X, Done }}\nrole B{i} = μX.A{i} &{{ More: X, Done }}\n"
        )
    });
    assert_proved_cheaply(&format!("system S {{\n{pairs} }}"));
}
