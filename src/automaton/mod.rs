//! Algorithms on automata and graphs. None of them recurses.

mod components;
mod minimise;
mod rows;
mod subsets;

pub use components::components;
pub use minimise::minimise;
pub use rows::Rows;
pub use subsets::Subsets;
