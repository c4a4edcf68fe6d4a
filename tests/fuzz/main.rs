//! The fuzzer's seeds, and every small input on which it has found a fault.

mod targets;

use targets::protocols;

#[test]
fn kept_inputs_hold_every_property() {
    for (name, target) in targets::ALL {
        let cases = std::fs::read_dir(format!("tests/fuzz/cases/{name}")).unwrap();
        for path in cases.map(|entry| entry.unwrap().path()) {
            println!("{}", path.display());
            target(&std::fs::read(path).unwrap());
        }
    }
}
