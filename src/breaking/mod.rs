//! Which deployed roles a change to a protocol breaks.
//!
//! A role may be left running if its old type is a safe replacement for its new one, by the
//! [`departure`] that the transports also use when peers differ, and if no mix of such roles with
//! upgraded ones starves anybody.
//!
//! ```
//! use mpst::Analysis;
//! use mpst::breaking::{Status, compare};
//!
//! let old = Analysis::of_text("v1.proto", "Client → Server: { Get, Put }");
//! let new = Analysis::of_text("v2.proto", "Client → Server: { Get, Put, Delete }");
//! let [old, new] = [&old, &new].map(|analysis| &analysis.verified().unwrap()[0]);
//! let changes = compare(old, new, Default::default());
//! assert_eq!([changes[0].status, changes[1].status], [Status::Safe, Status::Redeploy]);
//! ```

mod mixes;
mod pairing;

pub use pairing::{Version, pair};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use smol_str::SmolStr;

use crate::check::system::{conversation, culprit, place};
use crate::codegen::contract;
use crate::contract::{Contract, Departure, Reason, departure};
use crate::diagnostic::{Event, EventKind, count};
use crate::limits::{Budget, Limits};
use crate::model::{Protocol, Role};
use crate::source::Span;

/// What a change means for one role.
#[derive(Clone, Debug)]
pub struct Change {
    /// The role.
    pub role: SmolStr,
    /// What to do with it.
    pub status: Status,
    /// Why it must be redeployed.
    pub cause: Option<Cause>,
}

/// What to do with a deployed role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Nothing: it does just what it did.
    Unchanged,
    /// Nothing: it differs, but it is safe to leave running.
    Safe,
    /// Redeploy it.
    Redeploy,
    /// Deploy it: only the new version has it.
    Added,
    /// Retire it: only the old version has it.
    Removed,
}

/// Why a role cannot be left running.
#[derive(Clone, Debug)]
pub struct Cause {
    /// One sentence about the role.
    pub reason: String,
    /// A shortest conversation that shows it.
    pub run: Vec<Event>,
    /// The step of the new version that it is about.
    pub span: Span,
}

impl Status {
    /// Whether the role, as it is deployed, cannot join upgraded peers.
    pub fn is_breaking(self) -> bool {
        matches!(self, Self::Redeploy | Self::Removed)
    }
}

/// The roles of `new` in order, then those that only `old` has. Any of them that are unchanged or
/// safe can be left running together.
pub fn compare(old: &Protocol, new: &Protocol, limits: Limits) -> Vec<Change> {
    let (before, after) = (contract(old), contract(new));
    let mut deployed =
        FxHashMap::from_iter(before.roles.iter().map(|role| (role.role.as_str(), role)));
    let (mut changes, mut reticent) = (Vec::new(), Vec::new());
    let strangers = strangers(old, new);
    for ((id, role), upgraded) in new.each_role().zip(&after.roles) {
        let mut change = Change { role: role.name.clone(), status: Status::Added, cause: None };
        if let Some(running) = deployed.remove(role.name.as_str()) {
            let departure = (running != upgraded).then(|| departure(running, upgraded)).flatten();
            let reason = strangers.get(&role.name).cloned().or_else(|| cramped(old, new));
            change.cause = (departure.map(|departure| departs(role, upgraded, &departure)))
                .or(reason.map(|reason| Cause { reason, run: Vec::new(), span: role.span }));
            change.status = match change.cause {
                Some(_) => Status::Redeploy,
                None if running == upgraded || running.hash() == upgraded.hash() => {
                    Status::Unchanged
                }
                None => {
                    reticent.extend(mixes::Reticent::new(id, &role.machine, running, upgraded));
                    Status::Safe
                }
            };
        }
        changes.push(change);
    }
    for (id, cause) in mixes::starvers(new, reticent, &mut Budget::new(limits)) {
        (changes[id.index()].status, changes[id.index()].cause) = (Status::Redeploy, Some(cause));
    }
    let removed = old.roles.iter().filter(|role| deployed.contains_key(role.name.as_str()));
    changes.extend(removed.map(|role| Change {
        role: role.name.clone(),
        status: Status::Removed,
        cause: None,
    }));
    changes
}

/// `departure` is that of the old role from `upgraded`, the contract of `role`.
fn departs(role: &Role, upgraded: &Contract, departure: &Departure) -> Cause {
    let (Departure { run, reason, .. }, step, name) = (departure, culprit(departure), &role.name);
    let note = match reason {
        Reason::ExtraSend(_) => format!("the old {name} may send this"),
        Reason::MissingSend(_) => format!("the old {name} never sends this"),
        Reason::ExtraReceive(_) => format!("the old {name} waits for this"),
        Reason::MissingReceive(_) => format!("the old {name} does not expect this"),
        Reason::Payload { .. } => "its payload has changed".into(),
    };
    let mut events = conversation(name, run.iter().chain([step]));
    (events[run.len()].kind, events[run.len()].note) = (EventKind::Send, Some(note));
    Cause { reason: format!("it {reason}"), run: events, span: place(role, upgraded, run, step) }
}

/// Why each role whose peers have changed cannot join: it connects to them all before it starts,
/// whether or not it comes to need them.
fn strangers<'a>(old: &'a Protocol, new: &'a Protocol) -> FxHashMap<&'a SmolStr, String> {
    let [before, after] = [old, new].map(|protocol| {
        let links = protocol.each_role().flat_map(|(id, role)| {
            let peers = role.machine.all_transitions().iter().map(|step| step.action.peer);
            peers.flat_map(move |peer| [(id, peer), (peer, id)])
        });
        let links = FxHashSet::from_iter(links).into_iter();
        FxHashSet::from_iter(
            links.map(|(role, peer)| (&protocol.role(role).name, &protocol.role(peer).name)),
        )
    });
    let mut changed = Vec::from_iter(before.symmetric_difference(&after));
    changed.sort_unstable();
    let why = |link @ &(role, peer)| match before.contains(link) {
        true => (role, format!("it waits for {peer} to connect, but they no longer talk")),
        false => (role, format!("it does not connect to {peer}, which now waits for it")),
    };
    changed.into_iter().map(why).collect()
}

fn cramped(old: &Protocol, new: &Protocol) -> Option<String> {
    (old.queue_bound < new.queue_bound).then(|| {
        let room = count(old.queue_bound, "message");
        format!("its queues are sure to hold only {room}, and now need {}", new.queue_bound)
    })
}
