//! Repairs: the few messages that tell a role of a choice, or that its part is over.
//!
//! Messages are added to a copy of the syntax tree until it checks, and then taken out again one
//! by one for as long as it still does. Only a repair that checks is offered.

mod site;
mod text;

use rustc_hash::FxHashSet;
use site::{Site, Tell};
use smol_str::{SmolStr, format_smolstr};
pub use text::apply;

use crate::check::{self, Untold};
use crate::diagnostic::Diagnostic;
use crate::limits::Budget;
use crate::model::Scalar;
use crate::resolve;
use crate::source::Sources;
use crate::syntax::ast::{File, ItemKind};
use crate::syntax::is_name;

/// More than this is a redesign, not a repair.
const MOST_MESSAGES: usize = 200;

/// Gives a fix to the diagnostics of the `untold` roles, if one makes the whole file check.
pub(crate) fn propose(
    trees: &[File],
    sources: &Sources,
    untold: Vec<Untold>,
    budget: &mut Budget,
    diagnostics: &mut [Diagnostic],
) {
    if !are_all_untold(diagnostics, &untold) {
        return;
    }
    // Each trial checks the file again, so a large file gets few.
    let size: usize = sources.files().iter().map(|file| file.text().len()).sum();
    let mut search = Search { trees, sources, budget, trials: (1_000_000 / size).clamp(2, 48) };
    let mut best = search.repair(untold.clone(), |untold| &untold.chooser);
    // News from the role that is awaited cannot overtake that role's earlier messages.
    if best.as_ref().is_none_or(|tells| tells.len() > 1)
        && untold.iter().any(|untold| *awaited(untold) != untold.chooser)
    {
        best = best.into_iter().chain(search.repair(untold, awaited)).min_by_key(Vec::len);
    }
    if let Some(tells) = best {
        text::attach(&tells, sources, diagnostics);
    }
}

/// Picks the role that tells.
type Teller = fn(&Untold) -> &SmolStr;

fn awaited(untold: &Untold) -> &SmolStr {
    untold.awaited.as_ref().unwrap_or(&untold.chooser)
}

/// Whether a few untold roles account for every error.
fn are_all_untold(diagnostics: &[Diagnostic], untold: &[Untold]) -> bool {
    let mut errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    (1..=MOST_MESSAGES).contains(&untold.len())
        && errors.all(|error| {
            error.code == "limit" || untold.iter().any(|untold| untold.choice == error.span)
        })
}

struct Search<'a> {
    trees: &'a [File],
    sources: &'a Sources,
    budget: &'a mut Budget,
    trials: usize,
}

impl<'a> Search<'a> {
    fn repair(&mut self, mut untold: Vec<Untold>, teller: Teller) -> Option<Vec<Tell<'a>>> {
        let mut tells = Vec::new();
        while !untold.is_empty() {
            let before = tells.len();
            for untold in &untold {
                self.tell(untold, teller(untold), &mut tells)?;
            }
            if tells.len() == before {
                return None;
            }
            untold = self.trial(&tells)?;
        }
        Some(self.prune(tells))
    }

    fn prune(&mut self, mut tells: Vec<Tell<'a>>) -> Vec<Tell<'a>> {
        for index in (0..tells.len()).rev() {
            let removed = tells.remove(index);
            if tells.is_empty() || self.trial(&tells).is_none_or(|untold| !untold.is_empty()) {
                tells.insert(index, removed);
            }
        }
        tells
    }

    /// Who is still untold once `tells` are added; nothing if anything else is wrong.
    fn trial(&mut self, tells: &[Tell]) -> Option<Vec<Untold>> {
        self.trials = self.trials.checked_sub(1)?;
        let mut trees = self.trees.to_vec();
        site::insert(&mut trees[0], tells);
        let mut diagnostics = Vec::new();
        let program = resolve::resolve(&trees, self.sources, self.budget.limits, &mut diagnostics);
        let untold = check::check(program, self.budget, &mut diagnostics).untold;
        let passes = !diagnostics.iter().any(Diagnostic::is_error);
        (passes || are_all_untold(&diagnostics, &untold)).then_some(untold)
    }

    /// Tells the role in the branch that leaves it out, or else in every branch.
    fn tell(&self, untold: &Untold, from: &SmolStr, tells: &mut Vec<Tell<'a>>) -> Option<()> {
        let root = self.sources.files()[0].span();
        let (body, mut sites) = site::of_choice(&self.trees[0], untold.choice)
            .filter(|_| root.contains(untold.choice))?;
        let is_told = |site: &Site| {
            tells.iter().any(|tell| tell.site.span() == site.span() && tell.to == untold.role)
        };
        sites.retain(|site| !is_told(site));
        let left_out = sites
            .iter()
            .find(|site| untold.awaited.is_some() && site.span().contains(untold.branch))
            .copied();

        let mut taken = self.reserved();
        taken.extend(site::labels_between(body, from, &untold.role));
        let are_distinct = left_out.is_some()
            || sites.iter().map(|site| site.label()).collect::<FxHashSet<_>>().len() == sites.len();
        for site in left_out.map_or(sites, |site| vec![site]) {
            let is_used = |label: &SmolStr| {
                tells.iter().any(|tell| {
                    (tell.choice, &tell.to, &tell.label) == (untold.choice, &untold.role, label)
                })
            };
            let news = site
                .label()
                .filter(|label| are_distinct && is_name(label) && Scalar::named(label).is_none())
                .cloned();
            let stem = if left_out.is_some() { "Stop" } else { "Branch" };
            let numbered = (1..).map(|number| format_smolstr!("{stem}{number}"));
            let mut labels = news.into_iter().chain(left_out.map(|_| stem.into())).chain(numbered);
            let label = labels.find(|label| !taken.contains(label) && !is_used(label))?;
            tells.push(Tell {
                site,
                choice: untold.choice,
                from: from.clone(),
                to: untold.role.clone(),
                label,
            });
            if tells.len() > MOST_MESSAGES {
                return None;
            }
        }
        Some(())
    }

    /// Labels that would carry a value or need a capability.
    fn reserved(&self) -> FxHashSet<&'a SmolStr> {
        let names =
            self.trees.iter().flat_map(|file| &file.items).flat_map(|item| match &item.kind {
                ItemKind::Record(name, _) | ItemKind::Alias(name, _) => std::slice::from_ref(name),
                ItemKind::Capability(_, entries) => entries,
                _ => &[],
            });
        names.map(|name| &name.text).collect()
    }
}
