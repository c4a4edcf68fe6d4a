//! What a change means for each role.

use mpst::breaking::Status::{self, Added, Redeploy, Removed, Safe, Unchanged};
use mpst::breaking::{Change, compare};
use mpst::limits::Limits;

use crate::{files, projected, verified};

/// Two versions of a protocol, and the verdict on each role.
pub const CHANGES: &[(&str, &str, &[Status])] = &[
    (
        "μX. A → B: { More: X, Done }",
        "// Only the looks differ.\nprotocol Q(A, B) { rec Y. A -> B: {\n Done: End,\n More: A -> B: { More: Y, Done }\n} }",
        &[Unchanged, Unchanged],
    ),
    ("A → B: { Get, Put }", "A → B: { Get, Put, Delete }", &[Safe, Redeploy]),
    ("A → B: { Get, Put, Delete }", "A → B: { Get, Put }", &[Redeploy, Safe]),
    (
        "A → B: Hi. B → C: Count(u32)",
        "A → B: Hi. B → C: Count(u64)",
        &[Unchanged, Redeploy, Redeploy],
    ),
    ("A → B: Offer(goal: String)", "A → B: Offer(aim: String)", &[Redeploy, Redeploy]),
    (
        "message Id { n: u32 }\nmessage Task { id: Id }\nA → B: Task. B → C: Done",
        "message Id { n: u64 }\nmessage Task { id: Id }\nA → B: Task. B → C: Done",
        &[Redeploy, Redeploy, Unchanged],
    ),
    ("A → B: Hi. B → C: Hi", "A → B: Hi. B → D: Hi", &[Unchanged, Redeploy, Added, Removed]),
    // Each of A and B gains a send, and B has to pass on only what it did.
    (
        "A → B: Ask. B → C: Ask",
        "A → B: { Ask: B → C: { Ask, Urgent } }",
        &[Unchanged, Safe, Redeploy],
    ),
    // A would never use its new peer, but that peer would wait for it to connect.
    (
        "A → B: One. B → C: One",
        "choice at A { A → B: One. B → C: One } or { A → C: Two. C → B: Two }",
        &[Redeploy, Redeploy, Redeploy],
    ),
    // A new reply inside a loop, which a third role waits to end.
    (
        "μX. A → B: { Ask: B → A: Ok. X, Done: B → C: Total }",
        "μX. A → B: { Ask: B → A: { Ok: X, Busy: X }, Done: B → C: Total }",
        &[Redeploy, Safe, Unchanged],
    ),
    // Now only the new send leads to what C waits for.
    (
        "μX. A → B: More. B → C: Total. X",
        "μX. A → B: { More: X, Done: B → C: Total. X }",
        &[Redeploy, Redeploy, Unchanged],
    ),
    // The old A and the old B each get out by the other's new send, so one of them has to go.
    (
        "μX. A → M: Go. B → M: Go. M → A, B: Again. M → C: Tick. X",
        "μX. A → M: {
           Go: B → M: { Go: M → A, B: Again. X, Now: M → A, B: Again. M → C: Tick. X },
           Now: B → M: { Go, Now }. M → A, B: Again. M → C: Tick. X
         }",
        &[Safe, Redeploy, Redeploy, Unchanged],
    ),
    // With both old all is well, but an upgraded A leads where only a new B finds the way on.
    (
        "A → M: Go. μX. B → M: Go. M → B: Again. M → C: Tick. X",
        "A → M: {
           Go: μX. B → M: { Go, Now }. M → B: Again. M → C: Tick. X,
           Now: μY. B → M: { Go: M → B: Again. Y, Now: M → B: Again. M → C: Tick. Y }
         }",
        &[Safe, Redeploy, Redeploy, Unchanged],
    ),
    (
        "system S { role A = B!M.B!M.C!Go, role B = A?M.A?M.C?Go, role C = A?Go.B!Go }",
        "system S { role A = B!M.B!M.C!Go, role B = C?Go.A?M.A?M, role C = A?Go.B!Go }",
        &[Redeploy, Redeploy, Redeploy],
    ),
];

pub fn changes(old: &str, new: &str) -> Vec<Change> {
    compare(verified(old)[0], verified(new)[0], Limits::default())
}

fn statuses(changes: &[Change]) -> Vec<Status> {
    changes.iter().map(|change| change.status).collect()
}

#[test]
fn each_change_gets_its_verdicts() {
    let mut explained = String::new();
    for &(old, new, expected) in CHANGES {
        let changes = changes(old, new);
        assert_eq!(statuses(&changes), expected, "{new}");
        for Change { role, status, cause } in changes {
            assert_eq!(cause.is_some(), status == Redeploy);
            explained.extend(cause.map(|cause| {
                format!("{role}: {}\n{}", cause.reason, mpst::report::advice(&cause.run, None))
            }));
        }
        explained += "\n";
    }
    insta::assert_snapshot!(explained);
}

#[test]
fn a_protocol_and_its_projections_are_the_same() {
    for (_, text) in files("protocols") {
        assert!(changes(&text, &projected(&text)).iter().all(|change| change.status == Unchanged));
    }
}

#[test]
fn many_roles_can_gain_a_send_without_trying_every_mix() {
    let star = |replies: &str| {
        let ask: String = (0..200).map(|i| format!("M → W{i}: Task.\n")).collect();
        let gather: String = (0..200).map(|i| format!("W{i} → M: {{ {replies} }}.\n")).collect();
        format!("μX. {ask}{gather}X")
    };
    assert_eq!(
        statuses(&changes(&star("Ok"), &star("Ok, Failed"))),
        [&[Redeploy][..], &[Safe; 200]].concat()
    );
}

#[test]
fn what_is_not_decided_is_not_safe() {
    let [old, new] = ["A → B: Get", "A → B: { Get, Put }"].map(|text| verified(text)[0]);
    let changes = compare(old, new, Limits { effort: 1, ..Limits::default() });
    assert!(changes[0].cause.as_ref().unwrap().reason.contains("could not decide"));
}
