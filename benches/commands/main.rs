//! Times every command as a whole process.
//!
//! `cargo bench --bench commands -- [--peer PATH] [TABLE or FAMILY...]`

mod families;
mod measure;
mod writer;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use families::{FAMILIES, Family};
use measure::{Cost, MPST};
use writer::Form;

/// Sizes for `check`, and the CPU milliseconds that docs/performance.md states for nuscr.
const SIZES: [(&str, usize, Option<f64>); 13] = [
    ("chain", 4, Some(12.0)),
    ("chain", 100_000, Some(1000.0)),
    ("ring", 2_000, Some(710.0)),
    ("star", 2_000, Some(900.0)),
    ("wide", 1_000, Some(4900.0)),
    ("nest", 200, Some(1100.0)),
    ("chain", 1_000_000, None),
    ("ring", 50_000, None),
    ("star", 50_000, None),
    ("wide", 50_000, None),
    ("nest", 1_000, None),
    ("diamonds", 50_000, None),
    ("balancer", 10_000, None),
];

/// Arguments, exit status, and by how much to divide a family's large size.
const COMMANDS: [(&str, i32, usize); 12] = [
    ("check p.proto", 0, 1),
    ("check p.scr", 0, 1),
    ("check faulty.proto", 1, 1),
    ("project p.proto", 0, 1),
    ("project p.scr", 0, 1),
    ("generate p.proto --out out", 0, 10),
    ("generate p.scr --out out", 0, 10),
    ("fmt --check p.proto", 1, 1),
    ("graph p.proto", 0, 3),
    ("graph p.scr --view states", 0, 3),
    ("convert p.scr", 0, 1),
    ("breaking p.scr changed.proto", 1, 1),
];

#[derive(Parser)]
struct Args {
    /// A checker to time beside mpst; it is given one Scribble file
    #[arg(long)]
    peer: Option<PathBuf>,
    /// Which of `sizes`, `folder`, `editor` and the families to run; all by default
    only: Vec<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let Args { peer, only, .. } = Args::parse();
    let is_wanted = |name: &str| only.is_empty() || only.iter().any(|wanted| wanted == name);
    let folder = tempfile::tempdir().unwrap();
    if is_wanted("sizes") {
        sizes(folder.path(), peer.map(|peer| peer.canonicalize().expect("the peer exists")));
    }
    if is_wanted("folder") {
        small_files(folder.path());
    }
    for family in FAMILIES.iter().filter(|family| is_wanted(family.name)) {
        growth(folder.path(), family);
    }
    // Last, since it holds whole files in memory.
    if is_wanted("editor") {
        editor(folder.path());
    }
}

/// Writes the files that [`COMMANDS`] name.
fn prepare(folder: &Path, family: &Family, size: usize) {
    for (name, form) in [
        ("p.proto", Form::Native),
        ("p.scr", Form::Scribble),
        ("faulty.proto", Form::Faulty),
        ("changed.proto", Form::Changed),
    ] {
        writer::write(&folder.join(name), form, |writer| (family.write)(writer, size));
    }
}

fn show(cost: Option<Cost>) -> String {
    cost.map_or("failed".into(), |cost| format!("{:.1} ms {:4.0} MiB", cost.cpu, cost.memory))
}

fn sizes(folder: &Path, peer: Option<PathBuf>) {
    println!(
        "\ncheck, CPU time{:>25} {:>20}   nuscr's stated time over each",
        "native", "Scribble"
    );
    for (name, size, stated) in SIZES {
        prepare(folder, FAMILIES.iter().find(|family| family.name == name).unwrap(), size);
        let ours = ["check p.proto", "check p.scr"].map(|args| measure::run(MPST, args, folder, 0));
        print!("{name:<10} {size:>8} {:>20} {:>20}", show(ours[0]), show(ours[1]));
        if let (Some(stated), [Some(native), Some(scribble)]) = (stated, ours) {
            print!(" {:6.1}× {:6.1}×", stated / native.cpu, stated / scribble.cpu);
            if let Some(theirs) = peer.as_ref().map(|peer| measure::run(peer, "p.scr", folder, 0)) {
                print!("   peer: {}", show(theirs));
                theirs.inspect(|theirs| print!(", {:.1}× ours", theirs.cpu / scribble.cpu));
            }
        }
        println!();
    }
}

fn small_files(folder: &Path) {
    let folder = folder.join("many");
    fs::create_dir(&folder).unwrap();
    for (index, family) in FAMILIES.iter().cycle().take(1000).enumerate() {
        let path = folder.join(format!("p{index}.proto"));
        writer::write(&path, Form::Native, |writer| (family.write)(writer, 2 + index % 9));
    }
    println!("\n1,000 small files");
    for (args, status) in [("check .", 0), ("fmt --check .", 1)] {
        let cost = measure::run(MPST, args, &folder, status);
        let wall = cost.map_or(f64::NAN, |cost| cost.wall);
        println!("{args:<14} {:>20}   {wall:.1} ms elapsed", show(cost));
    }
}

fn growth(folder: &Path, family: &Family) {
    println!("\n{:<30} {:>6} {:>20} {:>20}   time memory", family.name, "N", "at N / 10", "at N");
    for (args, status, divisor) in COMMANDS {
        let size = family.large / divisor / 10 * 10;
        let [small, large] = [size / 10, size].map(|size| {
            prepare(folder, family, size);
            measure::run(MPST, args, folder, status)
        });
        print!("{args:<30} {size:>6} {:>20} {:>20}", show(small), show(large));
        if let Some((small, large)) = small.zip(large) {
            print!(" {:5.1}× {:5.1}×", large.cpu / small.cpu, large.memory / small.memory);
        }
        println!();
    }
}

fn editor(folder: &Path) {
    println!("\nfrom an edit to its diagnostics, elapsed, at N / 100, N / 10 and N");
    for family in &FAMILIES {
        let [tiny, small, large] = [100, 10, 1].map(|divisor| {
            prepare(folder, family, family.large / divisor);
            let read = |name| fs::read_to_string(folder.join(name)).unwrap();
            measure::edit(&read("p.proto"), &read("faulty.proto"))
        });
        let Family { name, large: size, .. } = family;
        println!(
            "{name:<10} {size:>6} {tiny:6.1} ms {small:6.1} ms {large:7.1} ms {:5.1}×",
            large / small
        );
    }
}
