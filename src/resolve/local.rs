//! Local types and systems to one graph of [`Node`]s.
//!
//! Afterwards no jump leads to another jump, and a definition that has an error is
//! [`Node::Broken`]. Peers are still names: a definition may serve several roles.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{GlobalId, Resolver, Table};
use crate::automaton::{Rows, components};
use crate::diagnostic::Diagnostic;
use crate::limits::descend;
use crate::local::written::{Move, Node, NodeId, Nodes};
use crate::model::Direction;
use crate::source::Span;
use crate::syntax::ast::{self, Definition, Item, ItemKind, Local, Menu, Name, Prefix, Tail};

/// A `system`, or a two-party definition that stands alone.
pub struct System {
    pub name: Name,
    /// The whole declaration.
    pub span: Span,
    pub kind: Kind,
    pub nodes: Rc<Nodes>,
}

pub enum Kind {
    /// Where the type starts. The other end is its dual.
    Binary(NodeId),
    /// Each role with the start of its type, and the protocol that they claim to implement.
    Roles(Vec<(Name, NodeId)>, Option<GlobalId>),
}

pub fn resolve<'a>(resolver: &mut Resolver<'a>, items: &[&'a Item]) -> Vec<System> {
    let mut builder = Builder {
        resolver,
        nodes: Nodes::default(),
        definitions: Vec::new(),
        scopes: Default::default(),
        loops: FxHashMap::default(),
        uses: Vec::new(),
        current: 0,
    };
    for item in items {
        if let ItemKind::Definition(definition) = &item.kind {
            builder.declare(TOP, definition);
        }
    }
    let top_level = builder.definitions.len();
    builder.define_from(0);
    let mut found = Vec::new();
    for item in items {
        if let ItemKind::System(system) = &item.kind {
            found.extend(builder.system(system).map(|kind| (&system.name, item.span, kind)));
        }
    }
    builder.skip_jumps();
    // After an error, the use of a helper may be just what is misspelt.
    let is_clean = builder.is_clean_since(0);
    for index in builder.unused() {
        let (definition, entry) = builder.definitions[index];
        if index < top_level {
            found.push((&definition.name, definition.span, Kind::Binary(entry)));
        } else if !definition.is_role && is_clean {
            builder.resolver.report(unused(&definition.name));
        }
    }
    let nodes = Rc::new(builder.nodes);
    found.sort_by_key(|&(_, span, _)| span);
    // Each becomes a protocol, and so shares a namespace with the global types.
    found.retain(|(name, ..)| resolver.globals.declare(name, resolver.diagnostics));
    let system = |(name, span, kind): (&Name, _, _)| System {
        name: name.clone(),
        span,
        kind,
        nodes: nodes.clone(),
    };
    found.into_iter().map(system).collect()
}

/// The scopes of definitions, in the order that a name is looked up.
const HELPERS: usize = 0;
const TOP: usize = 1;
const ROLES: usize = 2;

