//! Local types: projection from the interaction graph, and printing.

mod print;
pub(crate) mod slice;
pub(crate) mod views;

pub use print::{local_type, spell_action, systems};
