//! What roles hold, on every path.

use crate::{analyse, codes, projected};

const DECLARED: &str =
    "capability Read { Get }\ncapability Write { Read, Put }\ncapability Pay { Charge }
    aux protocol Uses { X → Y: Get. X → Y: Put. X → Y: Charge }
    protocol Save(X holds Write, Y) { X → Y: Hello }\n";

fn file(steps: &str) -> String {
    format!("{DECLARED}protocol P(A holds Write and Pay, B, C) {{ A → B, C: Start. {steps} }}")
}

#[test]
fn what_is_held_may_be_used() {
    for steps in [
        "A → C: Get. A → C: Put",
        "A → B: M grants Read. B → C: Get. A → C: Get",
        "A → B: M transfers Write and Pay. do Uses(B, C)",
        "A → B: M grants Read and transfers Pay. B → C: Charge. A → C: Get",
        "A → B: { L grants Write, R transfers Read }. B → C: Get",
        "μX. A → B: Lend transfers Write. B → C: Put. B → A: Return transfers Write. X",
        "A → B: M grants Write. do Save(B, C)",
        "A → B: Put transfers Write",
    ] {
        assert_eq!(codes(&analyse(&file(steps))), [""; 0], "{steps}");
    }
}

#[test]
fn what_may_not_be_held_is_refused_with_the_path() {
    for (steps, path) in [
        ("B → C: Get", "Get"),
        ("A → B: M grants Read. B → C: Put", "M Put"),
        ("A → B: M transfers Write. A → C: Get", "M Get"),
        ("A → B: { L grants Read, R }. B → C: Get", "R Get"),
        ("μX. A → C: Put. A → B: M transfers Read. X", "Put M Put M"),
        ("B → C: M grants Pay", "M"),
        ("A → B, C: M transfers Pay", "M M"),
        ("A → B: M grants Read. do Save(B, C)", "M"),
        ("A → B: M grants Write. do Uses(B, C)", "M Get Put Charge"),
    ] {
        let analysis = analyse(&file(steps));
        assert_eq!(codes(&analysis), ["not-held"], "{steps}");
        let run: Vec<_> =
            analysis.diagnostics()[0].run[2..].iter().map(|event| event.label.as_str()).collect();
        assert_eq!(run.join(" "), path);
    }
}

#[test]
fn a_state_holds_what_every_way_into_it_brings() {
    let printed = projected(&file("A → B: { L grants Write, R grants Read }. B → C: Get"));
    assert!(
        printed.contains("B_1 =\n    // holds Read: the right to send Get\n    C!Get.End"),
        "{printed}"
    );
    let analysis = analyse(&file("A → B: M transfers Write. B → A: Ok"));
    let protocols = [&analysis.verified().unwrap()[1]];
    let json = serde_json::to_value(mpst::report::projection_json(&protocols, &|_| true)).unwrap();
    let states = &json["protocols"][0]["roles"][0]["states"];
    assert_eq!(states[0]["holds"], serde_json::json!(["Read", "Write", "Pay"]));
    assert_eq!(states[3]["rights"], serde_json::json!(["Charge"]));
}
