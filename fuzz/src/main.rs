//! Fuzzes the target of `tests/fuzz/targets.rs` that `MPST_FUZZ` names.

#![no_main]

#[path = "../../tests/fuzz/targets.rs"]
mod targets;

use std::sync::LazyLock;

use targets::protocols;

static TARGET: LazyLock<targets::Target> = LazyLock::new(|| {
    let name = std::env::var("MPST_FUZZ").expect("MPST_FUZZ names a target");
    targets::ALL.iter().find(|(known, _)| *known == name).expect("there is such a target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
