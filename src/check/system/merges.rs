//! States in which a role listens to several peers, and it does not matter who comes first.

use crate::automaton::components;
use crate::model::{Direction, Machine, StateId, Transition};

/// Options are compared in pairs, so a state with more than this is taken to depend on the order.
const WIDEST: usize = 64;

/// For each state of `machine`, whose transitions are sorted: whether it listens to several peers,
/// and however their messages are interleaved from here on, they are read and lead to one state.
/// Empty if there is no such state.
pub fn merging_states(machine: &Machine) -> Vec<bool> {
    let offers = |state: u32| machine.transitions(StateId::new(state as usize));
    let has_several = |state: u32| match offers(state) {
        [first, .., last] => {
            first.action.direction == Direction::Receive && first.action.peer != last.action.peer
        }
        _ => false,
    };
    let count = machine.states().len();
    if !(0..count as u32).any(has_several) {
        return Vec::new();
    }
    let after = |first: &Transition, second: &Transition| {
        let next = machine.transitions(first.target);
        next.binary_search_by_key(&second.action, |offer| offer.action)
            .ok()
            .map(|at| next[at].target)
    };
    let commutes = |state: u32| {
        let offers = offers(state);
        let swap = |a: &Transition, b: &Transition| {
            a.action.peer == b.action.peer
                || after(a, b).is_some_and(|end| after(b, a) == Some(end))
        };
        offers.iter().all(|offer| offer.target.index() == state as usize)
            || offers.len() <= WIDEST && offers.iter().all(|a| offers.iter().all(|b| swap(a, b)))
    };
    let successors = |state: u32| {
        let targets = offers(state).iter().map(|offer| offer.target.index() as u32);
        targets.filter(move |&next| has_several(state) && has_several(next))
    };
    let mut merges =
        Vec::from_iter((0..count as u32).map(|state| has_several(state) && commutes(state)));
    components(count, successors, |members| {
        let mut reached = members.iter().flat_map(|&state| successors(state).chain([state]));
        let all_merge = reached.all(|state| merges[state as usize]);
        members.iter().for_each(|&state| merges[state as usize] = all_merge);
    });
    merges
}
