//! Who runs which version of the protocol, and whether that mix is safe.
//!
//! Each version was checked when its code was generated. So a mix is safe if there is one version
//! of which every member is a safe replacement for its own role. It is not enough that each pair of
//! peers can find such a version: the roles must all agree with the same one.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::Member;
use crate::contract::{Digest, Protocol, departure};
use crate::runtime::{Cause, Failure};

/// How many versions of a protocol may meet in one session.
const MAX_VERSIONS: usize = 16;

/// Both lists only grow, and this role and its version come first.
pub(super) struct Roster<'a> {
    pub versions: Vec<Version<'a>>,
    pub members: Vec<Member>,
    hashes: HashMap<String, Digest>,
}

pub(super) struct Version<'a> {
    pub hash: Digest,
    pub protocol: Cow<'a, Protocol>,
    peers: HashMap<String, BTreeSet<String>>,
    /// How many of the members have been compared with this version.
    judged: usize,
    /// The peers that members have in this version, and that are not members yet.
    absent: HashSet<String>,
    /// The first member that does not fit this version, and why.
    misfit: Option<(Member, String)>,
}

impl<'a> Roster<'a> {
    pub fn new(role: &str, protocol: &'a Protocol) -> Self {
        let version = Version::new(Cow::Borrowed(protocol));
        let member = Member { role: role.into(), hash: version.hash };
        let hashes = HashMap::from([(role.into(), version.hash)]);
        let mut roster = Self { versions: vec![version], members: vec![member], hashes };
        roster.judge();
        roster
    }

    pub fn version(&self, hash: Digest) -> Option<&Version<'a>> {
        self.versions.iter().find(|version| version.hash == hash)
    }

    /// The version that `role` runs, if it is a member.
    pub fn version_of(&self, role: &str) -> Option<&Version<'a>> {
        self.version(*self.hashes.get(role)?)
    }

    /// The error says what the peer that sent `protocol` did wrong.
    pub fn add_version(&mut self, protocol: Protocol) -> Result<(), String> {
        let version = Version::new(Cow::Owned(protocol));
        if self.version(version.hash).is_none() {
            if self.versions.len() == MAX_VERSIONS {
                return Err(format!("it brought the session past {MAX_VERSIONS} versions"));
            }
            self.versions.push(version);
            self.judge();
        }
        Ok(())
    }

    /// The error says what the peer that announced `member` did wrong.
    pub fn add_member(&mut self, member: Member) -> Result<(), String> {
        let Member { role, hash } = &member;
        if self.version(*hash).and_then(|version| version.protocol.role(role)).is_none() {
            return Err(format!("it announced {role:.80}, but no contract for it under {hash}"));
        }
        match self.hashes.get(role) {
            Some(known) if known == hash => {}
            Some(_) => return Err(format!("it knows of a second {role}, on another version")),
            None => {
                self.hashes.insert(role.clone(), *hash);
                self.members.push(member);
                self.judge();
            }
        }
        Ok(())
    }

    /// Whether some version has all the roles that it needs, and they all fit it.
    pub fn is_safe(&self) -> bool {
        self.versions.iter().any(|version| version.misfit.is_none() && version.absent.is_empty())
    }

    /// Whether a role that is still to come could bring a version that suits everyone.
    pub fn may_grow(&self) -> bool {
        let name = &self.versions[0].protocol.name;
        self.versions.iter().all(|v| !v.absent.is_empty() && v.protocol.name == *name)
    }

    /// A role that the members' versions call for, and that has not come.
    pub fn absentee(&self) -> Option<&str> {
        let viable = self.versions.iter().filter(|version| version.misfit.is_none());
        viable.flat_map(|version| &version.absent).map(String::as_str).min()
    }

    /// If no version suits every member: the odd one out, by the version that most of them run.
    pub fn refusal(&self) -> Option<Failure> {
        if self.versions.iter().any(|version| version.misfit.is_none()) {
            return None;
        }
        let runners = |hash| self.members.iter().filter(move |member| member.hash == hash);
        let usual = self.versions.iter().max_by_key(|v| (runners(v.hash).count(), v.hash))?;
        let (odd, why) = usual.misfit.as_ref()?;
        let other = runners(usual.hash).map(|member| &member.role).min()?;
        let (ours, theirs) = (&usual.protocol.name, &self.version(odd.hash)?.protocol.name);
        let detail = if ours == theirs {
            format!("its version of {ours} does not fit the one that {other} runs: {why}")
        } else {
            format!("it follows {theirs}, and {other} follows {ours}: {why}")
        };
        Some(Failure::new(&odd.role, Cause::Refused, detail))
    }

    /// Compares each member with each version, once.
    fn judge(&mut self) {
        for at in 0..self.versions.len() {
            for member in &self.members[self.versions[at].judged..] {
                if self.versions[at].misfit.is_none() {
                    let why = self.misfit(member, &self.versions[at]);
                    self.versions[at].misfit = why.map(|why| (member.clone(), why));
                }
                let Version { peers, absent, judged, .. } = &mut self.versions[at];
                let peers = peers.get(&member.role).into_iter().flatten();
                absent.extend(peers.filter(|&peer| !self.hashes.contains_key(peer)).cloned());
                absent.remove(&member.role);
                *judged += 1;
            }
        }
    }

    fn misfit(&self, member: &Member, version: &Version<'_>) -> Option<String> {
        if member.hash == version.hash {
            return None;
        }
        let actual = self.version(member.hash).and_then(|own| own.protocol.role(&member.role));
        match actual.zip(version.protocol.role(&member.role)) {
            Some((actual, expected)) => departure(actual, expected).map(|why| why.to_string()),
            None => Some(format!("that has no role {}", member.role)),
        }
    }
}

impl<'a> Version<'a> {
    fn new(protocol: Cow<'a, Protocol>) -> Self {
        let mut pairs = HashSet::new();
        for contract in &protocol.roles {
            for step in contract.states.iter().flatten() {
                pairs.extend([(&contract.role, &step.peer), (&step.peer, &contract.role)]);
            }
        }
        let mut peers = HashMap::<_, BTreeSet<_>>::new();
        for (role, peer) in pairs {
            peers.entry(role.clone()).or_default().insert(peer.clone());
        }
        let hash = protocol.hash();
        Self { hash, protocol, peers, judged: 0, absent: HashSet::new(), misfit: None }
    }

    pub fn peers(&self, role: &str) -> impl Iterator<Item = &str> {
        self.peers.get(role).into_iter().flatten().map(String::as_str)
    }

    pub fn connects(&self, role: &str, peer: &str) -> bool {
        self.peers.get(role).is_some_and(|peers| peers.contains(peer))
    }
}
