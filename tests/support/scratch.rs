//! Crates that depend on this one as a user's would. They share one target folder, so the
//! dependencies are built once.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

pub struct Scratch {
    pub folder: PathBuf,
}

impl Scratch {
    /// A crate without sources, whose one dependency is ours with `features`. No other test may use
    /// the same `name`.
    pub fn new(name: &str, features: &[&str]) -> Self {
        let scratch = Self { folder: home().join(name) };
        _ = fs::remove_dir_all(&scratch.folder);
        let package = format!("[package]\nname = {name:?}\nedition = \"2024\"\n");
        let settings = "[workspace]\n\n[profile.dev]\ndebug = false\nincremental = false\n";
        let manifest = format!("{package}\n{settings}\n[dependencies]\n{}\n", dependency(features));
        scratch.write("Cargo.toml", &manifest);
        scratch.write("Cargo.lock", include_str!("../../Cargo.lock"));
        // Otherwise rustfmt would find this project's settings above the target folder.
        scratch.write("rustfmt.toml", "");
        scratch
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.folder.join(path)).unwrap()
    }

    /// Runs cargo in the crate, whether or not it succeeds.
    pub fn try_cargo(&self, args: &[&str]) -> Output {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["--offline", "--color=never"]).args(args).current_dir(&self.folder);
        cargo.env("CARGO_TARGET_DIR", home().join("target")).output().unwrap()
    }

    /// What cargo prints on standard output. It must succeed, without a warning.
    #[track_caller]
    pub fn cargo(&self, args: &[&str]) -> String {
        let output = self.try_cargo(args);
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success() && !stderr.contains("warning"), "{stdout}{stderr}");
        stdout
    }

    /// Builds the crate, and gives the path of its program.
    #[track_caller]
    pub fn build(&self) -> PathBuf {
        self.cargo(&["build"]);
        let program = home().join("target/debug").join(self.folder.file_name().unwrap());
        program.with_extension(env::consts::EXE_EXTENSION)
    }
}

/// The line of a manifest that depends on this crate.
pub fn dependency(features: &[&str]) -> String {
    let path = env!("CARGO_MANIFEST_DIR");
    format!(
        "mpst-toolchain = {{ path = {path:?}, default-features = false, features = {features:?} }}"
    )
}

fn home() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("scratch")
}
