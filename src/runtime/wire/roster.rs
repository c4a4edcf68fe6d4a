//! Who runs which version of the protocol, and whether that mix is safe.
//!
//! Each version was checked when its code was generated. So a mix is safe if there is one version
//! of which every member is a safe replacement for its own role. It is not enough that each pair of
//! peers can find such a version: the roles must all agree with the same one.
//!
//! These are the rules by which `mpst breaking` calls a role safe to leave running.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::Member;
use super::starvation::starvation;
use crate::contract::{Contract, Digest, Protocol, Reason, departure};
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
    /// A member that does not fit this version, and why. It is the first by name, so that roles
    /// which hear of them in different orders blame the same one.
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
        if self.contract(&member).is_none() {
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
        self.versions.iter().any(Version::suits_all)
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
                if self.versions[at].misfit.as_ref().is_none_or(|(odd, _)| member.role < odd.role)
                    && let Some(why) = self.misfit(member, &self.versions[at])
                {
                    self.versions[at].misfit = Some((member.clone(), why));
                }
                let Version { peers, absent, judged, .. } = &mut self.versions[at];
                let peers = peers.get(&member.role).into_iter().flatten();
                absent.extend(peers.filter(|&peer| !self.hashes.contains_key(peer)).cloned());
                absent.remove(&member.role);
                *judged += 1;
            }
            if self.versions[at].suits_all() {
                self.versions[at].misfit = self.starver(&self.versions[at]);
            }
        }
    }

    fn misfit(&self, member: &Member, version: &Version<'_>) -> Option<String> {
        let (role, own) = (&member.role, self.version(member.hash)?);
        if own.hash == version.hash {
            return None;
        }
        let Some(expected) = version.protocol.role(role) else {
            return Some(format!("that has no role {role}"));
        };
        let (room, needed) = (own.protocol.queue_bound, version.protocol.queue_bound);
        if let Some(departure) = departure(self.contract(member)?, expected) {
            Some(departure.to_string())
        } else if let Some(peer) = own.peers(role).find(|peer| !version.connects(role, peer)) {
            Some(format!("it waits for {peer} to connect, which does not talk to it there"))
        } else if let Some(peer) = version.peers(role).find(|peer| !own.connects(role, peer)) {
            Some(format!("it does not connect to {peer}, which waits for it there"))
        } else {
            (room < needed).then(|| format!("its queues hold {room}, and must hold {needed}"))
        }
    }

    /// A member that lacks a send of `version`, if the members can starve one another.
    fn starver(&self, version: &Version<'_>) -> Option<(Member, String)> {
        let others = self.members.iter().filter(|member| member.hash != version.hash);
        let lacking = others.filter_map(|member| {
            let expected = version.protocol.role(&member.role)?;
            Some((member, departure(expected, self.contract(member)?)?.reason))
        });
        let (member, reason) = lacking.min_by_key(|(member, reason)| {
            (!matches!(reason, Reason::ExtraSend(_)), &member.role)
        })?;
        let mut roles: Vec<_> = self.members.iter().filter_map(|m| self.contract(m)).collect();
        roles.sort_by_key(|contract| &contract.role);
        let outcome = starvation(&roles, version.protocol.queue_bound)?;
        let lack = match reason {
            Reason::ExtraSend(step) => format!("the send {step}"),
            _ => "a step".into(),
        };
        Some((member.clone(), format!("it lacks {lack}, so {outcome}")))
    }

    fn contract(&self, member: &Member) -> Option<&Contract> {
        self.version(member.hash)?.protocol.role(&member.role)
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

    fn suits_all(&self) -> bool {
        self.misfit.is_none() && self.absent.is_empty()
    }

    pub fn peers(&self, role: &str) -> impl Iterator<Item = &str> {
        self.peers.get(role).into_iter().flatten().map(String::as_str)
    }

    pub fn connects(&self, role: &str, peer: &str) -> bool {
        self.peers.get(role).is_some_and(|peers| peers.contains(peer))
    }
}
