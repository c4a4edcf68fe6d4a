use crate::command::{folder, mpst};
use crate::{analyse, findings, protocol, types_of_a};

const LIBRARY: &str = r#"module lib.Ask; import app.Main;
    type <java> "int" from "" as Id;
    sig <java> "lib.Hi" from "" as Hi;
    global protocol P(role C, role D) { ask(Id) from C to D; do app.Main.Reply(D, C); }"#;

#[test]
fn modules_have_their_own_names_and_may_import_each_other() {
    let main = r#"module app.Main; import lib.Ask; import lib.Ask as Q;
        type <java> "boolean" from "" as Id;
        sig <java> "app.Hi" from "" as Hi;
        global protocol P(role A, role B) {
          do lib.Ask.P(A, B); do Q.P(B, A); both(Id, Q.Id) from A to B;
          choice at A { Hi from A to B; } or { Q.Hi from A to B; }
        }
        aux global protocol Reply(role A, role B) { yes(Main.Id) from A to B; }"#;
    assert_eq!(
        types_of_a(&[("src/app/Main.scr", main), ("src/lib/Ask.scr", LIBRARY)]),
        ["B!ask(Id_2).B?yes(Id).B?ask(Id_2).B!yes(Id).B!both(Id,Id_2).B⊕{Hi:End,Hi_2:End}"]
    );
}

#[test]
fn a_fault_in_an_imported_module_is_reported_there() {
    let faulty = protocol("m() from A to A, B;");
    let analysis = analyse(&[("a.nuscr", "import b;"), ("b.nuscr", &faulty)]);
    let [error] = analysis.diagnostics() else { panic!("{:?}", analysis.diagnostics()) };
    assert_eq!(error.code, "self-message");
    assert_eq!(analysis.sources().file(error.span).path().to_str(), Some("b.nuscr"));
}

#[test]
fn only_what_is_imported_is_visible() {
    let other = format!("module b; import c; {}", protocol("m() from A to B;"));
    for (imports, callee, expected) in [
        ("import b as B;", "b.P", "import: b.P"),
        ("import b;", "c.P", "import: c.P"),
        ("import b;", "b.Q", "unknown-protocol: b.Q"),
        ("import b; import c as b;", "b.P", "duplicate-name: b"),
        ("import missing;", "missing.P", "import: missing"),
    ] {
        let text = format!("module a; {imports} {}", protocol(&format!("do {callee}(A, B);")));
        let files = [("a.scr", &*text), ("b.scr", &other), ("c.scr", "module c;")];
        assert_eq!(findings(&files), [expected]);
    }
}

#[test]
fn imports_are_found_from_the_module_path_or_an_include_folder() {
    let library = format!("module lib.Ask; {}", protocol("m() from A to B;"));
    let folder = folder(&[
        ("my src/app/Main.scr", "module app.Main; import lib.Ask;"),
        ("my src/lib/Ask.scr", &library),
        ("far/Far.scr", "import lib.Ask;"),
    ]);
    assert_eq!(mpst(folder.path().join("my src/app"), &["check", "Main.scr"], "").status, 0);
    assert_eq!(mpst(&folder, &["check", "far"], "").status, 1);
    assert_eq!(mpst(&folder, &["check", "far", "-I", "my src"], "").status, 0);
}

#[test]
fn our_notation_imports_modules_that_share_an_import() {
    let shared = "protocol Shared(role A, role B) { m() from A to B; }";
    let analysis = analyse(&[
        ("top.proto", "import \"a.scr\"\nimport \"b.scr\"\nimport \"c.scr\"\ndo Shared(X, Y)"),
        ("a.scr", "import c;"),
        ("b.scr", "import c;"),
        ("c.scr", shared),
    ]);
    assert!(crate::systems(&analysis).contains("role X = Y!m.End"));
}
