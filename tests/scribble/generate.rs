use crate::command::mpst;
use crate::scratch::Scratch;

const MAIL: &str = r#"module Mail;
type <java> "java.lang.Integer" from "rt.jar" as Int;
type <java> "byte[]" from "rt.jar" as Bytes;
type <java> "mail.Address" from "mail.jar" as Address;
type <rust> "std::time::Duration" as Delay;
sig <java> "mail._250" from "mail.jar" as 250;

global protocol Mail(role Client, role 2nd) {
  () from Client to 2nd;
  choice at Client {
    1a(Int, Bytes) from Client to 2nd;
  } or {
    007(to: Address, Delay, type: char) from Client to 2nd;
  } or {
    7(unit) from Client to 2nd;
  } or {
    (string) from Client to 2nd;
  }
  do Reply<250, Int>(2nd, Client);
}

global protocol Reply<sig M, type T>(role S, role C) { M from S to C; self(T) from S to C; }
global protocol Nothing(role A, role B) { }
"#;

const USER: &str = "pub mod protocols;
pub struct Address;
pub struct _250;
pub struct T;
";

#[test]
fn generated_code_compiles_given_its_payload_types() {
    let scratch = Scratch::new("scribble-mail", &["runtime"]);
    scratch.write("Mail.scr", MAIL);
    scratch.write("src/lib.rs", USER);
    let ran = mpst(&scratch.folder, &["generate", "Mail.scr", "--out", "src/protocols"], "");
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    scratch.cargo(&["check"]);
}
