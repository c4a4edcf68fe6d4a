//! The monitor beside a bare JSON parser, and a guarded round trip beside a direct one.
//!
//! `tests/agents/install && cargo bench --bench agents`. Add `-- monitor` or `-- guard` for one.

mod guard;
mod monitor;

const MPST: &str = env!("CARGO_BIN_EXE_mpst");

fn main() {
    let args = Vec::from_iter(std::env::args().skip(1).filter(|arg| arg != "--bench"));
    if let [mode, parser] = args.as_slice()
        && mode == "parse"
    {
        return monitor::parse(parser);
    }
    for (name, run) in [("monitor", monitor::run as fn()), ("guard", guard::run)] {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            run();
        }
    }
}
