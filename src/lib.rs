//! Multiparty session types.

#[cfg(any(feature = "build", feature = "runtime"))]
pub mod contract;
#[cfg(feature = "runtime")]
pub mod runtime;
