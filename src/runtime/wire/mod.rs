//! The wire format of [`net`](super::net) and `nats`, with no I/O.
//!
//! Peers send each other [`Line`]s of JSON. The first few are the [`Opening`] exchange, which
//! decides whether the roles that have met can safely run a session together.

mod line;
mod opening;
mod roster;
mod skim;
mod starvation;

pub(super) use line::encode_frame;
pub use line::{Hello, Line, Member};
pub use opening::Opening;
pub use skim::skim;

/// The version of the wire format.
pub const VERSION: u32 = 1;
