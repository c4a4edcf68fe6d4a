//! Times the commands on hand-written local types, each as a whole process.
//!
//! `cargo bench --bench local`
#![expect(dead_code, reason = "it borrows a part of the benchmark of commands")]

#[path = "commands/families.rs"]
mod families;
#[path = "commands/measure.rs"]
mod measure;
#[path = "commands/writer.rs"]
mod writer;

use std::fs;
use std::path::Path;
use std::process::Command;

use measure::MPST;
use writer::Form;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    println!(
        "{:<34} {:>7} {:>10} {:>10} {:>8}   time memory",
        "CPU time", "N", "at N / 10", "at N", ""
    );
    growth(folder, "check", "scatter-gather", 200, scatter_gather);
    growth(folder, "check", "ring", 1_000, ring);
    for command in ["check", "dual"] {
        growth(folder, command, "actions", 100_000, |n| {
            format!("T = {}End", "!Ask.?Tell.".repeat(n / 2))
        });
        growth(folder, command, "definitions", 30_000, definitions);
    }
    for family in &families::FAMILIES {
        growth(folder, "check", &format!("projected {}", family.name), family.large, |n| {
            writer::write(&folder.join("p.proto"), Form::Native, |writer| {
                (family.write)(writer, n)
            });
            let projected =
                Command::new(MPST).args(["project", "p.proto"]).current_dir(folder).output();
            String::from_utf8(projected.unwrap().stdout).unwrap()
        });
    }
}

fn growth(folder: &Path, command: &str, name: &str, size: usize, text: impl Fn(usize) -> String) {
    let costs = [size / 10, size].map(|size| {
        fs::write(folder.join("s.proto"), text(size)).unwrap();
        measure::run(MPST, &format!("{command} s.proto"), folder, 0)
    });
    print!("{command:<6} {name:<27} {size:>7}");
    let [Some(small), Some(large)] = costs else { return println!("    failed") };
    let (time, memory) = (large.cpu / small.cpu, large.memory / small.memory);
    println!(
        " {:7.1} ms {:7.1} ms {:4.0} MiB {time:5.1}× {memory:5.1}×",
        small.cpu, large.cpu, large.memory
    );
}

fn each(n: usize, line: impl Fn(usize) -> String) -> String {
    (0..n).map(line).collect()
}

/// Each worker chooses its answer.
fn scatter_gather(n: usize) -> String {
    let workers = each(n, |i| format!("role W{i} = μX.M?Task.M ⊕{{ Ok: X, Failed: X }}\n"));
    let scatter = each(n, |i| format!("W{i}!Task."));
    let gather = each(n, |i| format!("G{i} = W{i} &{{ Ok: G{0}, Failed: G{0} }}\n", i + 1));
    format!("system S {{\n{workers}role M = G{n}\nG{n} = {scatter}G0\n{gather}}}")
}

fn ring(n: usize) -> String {
    let others =
        each(n - 1, |i| format!("role R{} = μX.R{i}?Token.R{}!Token.X\n", i + 1, (i + 2) % n));
    format!("system S {{\nrole R0 = μX.R1!Token.R{}?Token.X\n{others}}}", n - 1)
}

fn definitions(n: usize) -> String {
    each(n, |i| format!("T{i} = &{{ Left: !Ok.T{0}, Right: T{0} }}\n", i + 1))
        + &format!("T{n} = End")
}
