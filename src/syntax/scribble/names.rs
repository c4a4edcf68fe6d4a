//! Scribble's names as names of our notation, which has one namespace and no leading digits.

use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use crate::syntax::is_name;

/// The names of one kind that are taken, each with the last number that was put after it.
#[derive(Default)]
pub struct Names(FxHashMap<SmolStr, usize>);

impl Names {
    pub fn without<'a>(reserved: impl IntoIterator<Item = &'a str>) -> Self {
        Self(reserved.into_iter().map(|name| (name.into(), 1)).collect())
    }

    /// `wish`, or else the next of `wish_2`, `wish_3` and so on that is free.
    pub fn fresh(&mut self, wish: SmolStr) -> SmolStr {
        let mut name = wish.clone();
        while self.0.contains_key(&name) {
            let number = self.0.entry(wish.clone()).and_modify(|number| *number += 1).or_default();
            name = format_smolstr!("{wish}_{number}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

/// `220` gives `_220`.
pub fn identifier(name: SmolStr) -> SmolStr {
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic()) || is_name(&name);
    if starts_well { name } else { format_smolstr!("_{name}") }
}
