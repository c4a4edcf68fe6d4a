//! How long rustc takes to check the crates in `typecheck/`, as `cargo check` would run it.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

pub fn run() {
    let [ours, peer] = [("mpst", 10), ("telltale", 2)].map(|(name, turns)| {
        let library = library(name);
        (0..turns).map(|_| seconds(name, &library)).fold(f64::INFINITY, f64::min)
    });
    println!("\nseconds to type-check two roles of a ten-step protocol");
    println!("mpst {ours:.3}, telltale {peer:.3}: {:.1}×, goal 20×", peer / ours);
}

/// The compiled library that this benchmark is linked with.
fn library(name: &str) -> String {
    let args = ["build", "--release", "--message-format=json"];
    let output = Command::new(env!("CARGO")).args(args).current_dir(HERE).output().unwrap();
    let mut artifacts =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    // The build script has a copy of mpst too, which is not optimised.
    let found =
        artifacts.find(|it| it["target"]["name"] == name && it["profile"]["opt_level"] == "3");
    found.unwrap()["filenames"][0].as_str().unwrap().into()
}

fn seconds(name: &str, library: &str) -> f64 {
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=lib", "--crate-name=ten", "--emit=metadata"]);
    rustc.args(["--out-dir", env!("OUT_DIR"), "--extern", &format!("{name}={library}")]);
    rustc.arg("-L").arg(Path::new(library).parent().unwrap());
    rustc.arg(format!("{HERE}/typecheck/{name}.rs")).env("TEN", concat!(env!("OUT_DIR"), "/ten"));
    let start = Instant::now();
    assert!(rustc.status().unwrap().success());
    start.elapsed().as_secs_f64()
}
