use mpst::{Analysis, Options};

use crate::command::{folder, mpst};
use crate::{analyse, drawn, findings, in_memory, protocol};

#[test]
fn each_unsupported_feature_is_named_once() {
    let statements = [
        ("connect A to B; m() from A to B; disconnect A and B;", "connect A to", "connections"),
        ("hello(int) connect A to B;", "connect A to", "connections"),
        ("wrap A to B;", "wrap A to", "connections"),
        ("par { a() from A to B; } and { b() from B to A; }", "par {", "parallel"),
        ("interruptible S { } with { a() by A; }", "interruptible S {", "interrupts"),
        ("m(int, lib.Game@Player) from A to B;", "lib.Game@Player)", "delegation"),
        ("m(x: int) from A to B; @\"x > 0\" n() from A to B; @'x < (1'", "@", "annotations"),
        ("m(x: int) from A to B; @\"x > 0\n&& x < 9\"", "@", "annotations"),
        (&"m(x: int{x < 9}) from A to B;\n".repeat(40), ": int{", "refinement"),
        ("rec X [n<A>: int = 0] { continue X [n + 1]; }", "rec X [", "refinement"),
        ("m() from A to B within [0;5] using a and resetting ();", "within [", "timing"),
        ("m() from A to B within (0;5] using a and resetting ();", "within (0;", "timing"),
        ("A calls Q(A, B);", "A calls Q(", "nested"),
        ("nested protocol Q(role A; new role C) { }", "nested protocol", "nested"),
        ("foreach W[i:1,K] { m() from A to W[i]; }", "foreach W", "parameterised"),
        ("do P(A as B, B as A);", "A as B,", "named arguments"),
    ];
    let declarations = [
        (
            "explicit global protocol P(role A) { connect A to B; }",
            "explicit global",
            "connections",
        ),
        ("global protocol P(role A; new role B) { }", "new role", "nested"),
        ("global protocol P(role A) @\"x := 0\" { }", "@", "annotations"),
        ("global protocol P(reliable role A, role B) { }", "reliable role", "crash"),
        ("local protocol P at A(role B) { m() to B; }", "local protocol", "local"),
        ("global protocol P(role A) instantiates Q(A);", "instantiates Q", "instances"),
        ("module m; from a.B import P as Q;", "from a.B import", "one member"),
    ];
    let statements = statements.map(|(body, sign, name)| (protocol(body), sign, name));
    let declarations = declarations.map(|(text, sign, name)| (text.to_owned(), sign, name));
    for (text, sign, name) in statements.into_iter().chain(declarations) {
        let files = [("p.scr", text.as_str())];
        assert_eq!(findings(&files), [format!("unsupported: {sign}")], "{text}");
        assert!(analyse(&files).diagnostics()[0].message.contains(name), "{text}");
    }
}

#[test]
fn syntax_errors_say_what_was_expected() {
    let statements = [
        ("a() from A to B\nb() from B to A;", "this line needs a `;`"),
        ("a() from A to B C;", "expected `;`, found `C`"),
        ("a() form A to B;", "expected `from`, found `form`"),
        ("a() from A to;", "expected a role name, found `;`"),
        ("a(x:) from A to B;", "expected a type, found `)`"),
        ("choice A { } or { }", "expected `at`, found `A`"),
        ("chioce at A { }", "did you mean `choice`?"),
        ("rec X { };", "no `;` follows a `}`"),
        ("do P(A B);", "expected `,` or `)`, found `B`"),
        ("A -> B: Hello", "arrows belong in a file that ends in `.proto`"),
        ("(* (* *)", "this comment is never closed"),
    ];
    let declarations = [
        ("global protocol P(A, B) { }", "expected `role`, found `A`"),
        ("global protocol P<M>(role A) { }", "expected `sig` or `type`, found `M`"),
        ("type <java> \"a\" from \"b\" T;", "expected `as`, found `T`"),
        ("protocol P(role A) { } import b;", "then has all of its imports"),
    ];
    let statements = statements.map(|(body, words)| (protocol(body), words));
    for (text, words) in statements.into_iter().chain(declarations.map(|(a, b)| (a.into(), b))) {
        let analysis = analyse(&[("p.scr", &text)]);
        let [error] = analysis.diagnostics() else { panic!("{}", drawn(&analysis)) };
        assert!(format!("{} {:?}", error.message, error.help).contains(words), "{error:?}");
    }
}

