//! What `mpst generate` does to its output folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use crate::command::{folder, mpst};
use crate::generate;

const ASK: &str = "A → B: Ask. B → A: Answer";

/// The files under `out`, with their text.
fn contents(folder: &Path) -> BTreeMap<String, String> {
    let out = folder.join("out");
    let paths = ignore::WalkBuilder::new(&out).standard_filters(false).build().flatten();
    let file = |path: &Path| {
        let name = path.strip_prefix(&out).ok()?.to_str()?.replace('\\', "/");
        Some((name, fs::read_to_string(path).ok()?))
    };
    paths.filter_map(|entry| file(entry.path())).collect()
}

fn names(folder: &Path) -> String {
    Vec::from_iter(contents(folder).into_keys()).join(" ")
}

#[test]
fn output_depends_on_neither_the_order_of_files_nor_how_they_were_saved() {
    let noted = "/// A note,\n/// in two lines.\nprotocol Tell(A, B) {\n  A → B: News\n}\n";
    let saved = format!("\u{feff}{}", noted.replace('\n', "\r\n").replace("  ", "\t"));
    let one = folder(&[("ask.proto", ASK), ("tell.proto", noted)]);
    let other = folder(&[("my protocols/ask.proto", ASK), ("z.proto", &saved)]);
    generate(&one, &["ask.proto", "tell.proto", "--out", "out"]);
    generate(&other, &["z.proto", "my protocols", "--out", "out"]);
    assert_eq!(contents(one.path()), contents(other.path()));
    assert_eq!(contents(one.path()).len(), 11);
}

#[test]
fn only_what_changed_is_written() {
    let dir = folder(&[("p.proto", "A → B: Ask. B → C: Tell")]);
    generate(&dir, &["p.proto", "--out", "out"]);
    let file =
        |name| fs::File::options().write(true).open(dir.path().join("out/p").join(name)).unwrap();
    for name in ["a.rs", "c.rs"] {
        file(name).set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    fs::write(dir.path().join("p.proto"), "A → B: Ask. B → C: Shout").unwrap();
    generate(&dir, &["p.proto", "--out", "out"]);
    let is_untouched =
        |name| file(name).metadata().unwrap().modified().unwrap() == SystemTime::UNIX_EPOCH;
    assert_eq!(["a.rs", "c.rs"].map(is_untouched), [true, false]);
}

#[test]
fn stale_files_go_and_the_users_stay() {
    let dir =
        folder(&[("p.proto", "A → B: M. B → C: M"), ("q.proto", ASK), ("out/p/notes.rs", "mine")]);
    generate(&dir, &["p.proto", "q.proto", "--out", "out"]);
    generate(&dir, &["q.proto", "--out", "out/inner"]);
    fs::copy(dir.path().join("out/p/c.rs"), dir.path().join("out/p/copy.rs")).unwrap();
    generate(&dir, &["p.proto", "--role", "A", "--out", "out"]);
    assert_eq!(
        names(dir.path()),
        "inner/mod.rs inner/q/a.rs inner/q/b.rs inner/q/contract.json inner/q/messages.rs \
         inner/q/mod.rs mod.rs p/a.rs p/contract.json p/copy.rs p/messages.rs p/mod.rs p/notes.rs"
    );
    assert!(!dir.path().join("out/q").exists());
}

#[test]
fn a_file_of_the_users_in_the_way_stops_everything() {
    for name in ["mod.rs", "p/b.rs"] {
        let dir = folder(&[("p.proto", ASK), (&format!("out/{name}"), "mine")]);
        let ran = mpst(&dir, &["generate", "p.proto", "--out", "out"], "");
        assert!(ran.status == 2 && ran.stderr.contains("mpst did not write"), "{ran:?}");
        assert_eq!(contents(dir.path()), [(name.into(), "mine".into())].into());
    }
}

#[test]
fn nothing_changes_if_any_protocol_is_wrong() {
    let dir = folder(&[
        ("p.proto", ASK),
        ("q.proto", ASK),
        ("bad.proto", "A → B: { Yes: B → C: Go, No }"),
    ]);
    generate(&dir, &["q.proto", "--out", "out"]);
    let before = contents(dir.path());
    let ran = mpst(&dir, &["generate", "p.proto", "bad.proto", "--out", "out"], "");
    assert!(ran.status == 1 && ran.stderr.contains("deadlock"), "{ran:?}");
    assert_eq!(contents(dir.path()), before);
}

#[test]
fn check_names_each_difference_and_writes_nothing() {
    let dir = folder(&[("p.proto", ASK)]);
    let check = || mpst(&dir, &["generate", "p.proto", "--out", "out", "--check"], "");
    assert!(check().status == 1 && !dir.path().join("out").exists());
    generate(&dir, &["p.proto", "--out", "out"]);
    for (name, text) in contents(dir.path()) {
        fs::write(dir.path().join("out").join(name), text.replace('\n', "\r\n")).unwrap();
    }
    assert_eq!(check().status, 0);

    fs::write(dir.path().join("p.proto"), "A → C: Ask").unwrap();
    let (before, ran) = (contents(dir.path()), check());
    for line in ["a.rs is out of date", "c.rs is missing", "b.rs is no longer generated"] {
        assert!(ran.status == 1 && ran.stderr.contains(line), "{ran:?}");
    }
    assert_eq!(contents(dir.path()), before);
}

#[test]
fn protocols_are_picked_by_name_or_by_role() {
    let main = "import \"lib.proto\"\nprotocol P(A, B) { A → B: M }\nprotocol Q(C, B) { C → B: M }";
    let lib = "protocol Lib(A, B) { A → B: M }";
    let dir = folder(&[
        ("p.proto", main),
        ("lib.proto", lib),
        ("other.proto", "protocol P(A, B) { B → A: M }"),
    ]);
    generate(&dir, &["p.proto", "--out", "out", "--role", "C"]);
    assert_eq!(names(dir.path()), "mod.rs q/c.rs q/contract.json q/messages.rs q/mod.rs");
    generate(&dir, &["p.proto", "lib.proto", "--out", "out", "--protocol", "Lib", "--role", "A"]);
    assert_eq!(names(dir.path()), "lib/a.rs lib/contract.json lib/messages.rs lib/mod.rs mod.rs");

    for (args, message) in [
        (&["--role", "Z"][..], "there is no role `Z`; the roles are A, B and C"),
        (&["--protocol", "Z"], "there is no protocol `Z`; the protocols are Lib, P and Q"),
        (&["other.proto"], "both p.proto and other.proto declare a protocol `P`"),
    ] {
        let ran = mpst(&dir, &[&["generate", "p.proto", "--out", "out"], args].concat(), "");
        assert!(ran.status == 2 && ran.stderr.contains(message), "{ran:?}");
    }
}

#[test]
fn standard_input_is_read() {
    let dir = folder(&[]);
    let ran =
        mpst(&dir, &["generate", "-", "--stdin-path", "ask.proto", "--out", "out", "--stubs"], ASK);
    assert!(ran.stdout.contains("#[path = \"out/mod.rs\"]\nmod protocols;"), "{ran:?}");
    assert!(contents(dir.path()).contains_key("ask/a.rs"));
}
