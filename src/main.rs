//! The `mpst` command.

fn main() {}
