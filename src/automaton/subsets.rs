//! The states of a subset construction.

use rustc_hash::FxHashMap;

use super::Rows;
use crate::limits::{Budget, Limit};

/// Numbers sets of nodes in the order they are met, so counting up is the worklist.
pub struct Subsets {
    sets: Rows<u32>,
    /// Nearly all sets have one member, and skip the hashing.
    singles: Vec<Option<u32>>,
    others: FxHashMap<Box<[u32]>, u32>,
}

impl Subsets {
    /// Starts with the set `{initial}`, out of `nodes` nodes.
    pub fn new(nodes: usize, initial: u32) -> Self {
        let mut subsets = Self {
            sets: Rows::default(),
            singles: vec![None; nodes],
            others: FxHashMap::default(),
        };
        subsets.singles[initial as usize] = Some(0);
        subsets.sets.push([initial]);
        subsets
    }

    pub fn len(&self) -> usize {
        self.sets.len()
    }

    pub fn members(&self, set: usize) -> &[u32] {
        &self.sets[set]
    }

    /// The number of the set of `members`, which it leaves sorted and distinct.
    pub fn number(&mut self, members: &mut Vec<u32>, budget: &mut Budget) -> Result<usize, Limit> {
        members.sort_unstable();
        members.dedup();
        let fresh = self.len() as u32;
        let number = match members.as_slice() {
            &[only] => *self.singles[only as usize].get_or_insert(fresh),
            several => match self.others.get(several) {
                Some(&known) => known,
                None => {
                    budget.spend(64 + 8 * several.len())?;
                    self.others.insert(several.into(), fresh);
                    fresh
                }
            },
        };
        if number == fresh {
            self.sets.push(members.iter().copied());
        }
        Ok(number as usize)
    }
}
