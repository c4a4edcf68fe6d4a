//! A list of lists in two allocations.

use std::ops::Index;

#[derive(Clone, Debug)]
pub struct Rows<T> {
    items: Vec<T>,
    ends: Vec<u32>,
}

impl<T> Rows<T> {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The items of all rows, in order.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.items.extend(row);
        self.ends.push(self.items.len() as u32);
    }
}

impl Rows<u32> {
    /// Row `r` lists the positions at which `keys` is `r`, in order.
    pub fn invert(rows: usize, keys: impl Iterator<Item = usize> + Clone) -> Self {
        let mut ends = vec![0; rows];
        keys.clone().for_each(|key| ends[key] += 1);
        let mut total = 0;
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut items = vec![0; total as usize];
        for (position, key) in keys.enumerate() {
            items[ends[key] as usize] = position as u32;
            ends[key] += 1;
        }
        Self { items, ends }
    }
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ends: Vec::new() }
    }
}

impl<T> Index<usize> for Rows<T> {
    type Output = [T];

    fn index(&self, row: usize) -> &[T] {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.items[start as usize..self.ends[row] as usize]
    }
}
