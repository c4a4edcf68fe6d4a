//! Minimisation in O(m log n) whatever the size of the alphabet, after Valmari and Lehtinen:
//! states and transitions are both partitioned, and each partition refines the other.

use super::Rows;
use crate::model::{Action, Machine, StateId, Transition};

/// The minimal machine with the same behaviour, with its states numbered breadth-first and its
/// transitions in source order.
pub fn minimise(machine: &Machine) -> Machine {
    let classes = equivalent_states(machine);
    let mut numbers = vec![None; classes.parts.len()];
    let class = |state: StateId| classes.part_of[state.index()] as usize;
    numbers[class(Machine::INITIAL)] = Some(Machine::INITIAL);
    let (mut order, mut row) = (vec![Machine::INITIAL], Vec::<Transition>::new());
    let mut minimal = Machine::default();
    while let Some(&state) = order.get(minimal.states().len()) {
        row.extend(machine.transitions(state));
        row.sort_by_key(|transition| transition.span);
        minimal.push(row.drain(..).map(|transition| {
            let target = *numbers[class(transition.target)].get_or_insert_with(|| {
                order.push(transition.target);
                StateId::new(order.len() - 1)
            });
            Transition { target, ..transition }
        }));
    }
    minimal
}

fn equivalent_states(machine: &Machine) -> Partition {
    let (count, all) = (machine.states().len(), machine.all_transitions());
    let sources: Vec<u32> = machine
        .states()
        .flat_map(|state| machine.transitions(state).iter().map(move |_| state.index() as u32))
        .collect();
    let entering = Rows::invert(count, all.iter().map(|transition| transition.target.index()));
    let mut states = Partition::by_key(count, |_| ());
    // Messages are numbered in source order, so with them first there is little left to sort.
    let mut transitions = Partition::by_key(all.len(), |index| {
        let Action { direction, peer, message } = all[index as usize].action;
        (message, peer, direction)
    });

    // One part of the states never has to be used to split, so that count starts at 1.
    let (mut next_states, mut next_transitions) = (1, 0);
    while next_transitions < transitions.parts.len() && states.parts.len() < count {
        states.split(transitions.members(next_transitions).iter().map(|&t| sources[t as usize]));
        next_transitions += 1;
        while next_states < states.parts.len() {
            let members = states.members(next_states).iter();
            transitions.split(members.flat_map(|&state| &entering[state as usize]).copied());
            next_states += 1;
        }
    }
    states
}

/// A partition of `0..n`, in which each part is a stretch of `elements`.
struct Partition {
    elements: Vec<u32>,
    place: Vec<u32>,
    part_of: Vec<u32>,
    parts: Vec<Part>,
    touched: Vec<u32>,
}

/// `elements[start..end]`, of which those before `unmarked` are marked.
#[derive(Clone, Copy)]
struct Part {
    start: u32,
    unmarked: u32,
    end: u32,
}

impl Partition {
    fn by_key<K: Ord>(count: usize, key: impl Fn(u32) -> K) -> Self {
        let mut elements: Vec<u32> = (0..count as u32).collect();
        elements.sort_unstable_by_key(|&element| key(element));
        let (mut place, mut part_of) = (vec![0; count], vec![0; count]);
        let (mut parts, mut end) = (Vec::new(), 0);
        for run in elements.chunk_by(|&a, &b| key(a) == key(b)) {
            let start = end;
            for &element in run {
                place[element as usize] = end;
                part_of[element as usize] = parts.len() as u32;
                end += 1;
            }
            parts.push(Part { start, unmarked: start, end });
        }
        Self { elements, place, part_of, parts, touched: Vec::new() }
    }

    fn members(&self, part: usize) -> &[u32] {
        &self.elements[self.parts[part].start as usize..self.parts[part].end as usize]
    }

    /// Separates the distinct elements `marked` from the rest of their parts. The smaller half
    /// of each becomes the new part.
    fn split(&mut self, marked: impl Iterator<Item = u32>) {
        for element in marked {
            let index = self.part_of[element as usize];
            let part = &mut self.parts[index as usize];
            if part.unmarked == part.start {
                self.touched.push(index);
            }
            let displaced = self.elements[part.unmarked as usize];
            self.elements.swap(part.unmarked as usize, self.place[element as usize] as usize);
            self.place.swap(element as usize, displaced as usize);
            part.unmarked += 1;
        }
        while let Some(index) = self.touched.pop() {
            let Part { start, unmarked: middle, end } = self.parts[index as usize];
            let mut halves = [(start, middle), (middle, end)];
            halves.sort_by_key(|(start, end)| end - start);
            let [small, large] = halves.map(|(start, end)| Part { start, unmarked: start, end });
            self.parts[index as usize] = large;
            if small.start < small.end {
                for &element in &self.elements[small.start as usize..small.end as usize] {
                    self.part_of[element as usize] = self.parts.len() as u32;
                }
                self.parts.push(small);
            }
        }
    }
}
