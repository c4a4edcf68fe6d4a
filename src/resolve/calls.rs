//! The rules for `do` that need every protocol to be known.

use super::{Global, GlobalId};
use crate::automaton::components;
use crate::diagnostic::{Diagnostic, count, list};
use crate::global::flow::{Call, Flow};

/// Checks every call, and orders the globals so that callees come first.
pub fn check(globals: &mut [Global], diagnostics: &mut Vec<Diagnostic>) -> Vec<GlobalId> {
    let mut order = Vec::new();
    let mut cycle = vec![0; globals.len()];
    let callees = |id: u32| globals[id as usize].callees().map(|callee| callee.index() as u32);
    components(globals.len(), callees, |members| {
        members.iter().for_each(|&id| cycle[id as usize] = order.len());
        order.extend(members.iter().map(|&id| GlobalId::new(id as usize)));
    });
    let mut errors = Vec::new();
    for (id, caller) in globals.iter().enumerate() {
        for call in caller.flow.calls() {
            let callee = &globals[call.callee.index()];
            if callee.sound && call.roles.len() != callee.roles.len() {
                errors.push((id, wrong_roles(call, callee)));
            } else if cycle[id] == cycle[call.callee.index()] && call.next != Flow::END {
                errors.push((id, not_last(call, caller)));
            }
        }
    }
    for (id, error) in errors {
        globals[id].sound = false;
        diagnostics.push(error);
    }
    order
}

fn wrong_roles(call: &Call, callee: &Global) -> Diagnostic {
    let message = format!(
        "{} has {}, but this call gives {}",
        callee.name,
        count(callee.roles.len(), "role"),
        call.roles.len()
    );
    Diagnostic::error("bad-call", call.span, message)
        .label(call.span, "called here")
        .label(callee.name_span, "declared here")
        .help(format!("say who plays {}", list(callee.roles.iter().map(|role| &role.name), "and")))
}

fn not_last(call: &Call, caller: &Global) -> Diagnostic {
    let message = format!("this call leads back into {}, so nothing may follow it", caller.name);
    Diagnostic::error("non-tail-call", call.span, message)
        .label(call.span, "more steps come after this")
        .help("roles cannot count how many calls are still open; make the call the last step, or use a loop")
}
