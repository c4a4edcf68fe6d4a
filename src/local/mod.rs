//! Local types: projected from the interaction graph or written by hand, and their printing.

mod print;
pub(crate) mod slice;
pub(crate) mod views;
pub(crate) mod written;

pub use print::{duals, local_type, spell_action, systems};