struct Builder<'a, 'r> {
    resolver: &'r mut Resolver<'a>,
    nodes: Nodes,
    /// Every definition so far, with the node that it starts at.
    definitions: Vec<(&'a Definition, NodeId)>,
    /// The names in each scope, and their positions in `definitions`.
    scopes: [(Table<'a>, Vec<usize>); 3],
    /// The loops in scope, the innermost of each name last.
    loops: FxHashMap<&'a str, Vec<NodeId>>,
    /// Which definition refers to which.
    uses: Vec<(usize, usize)>,
    /// The definition that is being built.
    current: usize,
}

impl<'a> Builder<'a, '_> {
    fn declare(&mut self, scope: usize, definition: &'a Definition) {
        let (names, positions) = &mut self.scopes[scope];
        if names.declare(&definition.name, self.resolver.diagnostics) {
            positions.push(self.definitions.len());
            self.definitions.push((definition, self.nodes.push(Node::Broken)));
        }
    }

    fn define_from(&mut self, first: usize) {
        for index in first..self.definitions.len() {
            let ((definition, entry), before) = (self.definitions[index], self.mark());
            self.current = index;
            let start = self.local(&definition.body);
            if self.is_clean_since(before) {
                self.nodes[entry] = Node::Jump(start, definition.name.span);
            }
        }
    }

    fn system(&mut self, system: &'a ast::System) -> Option<Kind> {
        let (first, before) = (self.definitions.len(), self.mark());
        for entry in &system.entries {
            self.declare(if entry.is_role { ROLES } else { HELPERS }, entry);
        }
        self.define_from(first);
        (self.scopes[HELPERS], self.scopes[ROLES]) = Default::default();
        let roles = self.definitions[first..].iter().filter(|(definition, _)| definition.is_role);
        let roles = Vec::from_iter(roles.map(|(role, entry)| (role.name.clone(), *entry)));
        if let ([], [helper, ..]) = (&roles[..], &system.entries[..]) {
            let message = format!("{} has no roles", system.name.text);
            let help =
                format!("start each role's line with `role`: `role {} = …`", helper.name.text);
            self.resolver
                .report(Diagnostic::error("unknown-role", system.name.span, message).help(help));
        }
        let implements =
            system.implements.as_ref().and_then(|name| self.resolver.find_global(name));
        self.is_clean_since(before).then_some(Kind::Roles(roles, implements))
    }

    /// The node at which `local` starts.
    fn local(&mut self, local: &'a Local) -> NodeId {
        // Each prefix becomes the next free node, and leads to the one after it.
        let start = self.nodes.next_id();
        for prefix in &local.prefixes {
            let here = self.nodes.next_id();
            let next = NodeId::new(here.index() + 1);
            let node = match prefix {
                Prefix::Action(action) => {
                    let direction = action.direction.unwrap_or(Direction::Send);
                    Node::Act(self.action(action, direction, action.peer.as_ref(), next))
                }
                Prefix::Loop(name, span) => {
                    self.loops.entry(&name.text).or_default().push(here);
                    Node::Jump(next, *span)
                }
            };
            self.nodes.push(node);
        }
        let last = self.nodes.push(Node::End);
        self.nodes[last] = match &local.tail {
            None | Some(Tail::End(_)) => Node::End,
            Some(Tail::Jump(name)) => self.jump(name),
            Some(Tail::Menu(menu)) => descend(|| self.menu(menu)),
            Some(Tail::Group(inner)) => Node::Jump(descend(|| self.local(inner)), inner.span),
        };
        for prefix in &local.prefixes {
            if let Prefix::Loop(name, _) = prefix {
                self.loops.get_mut(name.text.as_str()).and_then(Vec::pop);
            }
        }
        start
    }

    fn menu(&mut self, menu: &'a Menu) -> Node {
        let options = menu.options.iter().map(|(action, rest)| {
            if action.direction.is_some_and(|direction| direction != menu.direction) {
                self.resolver.report(mixed(menu, action));
            }
            if let (Some(outer), Some(inner)) = (&menu.peer, &action.peer)
                && outer.text != inner.text
            {
                let message = format!("this choice is with {}, not with {}", outer.text, inner.text);
                let help = "for a choice among several roles, name one in each option and none before the sign";
                self.resolver.report(Diagnostic::error("unknown-role", inner.span, message).help(help));
            }
            let next = match rest {
                Some(rest) => self.local(rest),
                None => self.nodes.push(Node::End),
            };
            self.action(action, menu.direction, action.peer.as_ref().or(menu.peer.as_ref()), next)
        });
        Node::Choose(options.collect())
    }

    fn action(
        &mut self,
        action: &ast::Action,
        direction: Direction,
        peer: Option<&Name>,
        next: NodeId,
    ) -> Move {
        let message = self.resolver.message(&action.message);
        Move { direction, peer: peer.cloned(), message, span: action.span, next }
    }

    fn jump(&mut self, name: &Name) -> Node {
        if let Some(&target) = self.loops.get(name.text.as_str()).and_then(|loops| loops.last()) {
            return Node::Jump(target, name.span);
        }
        let mut scopes = self.scopes.iter();
        if let Some(index) = scopes.find_map(|(names, found)| Some(found[names.get(&name.text)?])) {
            self.uses.push((self.current, index));
            return Node::Jump(self.definitions[index].1, name.span);
        }
        let open = self.loops.iter().filter(|(_, loops)| !loops.is_empty()).map(|(&name, _)| name);
        let defined = self.scopes.iter().flat_map(|(names, _)| names.names());
        let known = open.chain(defined.map(|name| name.text.as_str())).chain(["End"]);
        let mut error =
            self.resolver.speller.unknown("unknown-loop", "loop or definition", name, known);
        error.help.get_or_insert_with(|| {
            format!("a name alone goes on as a loop or a definition does; a message is written `!{0}` or `?{0}`", name.text)
        });
        self.resolver.report(error);
        Node::Broken
    }

    /// Points every jump at where it ends up, and reports those that go round in a circle.
    fn skip_jumps(&mut self) {
        let mut path = Vec::new();
        for start in (0..self.nodes.next_id().index()).map(NodeId::new) {
            let mut here = start;
            // A jump that is being followed points at itself.
            while let Node::Jump(next, span) = self.nodes[here] {
                if next == here {
                    let message = "this goes round without sending or receiving anything";
                    let help = "put a message inside the loop";
                    self.resolver.report(Diagnostic::error("empty-loop", span, message).help(help));
                    self.nodes[here] = Node::Broken;
                    break;
                }
                self.nodes[here] = Node::Jump(here, span);
                path.push(here);
                here = next;
            }
            for jump in path.drain(..) {
                if let Node::Jump(next, _) = &mut self.nodes[jump] {
                    *next = here;
                }
            }
        }
    }

    /// The definitions that no other uses; of several that only use each other, the first.
    fn unused(&self) -> Vec<usize> {
        let count = self.definitions.len();
        let by_user = Rows::invert(count, self.uses.iter().map(|&(user, _)| user));
        let used =
            |user: u32| by_user[user as usize].iter().map(|&at| self.uses[at as usize].1 as u32);
        let mut leaders = vec![0; count];
        components(count, used, |members| {
            let first = members.iter().min().map_or(0, |&first| first as usize);
            members.iter().for_each(|&member| leaders[member as usize] = first);
        });
        let mut is_unused = Vec::from_iter((0..count).map(|index| leaders[index] == index));
        for &(user, used) in &self.uses {
            is_unused[leaders[used]] &= leaders[user] == leaders[used];
        }
        (0..count).filter(|&index| is_unused[index]).collect()
    }

    fn mark(&self) -> usize {
        self.resolver.diagnostics.len()
    }

    fn is_clean_since(&self, mark: usize) -> bool {
        !self.resolver.diagnostics[mark..].iter().any(Diagnostic::is_error)
    }
}

fn mixed(menu: &Menu, option: &ast::Action) -> Diagnostic {
    let message = match menu.direction {
        Direction::Send => "`⊕` chooses what to send, but this option receives",
        Direction::Receive => "`&` chooses what to receive, but this option sends",
    };
    Diagnostic::error("mixed-choice", option.span, message).help(
        "a role either speaks or listens at each point; let one role decide, and tell the other",
    )
}

fn unused(name: &Name) -> Diagnostic {
    Diagnostic::warning("unused-definition", name.span, format!("no role uses `{}`", name.text))
        .help(format!("remove it, or write `role {} = …` if it is a role", name.text))
}
