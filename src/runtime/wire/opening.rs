//! The opening exchange of one role.

use std::collections::BTreeMap;

use super::roster::Roster;
use super::{Hello, Line, Member, VERSION};
use crate::contract::{Digest, Protocol};
use crate::runtime::{Cause, Failure};

/// One role's side of the exchange that comes before a session's first message.
///
/// A role is connected only to its peers, but whether a mix of versions is safe depends on every
/// role. So each passes on what it learns, and goes on once it knows all the roles to be there and
/// to fit one version. Where all the roles are peers and run one version, the hellos are all of it.
///
/// Send each peer its [`hello`](Self::hello). Then give every line to [`receive`](Self::receive),
/// and send what [`outgoing`](Self::outgoing) gives, until there is a [`verdict`](Self::verdict).
///
/// ```
/// use mpst::runtime::conformance::ROLES;
/// use mpst::runtime::wire::{Line, Opening};
///
/// let [mut a, b, c] = ROLES.map(|role| Opening::new("s1", role.name(), role.protocol()));
/// a.receive("B", Line::Hello(b.hello("A").into()))?;
/// assert!(!a.verdict()?);
/// a.receive("C", Line::Hello(c.hello("A").into()))?;
/// assert!(a.verdict()?);
/// # Ok::<(), mpst::runtime::Failure>(())
/// ```
pub struct Opening<'a> {
    session: String,
    roster: Roster<'a>,
    /// The peers that have said hello.
    greeted: BTreeMap<String, Greeted>,
}

struct Greeted {
    hash: Digest,
    /// How many of the roster's versions and members it has been told of, or needs no telling.
    told: (usize, usize),
    ended: bool,
}

impl<'a> Opening<'a> {
    /// Starts the exchange for `role` of `protocol`.
    pub fn new(session: &str, role: &str, protocol: &'a Protocol) -> Self {
        let roster = Roster::new(role, protocol);
        Self { session: session.into(), roster, greeted: BTreeMap::new() }
    }

    /// The first line for a peer.
    pub fn hello(&self, to: &str) -> Hello {
        let Member { role: from, hash } = self.roster.members[0].clone();
        let protocol = self.roster.versions[0].protocol.name.clone();
        Hello { wire: VERSION, session: self.session.clone(), protocol, hash, from, to: to.into() }
    }

    /// Takes a peer's next line. A frame or an `End` is handed back: its sender has begun already.
    pub fn receive(&mut self, peer: &str, line: Line) -> Result<Option<Line>, Failure> {
        let broke = |detail: String| Failure::new(peer, Cause::Violation, detail);
        match (line, self.greeted.get_mut(peer)) {
            (Line::Failed(failure), _) => return Err(*failure),
            (Line::Hello(hello), None) => {
                self.hello(peer).check(&hello)?;
                let greeted = Greeted { hash: hello.hash, told: (0, 1), ended: false };
                self.greeted.insert(hello.from, greeted);
            }
            (Line::Hello(_), Some(_)) => return Err(broke("it said hello twice".into())),
            (_, None) => return Err(broke("it did not begin with a hello".into())),
            (Line::Contracts(protocol), _) => self.roster.add_version(*protocol).map_err(broke)?,
            (Line::Joined(member), _) => self.roster.add_member(*member).map_err(broke)?,
            (line, Some(greeted)) => {
                greeted.ended |= matches!(line, Line::End);
                return self.may_speak(peer).map(|()| Some(line));
            }
        }
        // A peer becomes a member once its version is known.
        for (role, &Greeted { hash, .. }) in &self.greeted {
            let is_news = self.roster.version_of(role).is_none_or(|known| known.hash != hash);
            if is_news && self.roster.version(hash).is_some() {
                let added = self.roster.add_member(Member { role: role.clone(), hash });
                added.map_err(|detail| Failure::new(role, Cause::Violation, detail))?;
            }
        }
        Ok(None)
    }

    /// Refuses a peer that has begun the session without making its version known.
    pub(crate) fn may_speak(&self, peer: &str) -> Result<(), Failure> {
        let ours = self.roster.versions[0].hash;
        let why = format_args!("its hash is not {ours}, and it sent no contracts");
        let known = self.roster.version_of(peer).map(drop);
        known.ok_or_else(|| Failure::new(peer, Cause::Refused, why))
    }

    /// Each peer that is owed lines, and those lines.
    pub fn outgoing(&mut self) -> Vec<(String, Vec<Line>)> {
        let Roster { versions, members, .. } = &self.roster;
        let mut owed = Vec::new();
        for (peer, Greeted { hash, told, .. }) in &mut self.greeted {
            let mut lines = Vec::new();
            for version in versions[told.0..].iter().filter(|version| version.hash != *hash) {
                lines.push(Line::Contracts(version.protocol.clone().into_owned().into()));
            }
            let theirs = self.roster.version(*hash);
            for member in &members[told.1..] {
                let meets = |role| theirs.is_some_and(|version| version.connects(peer, role));
                if member.role != *peer && !(member.hash == *hash && meets(&member.role)) {
                    lines.push(Line::Joined(member.clone().into()));
                }
            }
            *told = (versions.len(), members.len());
            owed.extend((!lines.is_empty()).then(|| (peer.clone(), lines)));
        }
        owed
    }

    /// Whether the session can begin yet. The error says why it never will.
    pub fn verdict(&self) -> Result<bool, Failure> {
        if self.greeted.keys().any(|peer| self.roster.version_of(peer).is_none()) {
            return Ok(false);
        }
        if self.roster.is_safe() {
            return Ok(self.silent().next().is_none());
        }
        let no_more_news = self.silent().next().is_none() && self.greeted.values().all(|g| g.ended);
        match self.roster.refusal() {
            Some(refusal) if no_more_news || !self.roster.may_grow() => Err(refusal),
            _ => Ok(false),
        }
    }

    /// Why there is no verdict yet, for when time runs out: a refusal that a latecomer might have
    /// averted, or else a role that has not joined.
    pub fn obstacle(&self) -> Result<&str, Failure> {
        if let Some(refusal) = self.roster.refusal() {
            return Err(refusal);
        }
        let unheard = |peer: &&str| self.roster.version_of(peer).is_none();
        let mut peers = self.silent().chain(self.greeted.keys().map(String::as_str));
        let late = peers.find(unheard).or(self.roster.absentee()).or(self.silent().next());
        Ok(late.unwrap_or(&self.roster.members[0].role))
    }

    /// The peers that have not said hello.
    fn silent(&self) -> impl Iterator<Item = &str> {
        let peers = self.roster.versions[0].peers(&self.roster.members[0].role);
        peers.filter(|&peer| !self.greeted.contains_key(peer))
    }
}
