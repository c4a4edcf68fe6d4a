//! Rust typestate modules from verified protocols.
