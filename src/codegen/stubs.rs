//! A `main.rs` that plays every role, for the user to fill in.

use std::cell::RefCell;

use askama::Template;

use super::names::Scope;
use super::role::{RoleModule, State, Step};
use super::{Modules, ProtocolModule};
use crate::model::{Field, Machine, StateId, Type};

/// Choices nest this deep before the rest becomes an arm of the role's loop.
const DEEPEST: usize = 4;
/// This many steps in a row become a function, since rustc is slow on one that awaits very often.
const PART: usize = 25;

#[derive(Template)]
#[template(path = "rust/stubs.txt", escape = "none")]
pub struct Stubs<'a> {
    /// Where the modules are, beside `main.rs`.
    folder: &'a str,
    sessions: Vec<(&'a ProtocolModule<'a>, Vec<Stub<'a>>)>,
}

/// The code of one role.
struct Stub<'a> {
    module: RoleModule<'a>,
    field: &'a str,
    /// The path of its module.
    path: String,
    function: String,
    /// Whether each state is reached through the role's loop. Others are written in place.
    is_arm: Vec<bool>,
    /// The functions that the code so far calls: each one's first state, last state and steps.
    parts: RefCell<Vec<(StateId, StateId, Vec<String>)>>,
}

impl<'a> Stubs<'a> {
    pub fn new(modules: &'a Modules<'a>, folder: &'a str) -> Self {
        let mut functions = Scope::default();
        let session = |protocol: &'a ProtocolModule| {
            let prefix =
                if modules.protocols.len() > 1 { format!("{}_", protocol.name) } else { "".into() };
            let stub = |(id, field): &'a (_, String)| {
                let module = RoleModule::new(protocol, *id);
                Stub {
                    is_arm: arms(&module.role.machine),
                    path: format!("{}::{field}", protocol.name),
                    function: functions
                        .claim(super::names::snake(&format!("play_{prefix}{field}"))),
                    parts: RefCell::default(),
                    module,
                    field,
                }
            };
            (protocol, protocol.roles.iter().map(stub).collect())
        };
        Self { folder, sessions: modules.protocols.iter().map(session).collect() }
    }

    fn has_choice(&self) -> bool {
        self.sessions.iter().flat_map(|(_, stubs)| stubs).any(|Stub { module, .. }| {
            let mut states = module.role.machine.states().filter_map(|id| module.state(id));
            states.any(|state| state.sends && state.steps.len() > 1)
        })
    }
}

impl Stub<'_> {
    /// The name and the code of each arm of the loop.
    fn arms(&self) -> Vec<(&str, String)> {
        let states = self.module.role.machine.states().filter(|id| self.is_arm[id.index()]);
        states.map(|id| (&*self.module.names[id.index()], self.code(id, 4))).collect()
    }

    fn code(&self, state: StateId, level: usize) -> String {
        let mut out = String::new();
        self.write(state, level, true, &mut out);
        out
    }

    /// Writes the steps from `id` on, up to `End` or the next arm.
    fn write(&self, mut id: StateId, level: usize, mut is_entry: bool, out: &mut String) {
        let line = |out: &mut String, more: usize, text: &str| {
            out.extend([&"    ".repeat(level + more), text, "\n"]);
        };
        loop {
            let Some(state) = self.module.state(id) else {
                let is_in_loop = self.is_arm[Machine::INITIAL.index()];
                return line(
                    out,
                    0,
                    if is_in_loop { "return Ok(((), s));" } else { "Ok(((), s))" },
                );
            };
            if !std::mem::take(&mut is_entry) && self.is_arm[id.index()] {
                return line(out, 0, &format!("At::{}(s)", self.module.names[id.index()]));
            }
            if let Some((last, steps)) = self.part(id) {
                let mut parts = self.parts.borrow_mut();
                parts.push((id, last, steps));
                line(out, 0, &format!("let s = {}_part_{}(s).await?;", self.function, parts.len()));
                id = last;
                continue;
            }
            if let [only] = &*state.steps {
                line(out, 0, &take(&state, only));
                id = only.target;
                continue;
            }
            let (choice, count) = (state.choice(), state.steps.len());
            let subject =
                choice.as_ref().map_or(format!("choose({count})"), |_| "s.recv().await?".into());
            line(out, 0, &format!("match {subject} {{"));
            for (at, step) in state.steps.iter().enumerate() {
                if let Some(choice) = &choice {
                    let value = if step.message.fields.is_empty() { "" } else { "_value, " };
                    line(
                        out,
                        1,
                        &format!("{}::{choice}::{}({value}s) => {{", self.path, step.name),
                    );
                } else {
                    let pattern = if at + 1 < count { at.to_string() } else { "_".into() };
                    line(out, 1, &format!("{pattern} => {{"));
                    line(out, 2, &take(&state, step));
                }
                self.write(step.target, level + 2, false, out);
                line(out, 1, "}");
            }
            return line(out, 0, "}");
        }
    }

    /// Where [`PART`] steps from `id` lead, and their code, if they pass no choice and no arm.
    fn part(&self, mut id: StateId) -> Option<(StateId, Vec<String>)> {
        let mut run = Vec::new();
        while run.len() < PART {
            let [only] = self.module.role.machine.transitions(id) else { return None };
            if !run.is_empty() && self.is_arm[id.index()] {
                return None;
            }
            run.push(std::mem::replace(&mut id, only.target));
        }
        let states = run.into_iter().filter_map(|id| self.module.state(id));
        Some((id, states.map(|state| take(&state, &state.steps[0])).collect()))
    }
}

/// The statement that takes `step`, unless it is one of several receives.
fn take(state: &State, step: &Step) -> String {
    let value = |field: &Field| if field.ty == Type::Unit { "()" } else { "Default::default()" };
    let values = Vec::from_iter(step.message.fields.iter().map(value));
    match (state.sends, values.len()) {
        (false, 1..) => format!("let (_value, s) = s.{}().await?;", step.name),
        _ => format!("let s = s.{}({}).await?;", step.name, values.join(", ")),
    }
}

/// The states that are entered more than one way or lie too deep, and then the first state too.
fn arms(machine: &Machine) -> Vec<bool> {
    let mut entries = vec![0; machine.states().len()];
    entries[Machine::INITIAL.index()] = 1;
    machine.all_transitions().iter().for_each(|step| entries[step.target.index()] += 1);
    let (mut depths, mut is_arm) = (vec![0; entries.len()], Vec::new());
    // States are numbered breadth-first, so one with a single entry comes after its source.
    for state in machine.states() {
        let (transitions, depth) = (machine.transitions(state), depths[state.index()]);
        is_arm.push(!transitions.is_empty() && (entries[state.index()] > 1 || depth > DEEPEST));
        let depth =
            if is_arm[state.index()] { 0 } else { depth } + usize::from(transitions.len() > 1);
        transitions.iter().for_each(|step| depths[step.target.index()] = depth);
    }
    is_arm[Machine::INITIAL.index()] = is_arm.contains(&true);
    is_arm
}
