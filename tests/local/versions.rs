//! `mpst breaking` on files, folders and git.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::command::{folder, mpst};

const ASK: &str =
    "protocol Ask(Client, Server) {\n  Client → Server: Request.\n  Server → Client: { Ok }\n}";
const PING: &str = "protocol Ping(Left, Right) { Left → Right: Ping }";

fn busy() -> String {
    ASK.replace("Ok", "Ok, Busy")
}

fn git(folder: &Path, args: &str) {
    let mut command = Command::new("git");
    // A hook that runs the tests points these at the project's own repository.
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GIT_"))
    {
        command.env_remove(name);
    }
    let settings = "-c user.name=Test -c user.email=test@example.org -c commit.gpgsign=false";
    let ran = command
        .current_dir(folder)
        .args(settings.split(' ').chain(args.split(' ')))
        .output()
        .unwrap();
    assert!(ran.status.success(), "{ran:?}");
}

fn repository(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = folder(files);
    ["init", "add .", "commit -m first"].into_iter().for_each(|args| git(folder.path(), args));
    folder
}

/// The exit status, and `old name>name: verdicts` for each protocol.
#[track_caller]
fn verdicts(folder: &Path, args: &[&str]) -> (i32, String) {
    let ran = mpst(folder, &[&["breaking", "--format", "json"], args].concat(), "");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let line = |protocol: &Value| {
        let roles = protocol["roles"].as_array().unwrap().iter().map(|role| text(&role["status"]));
        format!(
            "{}>{}: {}",
            text(&protocol["old_name"]),
            text(&protocol["name"]),
            Vec::from_iter(roles).join(" ")
        )
    };
    (
        ran.status,
        Vec::from_iter(report["protocols"].as_array().unwrap().iter().map(line)).join("; "),
    )
}

#[test]
fn the_guide_shows_what_is_printed() {
    let page = include_str!("../../docs/changing-a-protocol.md");
    let blocks = Vec::from_iter(crate::page::blocks(page).map(|(_, text)| text));
    let folder = folder(&[("v1.proto", blocks[0]), ("v2.proto", blocks[1])]);
    let ran = mpst(folder.path(), &["breaking", "v1.proto", "v2.proto"], "");
    assert_eq!(
        (ran.status, format!("$ mpst breaking v1.proto v2.proto\n{}", ran.stdout)),
        (1, blocks[2].into())
    );

    let ran = mpst(folder.path(), &["breaking", "--format", "json", "v1.proto", "v2.proto"], "");
    let [printed, shown] = [&*ran.stdout, blocks[blocks.len() - 1]]
        .map(|json| serde_json::from_str::<Value>(json).unwrap());
    assert_eq!(printed, shown);
}

#[test]
fn a_version_that_does_not_check_fails() {
    let folder = folder(&[("ask.proto", ASK)]);
    for args in [["-", "ask.proto"], ["ask.proto", "-"]] {
        let ran = mpst(
            folder.path(),
            &[&["breaking", "--format", "json"], &args[..]].concat(),
            "A → A: Hi",
        );
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!((ran.status, &report["diagnostics"][0]["code"]), (1, &json!("self-message")));
    }
    assert_eq!(mpst(folder.path(), &["breaking", "ask.proto", "-"], ASK).status, 0);
    for args in ["ask.proto", "ask.proto gone.proto", "- -", "ask.proto ask.proto --protocol Other"]
    {
        let args = Vec::from_iter(["breaking"].into_iter().chain(args.split(' ')));
        assert_eq!(mpst(folder.path(), &args, "").status, 2, "{args:?}");
    }
}

#[test]
fn protocols_are_followed_through_renames() {
    let folder = folder(&[
        ("old/ask.proto", ASK),
        ("old/ping.proto", PING),
        ("old/gone.proto", "X → Y: Bye"),
        ("new/moved/ask.mpst", &busy()),
        ("new/echo.proto", &PING.replace("protocol Ping", "protocol Echo")),
        ("new/fresh.proto", "P → Q: Hello"),
        ("new/grpc.proto", "syntax = \"proto3\";"),
    ]);
    assert_eq!(
        verdicts(folder.path(), &["old", "new"]),
        (1, "Ping>Echo: unchanged unchanged; >Fresh: added added; Ask>Ask: redeploy safe; Gone>: removed removed".into())
    );
    assert_eq!(
        verdicts(folder.path(), &["old", "new", "--protocol", "Ping"]),
        (0, "Ping>Echo: unchanged unchanged".into())
    );
}

#[test]
fn git_gives_the_old_files_and_their_imports() {
    let folder = repository(&[
        (
            "my protocols/job.proto",
            "import \"../types/task.proto\"\nimport \"id.proto\"\nA → B: Task. B → C: Id",
        ),
        ("my protocols/.drafts/broken.proto", "A → A: Hi"),
        ("my protocols/grpc.proto", "syntax = \"proto3\";"),
        ("types/task.proto", "message Task { goal: String }"),
        ("include/id.proto", "type Id = u32"),
    ]);
    let (root, inside) = (folder.path(), folder.path().join("my protocols"));
    assert_eq!(
        verdicts(root, &["--against", "HEAD", "-I", "include"]),
        (0, "Job>Job: unchanged unchanged unchanged".into())
    );
    std::fs::write(root.join("types/task.proto"), "message Task { goal: Json }").unwrap();
    let changed = (1, "Job>Job: redeploy redeploy unchanged".into());
    assert_eq!(verdicts(&inside, &["--against", "HEAD", "job.proto", "-I", "../include"]), changed);
    // The repository is that of the files, wherever the command runs.
    let [path, include] = [inside, root.join("include")].map(|path| path.display().to_string());
    assert_eq!(verdicts(".".as_ref(), &["--against", "HEAD", &path, "-I", &include]), changed);
}

#[test]
fn git_knows_new_deleted_and_renamed_files() {
    let folder = repository(&[("p/ask.proto", ASK), ("q/ping.proto", PING)]);
    let root = folder.path();
    git(root, "mv p/ask.proto p/request.proto");
    git(root, "rm q/ping.proto");
    std::fs::write(root.join("p/request.proto"), busy()).unwrap();
    std::fs::write(root.join("p/fresh.proto"), "P → Q: Hello").unwrap();
    let against = |path| verdicts(root, &["--against", "HEAD", path]);
    assert_eq!(against("p/fresh.proto"), (0, ">Fresh: added added".into()));
    assert_eq!(against("p/request.proto"), (1, "Ask>Ask: redeploy safe".into()));
    assert_eq!(against("p"), (1, ">Fresh: added added; Ask>Ask: redeploy safe".into()));
    assert_eq!(against("q"), (1, "Ping>: removed removed".into()));
    assert_eq!(against("q/ping.proto"), against("q"));

    for (args, cause) in [
        (["--against=HEAD", "p/typo.proto"], "cannot read"),
        (["--against=nowhere", "p"], "no commit `nowhere`"),
        (["--against=--help", "p"], "no commit `--help`"),
    ] {
        let ran = mpst(root, &[&["breaking"], &args[..]].concat(), "");
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}
