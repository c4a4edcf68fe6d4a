//! Automata as local types that parse back, in text that is linear in their size.

use std::fmt::{self, Display, Write};

use super::written::{ENDS, dual};
use crate::model::{
    Action, Direction, Holding, Machine, Protocol, Role, RoleId, StateId, Transition,
};

/// Choices nest this deep before the rest becomes a definition.
const DEEPEST: usize = 8;
/// A run of actions goes on to a new line past this column.
const WIDTH: usize = 88;

/// The declared types that `protocols` use, then a `system` for each, with the roles that are
/// `shown`.
pub fn systems(protocols: &[&Protocol], shown: impl Fn(&str) -> bool) -> String {
    let mut out = declarations(protocols);
    for protocol in protocols {
        out += if out.is_empty() { "system " } else { "\nsystem " };
        out += &protocol.name;
        out += " {\n";
        for (id, _) in protocol.each_role().filter(|(_, role)| shown(&role.name)) {
            out = role_entries(protocol, id, out, 1);
        }
        out += "}\n";
    }
    out
}

/// The declared types that `protocols` use, then the dual of each two-party local type in them:
/// of a definition under its own name, and of a role as `Protocol_Role`. Other protocols are left out.
pub fn duals(protocols: &[&Protocol]) -> String {
    let binary =
        Vec::from_iter(protocols.iter().copied().filter(|protocol| protocol.roles.len() == 2));
    let mut types = Vec::new();
    for &protocol in &binary {
        match protocol.roles.iter().map(|role| &role.name).eq(&ENDS) && protocol.graph.is_none() {
            true => types.push((protocol.name.to_string(), protocol, RoleId::new(0))),
            false => types.extend(
                protocol
                    .each_role()
                    .map(|(id, role)| (format!("{}_{}", protocol.name, role.name), protocol, id)),
            ),
        }
    }
    // Helpers are in the same scope here, so no name may look like one.
    let underscores = |name: &str| {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        stem.len() - stem.trim_end_matches('_').len()
    };
    let joint = "_".repeat(1 + types.iter().map(|(name, ..)| underscores(name)).max().unwrap_or(0));
    let mut out = declarations(&binary);
    for (name, protocol, role) in types {
        out += if out.is_empty() { "" } else { "\n" };
        let machine = dual(&protocol.role(role).machine, role);
        out = Printer::new(protocol, &machine, &format!("{name}{joint}"), out, 0).entries(name);
    }
    out
}

/// One role's entry in a `system`, and the definitions that it needs.
pub fn local_type(protocol: &Protocol, role: RoleId) -> String {
    role_entries(protocol, role, String::new(), 0)
}

/// `B!Offer(goal: String)`
pub fn spell_action(protocol: &Protocol, action: Action) -> impl Display {
    let (peer, message) =
        (&protocol.role(action.peer).name, protocol.vocabulary.spell_message(action.message));
    fmt::from_fn(move |f| write!(f, "{peer}{}{message}", action.direction.sign()))
}

fn declarations(protocols: &[&Protocol]) -> String {
    let mut types: Vec<_> = protocols.iter().flat_map(|protocol| protocol.types()).collect();
    types.sort();
    types.dedup();
    types.iter().map(|&id| protocols[0].vocabulary.spell_type_def(id) + "\n").collect()
}

fn role_entries(protocol: &Protocol, role: RoleId, out: String, margin: usize) -> String {
    let role = protocol.role(role);
    let printer = Printer::new(protocol, &role.machine, &format!("{}_", role.name), out, margin);
    Printer { role: Some(role), ..printer }.entries(format_args!("role {}", role.name))
}

struct Printer<'a> {
    protocol: &'a Protocol,
    /// Whose type it is. Without a role it is a two-party type, which names no peer.
    role: Option<&'a Role>,
    /// The names of its definitions, without their numbers.
    stem: String,
    machine: &'a Machine,
    /// The number of each state that has a name.
    names: Vec<Option<u32>>,
    /// Whether named states are loops, written in place, or else definitions.
    as_loops: bool,
    opened: Vec<bool>,
    margin: usize,
    line_start: usize,
    out: String,
}

impl<'a> Printer<'a> {
    fn new(
        protocol: &'a Protocol,
        machine: &'a Machine,
        stem: &str,
        out: String,
        margin: usize,
    ) -> Self {
        let (names, as_loops) = name_states(machine);
        let opened = vec![false; names.len()];
        Self {
            protocol,
            role: None,
            // A name that starts with `μ` would be read as opening a loop.
            stem: if stem.starts_with(['μ', 'µ', '𝜇']) {
                format!("_{stem}")
            } else {
                stem.into()
            },
            machine,
            names,
            as_loops,
            opened,
            margin,
            line_start: out.len(),
            out,
        }
    }

    fn entries(mut self, head: impl Display) -> String {
        self.indent(self.margin);
        self.write(format_args!("{head} = "));
        self.state(Machine::INITIAL, self.margin, false, &Holding::default());
        for state in self.machine.states() {
            if !self.as_loops && self.names[state.index()].is_some() {
                self.new_line(self.margin);
                self.name(state);
                self.out += " = ";
                self.state(state, self.margin, true, &Holding::default());
            }
        }
        self.out + "\n"
    }

