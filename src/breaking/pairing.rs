//! Which old protocol each new one stands for, when files and protocols are renamed.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::codegen::contract;
use crate::model::Protocol;

/// A protocol in one version of a set of files.
#[derive(Clone, Copy, Debug)]
pub struct Version<'a> {
    /// Its file, by a path that does not depend on the version.
    pub file: &'a Path,
    /// The protocol.
    pub protocol: &'a Protocol,
}

/// For each of `new`, the position in `old` of the protocol that it replaces, if any.
///
/// That is the one with the same name and file; or else the only one left with the same name, the
/// same behaviour, the same roles, or the same file.
pub fn pair(old: &[Version], new: &[Version]) -> Vec<Option<usize>> {
    fn roles<'a>(version: Version<'a>) -> BTreeSet<&'a str> {
        version.protocol.roles.iter().map(|role| role.name.as_str()).collect()
    }
    let mut pairing =
        Pairing { old, new, is_taken: vec![false; old.len()], partners: vec![None; new.len()] };
    pairing.by(|version| (version.file, &version.protocol.name));
    pairing.by(|version| &version.protocol.name);
    pairing.by(|version| contract(version.protocol).hash());
    pairing.by(|version| (version.file, roles(version)));
    pairing.by(roles);
    pairing.by(|version| version.file);
    pairing.partners
}

struct Pairing<'a> {
    old: &'a [Version<'a>],
    new: &'a [Version<'a>],
    is_taken: Vec<bool>,
    partners: Vec<Option<usize>>,
}

impl<'a> Pairing<'a> {
    /// Pairs those that are left and are alone, on each side, in having some key.
    fn by<K: Eq + Hash>(&mut self, key: impl Fn(Version<'a>) -> K) {
        let mut groups = FxHashMap::<_, [Vec<usize>; 2]>::default();
        for at in (0..self.old.len()).filter(|&at| !self.is_taken[at]) {
            groups.entry(key(self.old[at])).or_default()[0].push(at);
        }
        for at in (0..self.new.len()).filter(|&at| self.partners[at].is_none()) {
            groups.entry(key(self.new[at])).or_default()[1].push(at);
        }
        for [old, new] in groups.values() {
            if let (&[old], &[new]) = (&old[..], &new[..]) {
                (self.is_taken[old], self.partners[new]) = (true, Some(old));
            }
        }
    }
}