#[test]
fn independent_errors_are_all_reported() {
    let text = r#"module p;
        type <java> "int" from "" as Int;
        sig <java> "p.Hi" from "" as Hi;
        protocol Names(role A, role B) {
          a(Itn) from A to B; Bye from A to B; Int from A to B; b(Hi) from A to B;
          a() from A B;
          rec X { } continue X;
          do Nmaes(A, B); do Takes(A, B); do Takes<Int, Int>(A, B); do Takes<Hi, m()>(A, B);
          do Takes<Hi, Int>(A, B);
        }
        protocol Takes<sig M, type T>(role A, role B) { M from A to B; (M) from A to B; }
        protocol Roles(role A, role B) { a() from A to B, C; do Roles(A); }
        protocol Dead(role A, role B) { rec X { a() from A to B; continue X; } b() from B to A; }"#;
    assert_eq!(
        findings(&[("p.scr", text)]),
        [
            "unknown-type: Itn",
            "unknown-type: Bye",
            "bad-type: Int",
            "bad-type: Hi",
            "syntax: B",
            "unknown-loop: X",
            "unknown-protocol: Nmaes",
            "bad-call: do Takes(A, B);",
            "bad-type: Int",
            "bad-type: m()",
            "bad-type: M",
            "unknown-role: C",
            "dead-code: b() from B to A;",
        ]
    );
}

#[test]
fn a_name_is_declared_once() {
    for text in [
        r#"type <a> "b" from "c" as X; sig <a> "b" from "c" as X;"#,
        "protocol X() { } aux protocol X() { }",
        "protocol P<sig X, type X>() { }",
        "aux protocol P(role X, role X) { do P(); }",
    ] {
        assert_eq!(findings(&[("p.scr", text)])[0], "duplicate-name: X");
    }
}

#[test]
fn a_repair_is_written_in_scribble() {
    let text = "global protocol P(role A, role B, role C) {
  choice at A {
    go() from A to B;
    work() from B to C;
  } or {
    stop() from A to B;
  }
}";
    let folder = folder(&[("p.scr", text)]);
    assert_eq!(mpst(&folder, &["check", "--fix", "p.scr"], "").status, 0);
    let fixed = std::fs::read_to_string(folder.path().join("p.scr")).unwrap();
    assert_eq!(fixed, text.replace("    stop", "    stop() from A to C;\n    stop"));
}

#[test]
fn long_and_deep_inputs_pass_or_meet_a_limit() {
    let nested = |open: &str, depth| protocol(&(open.repeat(depth) + &"}".repeat(depth)));
    for open in ["rec X { m from A to B;", "choice at A { m from A to B;"] {
        assert_eq!(findings(&[("p.scr", &nested(open, 2400))]), [""; 0]);
        assert_eq!(findings(&[("p.scr", &nested(open, 3000))]), ["limit: {"]);
    }
    let loops = protocol(&"rec X { m() from A to B; }".repeat(5000));
    let comment = "(* ".repeat(100_000) + &" *)".repeat(100_000);
    assert_eq!(findings(&[("p.scr", &(comment + &loops))]), [""; 0]);

    let dotted = protocol(&format!("m({}a b) from A to B;", "a.".repeat(20_000)));
    assert_eq!(findings(&[("p.scr", &dotted)]), ["syntax: b"]);

    // These two calls reach every order of the twelve arguments.
    let text = "protocol P<sig a, sig b, sig c, sig d, sig e, sig f, sig g, sig h, sig i, sig j,
        sig k, sig l>(role A) { do P<b,c,d,e,f,g,h,i,j,k,l,a>(A); do P<b,a,c,d,e,f,g,h,i,j,k,l>(A); }";
    let calls = String::from_iter((0..100).map(|label| format!("do Q<{label}()>(A, B);")));
    let long = "x".repeat(10_000);
    let copies = format!("aux protocol Q<sig M>(role A, role B) {{ {long} from A to B; }}");
    let mut options = Options::default();
    options.limits.expansion = 10_000;
    for text in [text.into(), protocol(&calls) + &copies] {
        let analysis = Analysis::new("p.scr".as_ref(), text.into(), &in_memory(&[]), &options);
        let codes = analysis.diagnostics().iter().map(|error| error.code);
        assert_eq!(Vec::from_iter(codes), ["limit"]);
    }
}
