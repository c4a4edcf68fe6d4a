//! Capability declarations to sets of labels.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use super::Resolver;
use crate::automaton::components;
use crate::diagnostic::Diagnostic;
use crate::id::id;
use crate::syntax::ast::Name;

id! {
    /// A capability, by its position in [`Capabilities::declared`].
    pub CapabilityId
}

#[derive(Default)]
pub struct Capabilities {
    /// The labels that any capability lists. A right is a position in this list.
    pub governed: IndexSet<SmolStr, FxBuildHasher>,
    /// Each capability, with its rights.
    pub declared: Vec<(SmolStr, FixedBitSet)>,
}

impl Resolver<'_> {
    pub(super) fn find_capability(&mut self, name: &Name) -> Option<CapabilityId> {
        let found =
            self.capabilities.find(name, "unknown-capability", "capability", &mut self.speller);
        found.map(CapabilityId::new).map_err(|error| self.report(*error)).ok()
    }

    /// Labels are not `all_known` if a syntax error hid some.
    pub(super) fn capabilities(
        &mut self,
        declarations: &[(&Name, &[Name])],
        all_known: bool,
    ) -> Capabilities {
        let mut found = Capabilities::default();
        let mut included = vec![Vec::new(); declarations.len()];
        for (index, &(name, entries)) in declarations.iter().enumerate() {
            let mut rights = FixedBitSet::new();
            for entry in entries {
                match self.capabilities.get(&entry.text) {
                    Some(other) if other != index => included[index].push(other as u32),
                    _ => {
                        rights.grow_and_insert(found.governed.insert_full(entry.text.clone()).0);
                        if all_known {
                            self.check_entry(entry);
                        }
                    }
                }
            }
            if entries.is_empty() {
                let message =
                    format!("the capability `{}` lists no label, so it guards nothing", name.text);
                let error = Diagnostic::error("empty-capability", name.span, message);
                self.report(error.help("list the labels that only its holder may send"));
            }
            found.declared.push((name.text.clone(), rights));
        }
        components(
            included.len(),
            |id| included[id as usize].iter().copied(),
            |members| {
                let mut rights = FixedBitSet::new();
                for &id in
                    members.iter().chain(members.iter().flat_map(|&id| &included[id as usize]))
                {
                    rights.union_with(&found.declared[id as usize].1);
                }
                members.iter().for_each(|&id| found.declared[id as usize].1.clone_from(&rights));
            },
        );
        found
    }

    fn check_entry(&mut self, entry: &Name) {
        let vocabulary = &self.vocabulary;
        if vocabulary.find_label(&entry.text).is_none()
            && !vocabulary.type_names.contains(&entry.text)
        {
            let capabilities = self.capabilities.names().iter().map(|name| &name.text);
            let known = vocabulary.labels().chain(&vocabulary.type_names).chain(capabilities);
            let mut error = self.speller.unknown(
                "unknown-label",
                "label, message or capability",
                entry,
                known.map(SmolStr::as_str),
            );
            error.help.get_or_insert_with(|| {
                "an entry that matches nothing guards nothing; correct it or remove it".into()
            });
            self.report(error);
        }
    }
}
