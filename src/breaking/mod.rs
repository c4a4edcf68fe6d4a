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

use std::collections::BTreeSet;

pub use pairing::{Version, pair};
use rustc_hash::FxHashMap;
use serde::Serialize;
use smol_str::SmolStr;

use crate::check::system::{conversation, culprit, place};
use crate::codegen::contract;
use crate::contract::{Contract, Departure, Reason, departure};
use crate::diagnostic::{Event, EventKind, count};
use crate::limits::{Budget, Limits};
use crate::model::{Protocol, Role, RoleId};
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
    for ((id, role), upgraded) in new.each_role().zip(&after.roles) {
        let (status, cause) = match deployed.remove(role.name.as_str()) {
            None => (Status::Added, None),
            Some(running) if running == upgraded => (Status::Unchanged, None),
            Some(running) => match objection(role, running, upgraded) {
                Some(cause) => (Status::Redeploy, Some(cause)),
                None if departure(upgraded, running).is_none() => (Status::Unchanged, None),
                None => {
                    reticent.extend(mixes::Reticent::new(id, &role.machine, running, upgraded));
                    (Status::Safe, None)
                }
            },
        };
        changes.push(Change { role: role.name.clone(), status, cause });
    }
    let mut redeploy = |id: RoleId, cause| {
        let change = &mut changes[id.index()];
        if matches!(change.status, Status::Unchanged | Status::Safe) {
            (change.status, change.cause) = (Status::Redeploy, Some(cause));
        }
    };
    if new.queue_bound > old.queue_bound {
        let (room, needed) = (count(old.queue_bound, "message"), new.queue_bound);
        let reason = format!("its queues are sure to hold only {room}, and now need {needed}");
        for (id, role) in new.each_role() {
            redeploy(id, Cause { reason: reason.clone(), run: Vec::new(), span: role.span });
        }
    } else {
        for (id, cause) in mixes::starvers(new, reticent, &mut Budget::new(limits)) {
            redeploy(id, cause);
        }
    }
    let removed = old.roles.iter().filter(|role| deployed.contains_key(role.name.as_str()));
    changes.extend(removed.map(|role| Change {
        role: role.name.clone(),
        status: Status::Removed,
        cause: None,
    }));
    changes
}

/// Why upgraded peers would refuse the `running` version of `role`.
fn objection(role: &Role, running: &Contract, upgraded: &Contract) -> Option<Cause> {
    let Some(departure) = departure(running, upgraded) else {
        return other_peers(role, running, upgraded);
    };
    let (Departure { run, reason, .. }, step) = (&departure, culprit(&departure));
    let span = place(role, upgraded, run, step);
    let (mut run, mut last) = (conversation(&role.name, run), conversation(&role.name, [step]));
    let name = &role.name;
    let note = match reason {
        Reason::ExtraSend(_) => format!("the old {name} may send this"),
        Reason::MissingSend(_) => format!("the old {name} never sends this"),
        Reason::ExtraReceive(_) => format!("the old {name} waits for this"),
        Reason::MissingReceive(_) => format!("the old {name} does not expect this"),
        Reason::Payload { .. } => "its payload has changed".into(),
    };
    run.extend(last.pop().map(|last| Event { kind: EventKind::Send, note: Some(note), ..last }));
    Some(Cause { reason: format!("it {reason}"), run, span })
}

/// A role connects to all its peers before it starts, whether or not it comes to need them.
fn other_peers(role: &Role, running: &Contract, upgraded: &Contract) -> Option<Cause> {
    let [before, after] = [running, upgraded].map(|contract| {
        BTreeSet::from_iter(contract.states.iter().flatten().map(|step| &step.peer))
    });
    let peer = before.symmetric_difference(&after).next()?;
    let reason = match before.contains(peer) {
        true => format!("it waits for {peer} to join, but they no longer talk"),
        false => format!("it does not connect to {peer}, which now waits for it to join"),
    };
    Some(Cause { reason, run: Vec::new(), span: role.span })
}
