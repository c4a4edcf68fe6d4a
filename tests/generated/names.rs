//! What states and steps are called, and what their docs say.

use mpst::Analysis;
use mpst::codegen::{Modules, Selection};

/// The module of role `A`.
fn module(protocol: &str) -> String {
    let analysis = Analysis::of_text("p.proto", protocol);
    let modules = Modules::new(&[&analysis], &Selection::default()).unwrap();
    modules.files().find(|file| file.path == "p/a.rs").unwrap().text()
}

/// The words that follow `keyword` in `A`'s states.
fn declared(keyword: &str, protocol: &str) -> Vec<String> {
    let module = module(protocol);
    let states = module.split_once("pub type Start").unwrap().1;
    let name = |rest: &str| rest.split(['<', '(']).next().unwrap().to_owned();
    states.split(keyword).skip(1).map(name).collect()
}

#[test]
fn a_state_is_named_after_what_happens_in_it() {
    let states = |protocol| declared("pub struct ", protocol).join(" ");
    assert_eq!(states("A → B: Ask. B → A: { Yes, No }"), "SendAsk AwaitNoOrYes End");
    assert_eq!(states("A → B: { d, c, b, a }"), "ChooseAOrBOrOther End");
    assert_eq!(states("A → B, C: Job"), "SendJobToB SendJobToC End");
    assert_eq!(
        states("B → A: Left. A → B: Ok. B → A: Right. A → B: Ok"),
        "AwaitLeft SendOkAfterLeft AwaitRight SendOkAfterRight End"
    );
    assert_eq!(
        states("A → B: Hi. A → B: Hi. A → B: Hi"),
        "SendHi SendHiAfterHi SendHiAfterHi2 End"
    );
}

#[test]
fn names_stay_when_another_part_of_the_protocol_changes() {
    let rest = "B → A: { Left: A → B: Ok. B → A: Bye, Right: A → B: Ok }";
    let swapped = "B → A: { Right: A → B: Ok, Left: A → B: Ok. B → A: Bye }";
    let before = declared("pub struct ", rest);
    let after = declared("pub struct ", &format!("A → C: Hello. C → A: {{ Up, Down }}. {swapped}"));
    assert!(before.iter().all(|name| after.contains(name)), "{before:?} {after:?}");
}

#[test]
fn labels_that_convert_alike_keep_their_methods_in_any_order() {
    for protocol in ["A → B: { GetX, get_x }", "A → B: { get_x, GetX }"] {
        let module = module(protocol);
        assert!(module.contains("`get_x` to `B`.\n    pub fn send_get_x("), "{module}");
        assert!(module.contains("`GetX` to `B`.\n    pub fn send_get_x2("), "{module}");
    }
}

#[test]
fn odd_labels_and_several_peers_get_methods() {
    let methods = |protocol| declared("pub fn ", protocol).join(" ");
    assert_eq!(methods(r#"A → B: { "007", "", self }"#), "send_007 send_empty send_self");
    let protocol = "choice at A { A → B: Go. B → C: Late } or { A → C: Go. C → B: Late }";
    assert_eq!(methods(protocol), "send_go_to_b send_go_to_c");
}

#[test]
fn docs_show_what_remains_and_what_is_held() {
    let long = module(&format!("{}μX. B → A: {{ More: X, Stop }}", "A → B: M. ".repeat(7)));
    assert!(long.contains("`A` sends: `B!M.B!M.B!M.B!M.B!M.B!M.…`"), "{long}");
    assert!(long.contains("`A` waits: `&{ B?More: AwaitMoreOrStop, B?Stop: End }`"), "{long}");

    let module = module(
        "capability Write { Put }
         protocol P(A holds Write, B) {
           /// Stores [it].
           A → B: Put transfers Write. B → A: Put
         }",
    );
    assert!(module.contains("/// Here it holds Write: the right to send Put.\n#[must_use"));
    assert!(module.contains("`A` waits: `B?Put.End`\n///\n/// Here it holds nothing."));
    assert!(
        module.contains("    /// Stores \\[it\\].\n    ///\n    /// Sends `Put` to `B`."),
        "{module}"
    );
}