    /// Writes the type from `state` on. A state that is being `defined` is spelt out, and what the
    /// role holds is noted where it differs from what it `held`.
    fn state(&mut self, mut state: StateId, level: usize, mut defined: bool, held: &Holding) {
        // A choice is indented from the line that it opens on.
        let (mut held, mut line_level) = (held, level);
        loop {
            if self.names[state.index()].is_some() && !std::mem::take(&mut defined) {
                if !self.as_loops || std::mem::replace(&mut self.opened[state.index()], true) {
                    return self.name(state);
                }
                self.out += "μ";
                self.name(state);
                self.out += ".";
            }
            let holding = self.role.and_then(|role| role.holding(state)).unwrap_or(held);
            if holding != held && !self.machine.transitions(state).is_empty() {
                self.holding(holding, level + 1);
                (held, line_level) = (holding, level + 1);
            }
            match self.machine.transitions(state) {
                [] => return self.out += "End",
                [only] => {
                    if self.out.len() - self.line_start > WIDTH {
                        line_level = level + 1;
                        self.new_line(line_level);
                    }
                    let Action { direction, peer, message } = only.action;
                    let peer = self.role.map_or("", |_| &self.protocol.role(peer).name);
                    let message = self.protocol.vocabulary.spell_message(message);
                    self.write(format_args!("{peer}{}{message}.", direction.sign()));
                    state = only.target;
                }
                options => return self.menu(options, line_level, held),
            }
        }
    }

    fn menu(&mut self, options: &[Transition], level: usize, held: &Holding) {
        let Action { direction, peer, .. } = options[0].action;
        let one_peer = options.iter().all(|option| option.action.peer == peer);
        if one_peer && self.role.is_some() {
            self.write(format_args!("{} ", self.protocol.role(peer).name));
        }
        self.out += if direction == Direction::Send { "⊕{" } else { "&{" };
        for (index, option) in options.iter().enumerate() {
            self.out += if index == 0 { "" } else { "," };
            self.new_line(level + 1);
            match one_peer {
                true => self.write(format_args!(
                    "{}: ",
                    self.protocol.vocabulary.spell_message(option.action.message)
                )),
                false => {
                    self.write(format_args!("{}: ", spell_action(self.protocol, option.action)))
                }
            }
            self.state(option.target, level + 1, false, held);
        }
        self.new_line(level);
        self.out += "}";
    }

    fn holding(&mut self, holding: &Holding, level: usize) {
        self.new_line(level);
        self.write(format_args!("// {}", holding.spell(&self.protocol.vocabulary)));
        self.new_line(level);
    }

    fn name(&mut self, state: StateId) {
        match self.names[state.index()].unwrap_or_default() {
            number if !self.as_loops => self.out += &format!("{}{number}", self.stem),
            1 => self.out += "X",
            number => self.write(format_args!("X{number}")),
        }
    }

    fn new_line(&mut self, level: usize) {
        self.out.truncate(self.out.trim_end_matches(' ').len());
        self.out += "\n";
        self.line_start = self.out.len();
        self.indent(level);
    }

    fn indent(&mut self, level: usize) {
        self.out.extend(std::iter::repeat_n("  ", level));
    }

    fn write(&mut self, text: fmt::Arguments) {
        // Writing to a string cannot fail.
        let _ = self.out.write_fmt(text);
    }
}

/// Numbers the states that are entered more than one way or lie too deep, and says whether each
/// of them is only ever re-entered from inside itself, as a `μ` loop is.
fn name_states(machine: &Machine) -> (Vec<Option<u32>>, bool) {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        New,
        Open,
        Closed,
    }
    let count = machine.states().len();
    let (mut visits, mut named, mut as_loops) = (vec![Visit::New; count], vec![false; count], true);
    visits[Machine::INITIAL.index()] = Visit::Open;
    let mut path = vec![(Machine::INITIAL, machine.transitions(Machine::INITIAL).iter(), 0)];
    while let Some((state, rest, depth)) = path.last_mut() {
        let Some(&Transition { target, .. }) = rest.next() else {
            visits[state.index()] = Visit::Closed;
            path.pop();
            continue;
        };
        let (options, depth) = (
            machine.transitions(target),
            *depth + usize::from(machine.transitions(*state).len() > 1),
        );
        let visit = visits[target.index()];
        let too_deep = visit == Visit::New && depth >= DEEPEST && options.len() > 1;
        if !options.is_empty() {
            named[target.index()] |= visit != Visit::New || too_deep;
            as_loops &= visit != Visit::Closed && !too_deep;
        }
        if visit == Visit::New {
            visits[target.index()] = Visit::Open;
            path.push((target, options.iter(), if too_deep { 0 } else { depth }));
        }
    }
    let mut numbers = 1..;
    (named.iter().map(|&named| named.then(|| numbers.next()).flatten()).collect(), as_loops)
}
