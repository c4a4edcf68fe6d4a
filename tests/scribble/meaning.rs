use crate::{analyse, converted, findings, protocol, types_of_a};

#[track_caller]
fn assert_means(text: &str, expected: &[&str]) {
    assert_eq!(types_of_a(&[("p.scr", text)]), expected, "{text}");
}

#[test]
fn messages() {
    for (body, expected) in [
        ("", "End"),
        ("007() from A to B; 1a ( ) from B to A;", r#"B!"007".B?"1a".End"#),
        ("()from A to B;(int)from A to B;", r#"B!"".B!""(i64).End"#),
        ("Bare from A to B;", "B!Bare.End"),
        ("m(x: int, y : string) from A to B;", "B!m(x:i64,y:String).End"),
        ("m(int, value: bool, 1: unit) from A to B;", "B!m(value_2:i64,value:bool,_1:()).End"),
        ("String() from A to B;", "B!String().End"),
        (
            "do() from A to B; connect from B to A; rec(u8) from A to B;",
            "B!do.B?connect.B!rec(u8).End",
        ),
    ] {
        assert_means(&protocol(body), &[expected]);
    }
    assert_means("protocol P(role A, role B, role 3) { m() from A to 3, B; }", &["_3!m.B!m.End"]);
}

#[test]
fn a_loop_falls_through_and_the_innermost_label_wins() {
    let (a, b, c) = ("a() from A to B;", "b() from A to B;", "c() from A to B;");
    for (body, expected) in [
        (format!("rec X {{ {a} }} rec X {{ }} {b}"), "B!a.B!b.End"),
        (format!("rec X {{ {a} rec X {{ {b} continue X; }} }}"), "B!a.μX.B!b.X"),
        (format!("rec X {{ rec X {{ {a} }} {b} continue X; }}"), "μX.B!a.B!b.X"),
        (format!("rec End {{ rec 1 {{ {a} rec _1 {{ {b} continue 1; }} }} }}"), "μX.B!a.B!b.X"),
        (format!("rec end {{ {a} continue end; }}"), "μX.B!a.X"),
        (format!("rec μs {{ {a} continue μs; }}"), "μX.B!a.X"),
        (
            format!("rec X {{ choice at A {{ {a} continue X; }} or {{ {b} }} }} {c}"),
            "μX.B⊕{a:X,b:B!c.End}",
        ),
    ] {
        assert_means(&protocol(&body), &[expected]);
    }
}

#[test]
fn calls_permute_roles_and_pass_arguments() {
    assert_means(&protocol("m() from A to B; do P(B, A);"), &["μX.B!m.B?m.X"]);
    assert_means(
        "global P(role A, role B) { do Wrap<int>(A, B); do Wrap<Own>(B, A); do Say<Hi>(A, B); }
         aux global Wrap<data T>(role C, role D) { do Say<w(T)>(C, D); }
         aux protocol Say<sig T>(role C, role D) { T from C to D; }",
        &["B!w(i64).B?w(crate::Own).B!Hi.End"],
    );
    assert_means(
        "protocol P(role A, role B) { do Swap<a(), b()>(A, B); }
         protocol Swap<sig M, sig N>(role A, role B) { M from A to B; do Swap<N, M>(A, B); }",
        &["μX.B!a.B!b.X", "μX.B!M.B!N.X"],
    );
}

#[test]
fn only_aux_protocols_may_be_incomplete() {
    let untold = "protocol Q(role A, role B, role C) {
        choice at A { l() from A to B; x() from B to C; } or { r() from A to B; } }";
    assert_eq!(findings(&[("p.scr", untold)]), ["deadlock: choice at A"]);
    assert_eq!(findings(&[("p.scr", &format!("aux {untold}"))]), [""; 0]);
    let unknown = "aux protocol Q<sig M>(role A, role B) { M from A to B, Z; }";
    assert_eq!(findings(&[("p.scr", unknown)]), ["unknown-role: Z"]);
}

#[test]
fn a_file_may_hold_nothing() {
    for text in ["", "(*) nothing", "module p;"] {
        assert!(analyse(&[("p.nuscr", text)]).verified().is_some_and(<[_]>::is_empty));
    }
}

#[test]
fn comments_and_layout_change_nothing() {
    let text = "\u{feff}(*# ShowPragmas, PrintUsage: false #*)\r\n(* a (* { *) (*) \" *) /* (* */\r
        global\tprotocol\u{a0}P(role(**)A, role B) { // )\r
          (*) m() from B to A; (*\r
          m(/* é */) from\r\nA to\u{2003}B;\u{c}\r
        }";
    assert_means(text, &["B!m.End"]);
}

#[test]
fn declared_types_become_rust_types() {
    for (language, foreign, name, expected) in [
        ("java", "java.lang.Integer", "Int", "type Int = i32\n"),
        ("java", "float", "F", "type F = f32\n"),
        ("java", "java.lang.Long[]", "Ids", "type Ids = Vec<i64>\n"),
        ("java", "byte[]", "Blob", "type Blob = Vec<u8>\n"),
        ("java", "java.lang.String", "String", ""),
        ("java", "java.util.Date", "Date", "type Date = crate::Date\n"),
        ("java", "my.String", "String", "type String_2 = crate::String_2\n"),
        ("dotnet", "System.Int32", "int", "type int = i32\n"),
        ("ocaml", "float", "F", "type F = f64\n"),
        ("rust", "shop::Order", "Order", "type Order = shop::Order\n"),
        ("rust", "a::b; evil", "Order", "type Order = crate::Order\n"),
    ] {
        let text = format!("type <{language}> \"{foreign}\" from \"x\" as {name};");
        assert_eq!(converted(&[("p.scr", &text)]), expected);
    }
    let sigs = r#"module p; sig <java> "a.Ehlo" from "" as Ehlo; sig <java> "a._250" as 250;"#;
    let body = protocol("Ehlo from A to B; p.250 from B to A; Ehlo() from A to B;");
    assert_means(&format!("{sigs} {body}"), &[r#"B!Ehlo.B?"250"(_250).B!Ehlo().End"#]);
}

#[test]
fn two_declarations_of_one_class_are_two_types() {
    let types = r#"data <java> "int" from "" as I; data <java> "int" from "" as J;"#;
    let body = protocol("choice at A { m(I) from A to B; } or { m(J) from A to B; }");
    assert_eq!(
        findings(&[("p.scr", &format!("{types} {body}"))]),
        ["payload-clash: m(J) from A to B;"]
    );
}
