use std::fs;

use tempfile::TempDir;

use crate::support::{Ran, folder, mpst};

const UNTIDY: &str = "A->B:Ask;B->A:Tell";
const TIDY: &str = "A -> B: Ask.\nB -> A: Tell\n";

/// The exit status, standard output and standard error of `mpst fmt`.
fn fmt(folder: &TempDir, args: &[&str], input: &str) -> (i32, String, String) {
    let Ran { status, stdout, stderr } = mpst(folder, &[&["fmt"], args].concat(), input);
    (status, stdout, stderr)
}

fn read(folder: &TempDir, name: &str) -> Vec<u8> {
    fs::read(folder.path().join(name)).unwrap()
}

#[test]
fn check_prints_a_diff_and_changes_nothing() {
    let folder = folder(&[("my file.mpst", UNTIDY)]);
    let (status, diff, _) = fmt(&folder, &["--check", "."], "");
    assert_eq!(status, 1);
    assert!(diff.contains("my file.mpst") && diff.contains("\n+A -> B: Ask.\n"), "{diff}");
    assert_eq!(read(&folder, "my file.mpst"), UNTIDY.as_bytes());

    assert_eq!(fmt(&folder, &["."], "").0, 0);
    assert_eq!(read(&folder, "my file.mpst"), TIDY.as_bytes());
    assert_eq!(fmt(&folder, &["--check", "."], ""), (0, String::new(), String::new()));
}

#[test]
fn standard_input_goes_to_standard_output() {
    let folder = folder(&[]);
    assert_eq!(fmt(&folder, &["-"], UNTIDY), (0, TIDY.into(), String::new()));
    assert_eq!(fmt(&folder, &["-"], TIDY).1, TIDY);
    assert_eq!(fmt(&folder, &["--unicode", "-"], TIDY).1, TIDY.replace("->", "→"));
    assert_eq!(fmt(&folder, &["--ascii", "-"], &TIDY.replace("->", "→")).1, TIDY);
}

#[test]
fn only_our_notation_is_touched() {
    let others: [(&str, &[u8], i32, &str); 5] = [
        ("broken.proto", b"A->B:Ask;B->", 1, "expected a role name"),
        ("latin1.proto", b"A->B:Ask // \xe9", 1, "not UTF-8"),
        ("buffers.proto", b"syntax = \"proto3\";  message M {}", 1, "Protocol Buffers"),
        ("old.scr", b"  // Scribble", 2, "mpst convert"),
        ("notes.rs", b"  // Rust", 2, ".proto or .mpst"),
    ];
    let folder = folder(&[("ours.proto", "import  \"missing.proto\"")]);
    others.iter().for_each(|(name, bytes, ..)| fs::write(folder.path().join(name), bytes).unwrap());
    assert_eq!(fmt(&folder, &["."], "").0, 1);
    assert_eq!(read(&folder, "ours.proto"), b"import \"missing.proto\"\n");
    for (name, bytes, expected, words) in others {
        let (status, _, errors) = fmt(&folder, &[name], "");
        assert!(status == expected && errors.contains(words), "{name}: {status} {errors}");
        assert_eq!(read(&folder, name), bytes);
    }
}
