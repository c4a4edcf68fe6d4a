//! Whether old roles that lack some of the new sends can starve anybody.
//!
//! It is not enough to try them all at once: an upgraded role may lead where only another's new
//! send leads out. One search covers every mix, by letting the new sends happen but counting on
//! none of them. Only if that fails are the mixes tried one by one.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Cause;
use crate::check::system::{Rules, Step, Verdict, decide, prove};
use crate::contract::Contract;
use crate::diagnostic::list;
use crate::limits::Budget;
use crate::local::spell_action;
use crate::model::{Machine, Protocol, Role, RoleId, StateId, Transition};

/// An old role that is a safe replacement for the new one, but sends less.
pub struct Reticent {
    role: RoleId,
    /// What it does among new peers, in the new version's terms.
    machine: Machine,
    /// The steps of the new role that it lacks.
    lacks: FxHashSet<Step>,
    /// The nearest of them.
    first_lacked: Transition,
    /// Whether each state of the new role has a step that it never lacks.
    keeps_a_step: bool,
}

impl Reticent {
    /// `upgraded` is the contract of `machine`. Nothing if `running` has all its steps.
    pub fn new(
        role: RoleId,
        machine: &Machine,
        running: &Contract,
        upgraded: &Contract,
    ) -> Option<Self> {
        let mut pairs = IndexSet::<_, FxBuildHasher>::from_iter([(0, Machine::INITIAL)]);
        let (mut shared, mut lacks, mut first_lacked) =
            (Machine::default(), FxHashSet::default(), None);
        let step = |source, &Transition { action, target, .. }: &Transition| Step {
            role,
            action,
            source,
            target,
        };
        while let Some(&(old, new)) = pairs.get_index(shared.states().len()) {
            let known = FxHashMap::from_iter(
                running.moves(old).iter().map(|own| ((&own.peer, &own.label), own.target)),
            );
            let offers = machine.transitions(new).iter().zip(upgraded.moves(new.index()));
            shared.push(offers.filter_map(|(offer, named)| {
                let Some(&next) = known.get(&(&named.peer, &named.label)) else {
                    lacks.insert(step(new, offer));
                    first_lacked.get_or_insert(*offer);
                    return None;
                };
                Some(Transition {
                    target: StateId::new(pairs.insert_full((next, offer.target)).0),
                    ..*offer
                })
            }));
        }
        let keeps_a_step = FxHashSet::from_iter(lacks.iter().map(|lacked| lacked.source))
            .into_iter()
            .all(|state| {
                machine.transitions(state).iter().any(|offer| !lacks.contains(&step(state, offer)))
            });
        Some(Self { role, machine: shared, lacks, first_lacked: first_lacked?, keeps_a_step })
    }
}

/// Which of `reticent` to redeploy, so that any mix of the rest is proved.
pub fn starvers(
    new: &Protocol,
    reticent: Vec<Reticent>,
    budget: &mut Budget,
) -> Vec<(RoleId, Cause)> {
    let (mut kept, mut starvers) = (Vec::new(), Vec::new());
    if reticent.is_empty() || is_harmless(new, &Vec::from_iter(&reticent), budget) {
        return starvers;
    }
    for candidate in &reticent {
        kept.push(candidate);
        if !is_harmless(new, &kept, budget)
            && let Some(cause) = failing_mix(new, &kept, budget)
        {
            starvers.push((candidate.role, cause));
            kept.pop();
        }
    }
    starvers
}

/// Whether one search proves every mix of `old` roles with upgraded ones.
fn is_harmless(new: &Protocol, old: &[&Reticent], budget: &mut Budget) -> bool {
    if !can_afford(new, budget) || !old.iter().all(|role| role.keeps_a_step) {
        return false;
    }
    let unreliable = old.iter().flat_map(|role| &role.lacks).copied().collect();
    let verdict = decide(
        new.roles.iter().map(|role| &role.machine),
        &Rules { unreliable, ..rules(new) },
        budget,
    );
    matches!(verdict, Verdict::Proved(_))
}

/// What goes wrong when the last of `old` is left running, with some of the others.
fn failing_mix(new: &Protocol, old: &[&Reticent], budget: &mut Budget) -> Option<Cause> {
    let (last, others) = old.split_last()?;
    let Transition { action, span, .. } = last.first_lacked;
    let more = if last.lacks.len() > 1 { " and more" } else { "" };
    let lack = format!("it lacks the new {}{more}", spell_action(new, action));
    let undecided = || Cause {
        reason: format!("{lack}, and mpst could not decide whether another role depends on that"),
        run: Vec::new(),
        span,
    };
    // Counts through the subsets in binary.
    let mut is_old = vec![false; others.len()];
    loop {
        if !can_afford(new, budget) {
            return Some(undecided());
        }
        let company = Vec::from_iter(
            others.iter().zip(&is_old).filter(|(_, is_old)| **is_old).map(|(role, _)| *role),
        );
        let mix = mix(new, company.iter().copied().chain([*last]));
        match prove(&mix, &mix, &rules(new), budget) {
            Ok(_) => {}
            Err(error) if error.code == "inconclusive" => return Some(undecided()),
            Err(error) => {
                let beside =
                    match list(company.iter().map(|other| &new.role(other.role).name), "and") {
                        nobody if nobody.is_empty() => nobody,
                        names => format!(" beside the old {names}"),
                    };
                let reason = format!("{lack}, which{beside} can end in {}", error.message);
                return Some(Cause { reason, run: error.run, span });
            }
        }
        let next = is_old.iter().position(|is_old| !is_old)?;
        is_old[..next].fill(false);
        is_old[next] = true;
    }
}

/// `new`, with `old` roles in the place of theirs.
fn mix<'a>(new: &Protocol, old: impl Iterator<Item = &'a Reticent>) -> Protocol {
    let copy = |role: &Role| Role {
        name: role.name.clone(),
        machine: role.machine.clone(),
        holdings: Vec::new(),
        ..*role
    };
    let mut roles = Vec::from_iter(new.roles.iter().map(copy));
    old.for_each(|old| roles[old.role.index()].machine = old.machine.clone());
    Protocol {
        name: new.name.clone(),
        roles,
        vocabulary: new.vocabulary.clone(),
        graph: None,
        binding: None,
        ..*new
    }
}

fn rules(new: &Protocol) -> Rules {
    Rules { room: new.queue_bound, is_race_free: new.graph.is_some(), ..Rules::default() }
}

/// Pays for setting up a search, without counting the cost once nothing is left.
fn can_afford(new: &Protocol, budget: &mut Budget) -> bool {
    let costs = new.roles.iter().map(|role| 64 + 8 * role.machine.all_transitions().len());
    budget.spend(0).and_then(|()| budget.spend(costs.sum())).is_ok()
}
