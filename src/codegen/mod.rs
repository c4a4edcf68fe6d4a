//! Rust typestate modules for verified protocols.

mod contract;

pub use contract::contract;
