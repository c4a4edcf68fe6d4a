//! Generated code, with its stubs, in crates that have only our one dependency.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

use mpst::Analysis;
use mpst::contract::Direction;

use crate::scratch::Scratch;
use crate::{generate, random};

/// A protocol whose names grow a letter at a time, past each width at which rustfmt breaks a line.
fn every_length() -> String {
    let (mut types, mut steps) = (String::new(), String::new());
    for length in 1..=100 {
        let (name, wide) = ("x".repeat(length), "倉".repeat(length / 2));
        _ = writeln!(steps, "A → B: M{name}. B → A: {{ L{name}(u8), R(v{name}: u8) }}.");
        if length > 30 || length % 10 == 0 {
            _ = writeln!(types, "type T{name} = Vec<u8>");
            _ = writeln!(
                steps,
                "A → B: {{ T{name}, P(T{name}, u8), 出{wide}(u8) }}. B → A: Q(T{name})."
            );
        }
        if length > 50 && length % 2 == 0 {
            _ = writeln!(steps, "A → B: N(F{name}: u8, g: u8).");
        }
    }
    format!("{types}protocol Lengths(A, B) {{\n{steps}}}")
}

#[test]
fn every_example_compiles_cleanly_and_its_stubs_run() {
    let scratch = Scratch::new("corpus", &["runtime"]);
    let root = env!("CARGO_MANIFEST_DIR");
    let mut files = vec![format!("{root}/tests/generated/awkward.proto")];
    for folder in ["protocols", "tests/cases/names/accept"] {
        let paths = std::fs::read_dir(format!("{root}/{folder}"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        files.extend(paths.filter(|path| path.is_file()).map(|path| path.display().to_string()));
    }
    let args = files.iter().map(String::as_str).chain(["--out", "src/protocols", "--stubs"]);
    let stubs = generate(&scratch.folder, &Vec::from_iter(args));
    let own =
        "#[derive(Default)]\npub struct Own;\npub mod r#type {\n    pub type Inner = u8;\n}\n";
    scratch.write("src/main.rs", &(stubs + own));
    // In a library the modules are public, which brings other lints and doctests.
    scratch.write("src/lib.rs", &format!("pub mod protocols;\n{own}"));

    scratch.cargo(&["clippy"]);
    scratch.cargo(&["doc", "--no-deps", "--lib", "--document-private-items"]);
    assert!(scratch.cargo(&["test", "--doc"]).contains("running 0 tests"));
    let trace = scratch.cargo(&["run"]);
    assert!(trace.contains("Lead → Source: Task\nSource → Target: Offer\n"), "{trace}");
    assert!(trace.contains("in_process → Con: 1\n"), "{trace}");
    assert_laid_out(&scratch);

    scratch.write("Cargo.toml", &scratch.read("Cargo.toml").replace("\"2024\"", "\"2021\""));
    scratch.cargo(&["clippy", "--bins"]);
}

#[test]
fn names_of_every_length_are_laid_out_as_rustfmt_would() {
    let scratch = Scratch::new("lengths", &["runtime"]);
    scratch.write("lengths.proto", &every_length());
    generate(&scratch.folder, &["lengths.proto", "--out", "src/protocols"]);
    assert_laid_out(&scratch);
}

fn assert_laid_out(scratch: &Scratch) {
    let files = ignore::WalkBuilder::new(scratch.folder.join("src/protocols"))
        .standard_filters(false)
        .build();
    let mut roots = Vec::from_iter(files.map(|entry| entry.unwrap().into_path()));
    roots.retain(|path| path.ends_with("mod.rs"));
    assert!(roots.len() > 1);
    for edition in ["2021", "2024"] {
        let output = Command::new("rustfmt")
            .args(["--check", "--edition", edition])
            .args(&roots)
            .output()
            .unwrap();
        let [diff, errors] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "{diff}{errors}");
    }
}

/// The stubs choose at random, and stop a loop after some rounds. Here they run many times, with
/// queues of one message and a time limit that turns a hang into a failure.
#[test]
fn random_protocols_run_with_random_choices_at_capacity_one() {
    const PROTOCOLS: usize = 40;
    let scratch = Scratch::new("random", &["runtime"]);
    // How many more are wanted in which no state listens to several peers, and in which one does.
    let mut wanted = [PROTOCOLS - 6, 6];
    for (seed, random) in (0..).map(random::protocol).enumerate() {
        let pairs =
            BTreeSet::from_iter(random.graph.iter().flatten().map(|edge| (edge.to, edge.from)));
        let hears_several =
            BTreeSet::from_iter(pairs.iter().map(|pair| pair.0)).len() < pairs.len();
        let has_choice = random.graph.iter().any(|edges| edges.len() > 1);
        if wanted == [0, 0] {
            break;
        } else if !has_choice || pairs.len() < 2 || (wanted[0] == 0 && !hears_several) {
            continue;
        }
        let analysis = Analysis::of_text("p.proto", &random.text);
        let Some([protocol]) = analysis.verified() else { continue };
        let mut states =
            mpst::codegen::contract(protocol).roles.into_iter().flat_map(|role| role.states);
        let listens_to_several = states.any(|moves| {
            moves
                .iter()
                .any(|step| step.direction == Direction::Receive && step.peer != moves[0].peer)
        });
        if let Some(left) = wanted[usize::from(listens_to_several)].checked_sub(1) {
            wanted[usize::from(listens_to_several)] = left;
            scratch.write(&format!("random/p{seed}.proto"), &random.text);
        }
    }
    let stubs = generate(&scratch.folder, &["random", "--out", "src/protocols", "--stubs"]);
    let settings = "Options::new().capacity(1).timeout(std::time::Duration::from_secs(60))";
    assert_eq!(stubs.matches("Options::new()").count(), PROTOCOLS);
    let trial =
        stubs.replace("Options::new()", settings).replace("async fn main", "async fn trial");
    let main = "fn main() { (0..25).for_each(|_| assert_eq!(trial(), ExitCode::SUCCESS)) }";
    scratch.write("src/main.rs", &(trial + main));
    let messages = scratch.cargo(&["run"]).lines().count();
    assert!(messages > 25 * PROTOCOLS * 3, "{messages}");
}

#[test]
fn a_thousand_steps_compile_and_run_with_the_default_recursion_limit() {
    let scratch = Scratch::new("long", &["runtime"]);
    let roles = ["A", "B", "C"];
    let step = |at: usize| format!("{} → {}: M{at}(u32).\n", roles[at % 3], roles[(at + 1) % 3]);
    scratch.write("long.proto", &String::from_iter((0..1000).map(step)));
    let stubs = generate(&scratch.folder, &["long.proto", "--out", "src/protocols", "--stubs"]);
    scratch.write("src/main.rs", &stubs);
    let trace = scratch.cargo(&["run"]);
    assert_eq!((trace.lines().count(), trace.lines().last()), (1000, Some("A → B: M999")));
}
