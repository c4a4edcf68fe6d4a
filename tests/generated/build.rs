//! The build-script API.

use mpst::build::Config;

use crate::command::folder;
use crate::scratch::{Scratch, dependency};

const DEADLOCK: &str = "A → B: { Yes: B → C: Go, No }";

#[test]
fn a_build_script_selects_and_finds_imports() {
    let main =
        "import \"task.proto\"\nprotocol P(A, B) { A → B: Task }\nprotocol Q(A, B) { A → B: M }";
    let dir = folder(&[("p.proto", main), ("shared/task.proto", "message Task { id: u8 }")]);
    let config = Config::new().include(dir.path().join("shared")).protocol("P").role("B");
    config.out_dir(dir.path().join("out")).compile(&[dir.path().join("p.proto")]).unwrap();
    let exists = |path| dir.path().join("out").join(path).exists();
    assert_eq!(["p/b.rs", "p/a.rs", "q"].map(exists), [true, false, false]);
}

#[test]
fn a_wrong_protocol_gives_the_whole_diagnostic() {
    let dir = folder(&[("p.proto", DEADLOCK)]);
    let config = Config::new().out_dir(dir.path().join("out"));
    let printed = format!("{:?}", config.compile(&[dir.path().join("p.proto")]).unwrap_err());
    for part in
        ["deadlock: C can wait forever for Go", "p.proto:1:", DEADLOCK, "\n  run:", "\n  help:"]
    {
        assert!(printed.contains(part), "{printed}");
    }
    let missing = config.compile(&["missing.proto"]).unwrap_err().to_string();
    assert!(missing.starts_with("cannot read missing.proto: "), "{missing}");
    assert!(!dir.path().join("out").exists());
}

#[test]
#[ignore = "needs a second build of the compiler"]
fn cargo_regenerates_when_an_import_changes() {
    let scratch = Scratch::new("scripted", &["runtime"]);
    let manifest = scratch.read("Cargo.toml");
    scratch.write(
        "Cargo.toml",
        &format!("{manifest}[build-dependencies]\n{}", dependency(&["build"])),
    );
    scratch.write("build.rs", &crate::docs::example("build.rs"));
    scratch.write(
        "protocols/review.proto",
        "import \"the task.proto\"\nprotocol Review(A, B) { A → B: Task }",
    );
    let main = "mod protocols { mpst::include_protocols!(); }
        fn main() { print!(\"{:?}\", protocols::review::messages::Task::default()) }";
    scratch.write("src/main.rs", main);
    for field in ["id", "rank"] {
        scratch.write("protocols/the task.proto", &format!("message Task {{ {field}: u8 }}"));
        assert_eq!(scratch.cargo(&["run"]), format!("Task {{ {field}: 0 }}"));
    }

    let stderr = || String::from_utf8(scratch.try_cargo(&["build"]).stderr).unwrap();
    scratch.write("unrelated.txt", "");
    assert!(!stderr().contains("Compiling"));
    scratch.write("protocols/the task.proto", "message Tasks { id: u8 }");
    assert!(
        stderr().contains("warning: scripted@0.0.0:   ⚠ `Task` carries nothing"),
        "{}",
        stderr()
    );
    scratch.write("protocols/review.proto", DEADLOCK);
    assert!(stderr().contains("deadlock: C can wait forever for Go"));
}
