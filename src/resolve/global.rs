//! One global type to its [`Flow`], with calls left as they are.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{CapabilityId, GlobalId, Resolver, Table};
use crate::diagnostic::Diagnostic;
use crate::global::flow::{Call, Choice, Flow, Node, NodeId, Send};
use crate::limits::{Limit, descend};
use crate::model::RoleId;
use crate::source::Span;
use crate::syntax::ast::{self, Arm, Block, Form, Name, Route, Step, StepKind};

/// A global type with its names resolved.
pub struct Global {
    pub name: SmolStr,
    /// The whole declaration.
    pub span: Span,
    pub name_span: Span,
    pub form: Form,
    pub roles: Vec<Party>,
    pub flow: Flow,
    /// Steps that follow a choice or a call, and so may never be reached: where the step before
    /// starts, where the step starts, and its place.
    pub sequels: Vec<(NodeId, NodeId, Span)>,
    /// Whether it has no error so far.
    pub sound: bool,
}

pub struct Party {
    pub name: SmolStr,
    pub span: Span,
    pub holds: Vec<CapabilityId>,
}

impl Global {
    pub fn role_name(&self, role: RoleId) -> &SmolStr {
        &self.roles[role.index()].name
    }

    pub fn callees(&self) -> impl Iterator<Item = GlobalId> {
        self.flow.calls().map(|call| call.callee)
    }
}

impl<'a> Resolver<'a> {
    /// A protocol that is not `whole` has a syntax error, and is left empty.
    pub(super) fn global(
        &mut self,
        span: Span,
        protocol: &'a ast::Protocol,
        whole: bool,
    ) -> Global {
        let before = self.diagnostics.len();
        let mut builder = Builder {
            resolver: self,
            roles: Table::default(),
            mentions: Vec::new(),
            is_closed: protocol.roles.is_some(),
            loops: FxHashMap::default(),
            flow: Flow::new(),
            sequels: Vec::new(),
        };
        let mut holdings = Vec::new();
        for party in protocol.roles.iter().flatten() {
            if builder.roles.declare(&party.name, builder.resolver.diagnostics) {
                builder.mentions.push(0);
                holdings.push(
                    party
                        .holds
                        .iter()
                        .filter_map(|name| builder.resolver.find_capability(name))
                        .collect(),
                );
            }
        }
        if whole {
            builder.block(&protocol.body, Flow::START, Flow::END);
        }
        let sound =
            whole && !builder.resolver.diagnostics[before..].iter().any(Diagnostic::is_error);
        if sound {
            builder.warn_of_odd_roles();
        }
        holdings.resize(builder.mentions.len(), Vec::new());
        let party =
            |(name, holds): (&&Name, _)| Party { name: name.text.clone(), span: name.span, holds };
        Global {
            name: protocol.name.text.clone(),
            span,
            name_span: protocol.name.span,
            form: protocol.form,
            roles: builder.roles.names().iter().zip(holdings).map(party).collect(),
            flow: builder.flow,
            sequels: builder.sequels,
            sound,
        }
    }
}

struct Builder<'a, 'r> {
    resolver: &'r mut Resolver<'a>,
    roles: Table<'a>,
    /// How often each role is used.
    mentions: Vec<u32>,
    /// Whether there is a role list.
    is_closed: bool,
    /// The loops in scope, the innermost of each name last.
    loops: FxHashMap<&'a str, Vec<NodeId>>,
    flow: Flow,
    sequels: Vec<(NodeId, NodeId, Span)>,
}

impl<'a> Builder<'a, '_> {
    /// Fills in the node `entry`, so that it leads through `block` to `exit`.
    fn block(&mut self, block: &'a Block, entry: NodeId, exit: NodeId) {
        self.flow[entry] = Node::Goto(exit, block.span);
        let mut here = entry;
        for (index, step) in block.steps.iter().enumerate() {
            let following = block.steps.get(index + 1);
            let next = match following {
                None => exit,
                // Going straight to the end is what makes `do P. End` a tail call.
                Some(Step { kind: StepKind::End, .. }) if index + 2 == block.steps.len() => {
                    Flow::END
                }
                Some(following) => {
                    let next = self.flow.reserve();
                    let always_goes_on =
                        matches!(step.kind, StepKind::Send(..) | StepKind::Loop(_));
                    if !always_goes_on {
                        self.sequels.push((here, next, following.span));
                    }
                    next
                }
            };
            if here != Flow::END {
                self.flow[here] = self.step(step, here, next);
            }
            here = next;
        }
        for step in &block.steps {
            if let StepKind::Loop(name) = &step.kind {
                self.loops.get_mut(name.text.as_str()).and_then(Vec::pop);
            }
        }
    }

    fn step(&mut self, step: &'a Step, here: NodeId, next: NodeId) -> Node {
        match &step.kind {
            StepKind::Send(route, message) => {
                let (from, to) = self.route(route);
                self.sends(from, &to, message, step.span, next)
            }
            StepKind::Branch(route, arms) => self.branch(route, arms, step.span, next),
            StepKind::Choice(at, branches) => {
                let span = step.span.to(at.span);
                let at = self.role(at);
                for branch in branches.iter().filter(|branch| branch.steps.is_empty()) {
                    let error = Diagnostic::error(
                        "empty-branch",
                        branch.span,
                        "this branch is empty, so nobody can tell that it was chosen",
                    );
                    self.resolver.report(
                        error.help("start each branch with a message from the role that chooses"),
                    );
                }
                let branches = branches.iter().map(|branch| {
                    (
                        self.nested(branch, next),
                        branch.steps.first().map_or(branch.span, |first| first.span),
                    )
                });
                Node::Choice(Box::new(Choice { at, span, branches: branches.collect() }))
            }
            StepKind::Group(block) => Node::Goto(self.nested(block, next), step.span),
            StepKind::Loop(name) => {
                self.loops.entry(&name.text).or_default().push(here);
                Node::Goto(next, step.span)
            }
            StepKind::Jump(name) => Node::Goto(self.jump(name), step.span),
            StepKind::Call(name, roles) => self.call(name, roles, step.span, next),
            StepKind::End => Node::Goto(Flow::END, step.span),
        }
    }

    fn nested(&mut self, block: &'a Block, exit: NodeId) -> NodeId {
        let entry = self.flow.reserve();
        descend(|| self.block(block, entry, exit));
        entry
    }

    fn branch(&mut self, route: &'a Route, arms: &'a [Arm], whole: Span, exit: NodeId) -> Node {
        let (from, to) = self.route(route);
        let span = route.to.iter().fold(route.from.span, |span, to| span.to(to.span));
        if arms.is_empty() {
            let error =
                Diagnostic::error("empty-branch", whole, "there is nothing to choose from here");
            self.resolver.report(error.help("list the labels, as in `A → B: { Yes, No }`"));
        }
        self.resolver.copies += arms.len() * (to.len() - 1);
        if self.resolver.copies > self.resolver.limits.expansion {
            self.resolver.report(self.resolver.limits.refuse(Limit::Expansion, span));
            return Node::Goto(exit, span);
        }
        let mut labels = FxHashMap::default();
        let branches = arms.iter().map(|Arm { message, body }| {
            let label = &message.label;
            if let Some(first) = labels.insert(&label.text, label.span) {
                let text = format!(
                    "two branches are both called `{}`, so {} cannot tell them apart",
                    label.text, route.to[0].text
                );
                let error = Diagnostic::error("duplicate-label", label.span, text)
                    .label(first, "first here");
                self.resolver
                    .report(error.label(label.span, "and again here").help("rename one of them"));
            }
            let (entry, rest) =
                (self.flow.reserve(), body.as_ref().map(|body| (body, self.flow.reserve())));
            self.flow[entry] =
                self.sends(from, &to, message, message.span, rest.map_or(exit, |(_, node)| node));
            if let Some((body, node)) = rest {
                descend(|| self.block(body, node, exit));
            }
            (entry, message.span)
        });
        Node::Choice(Box::new(Choice { at: from, span, branches: branches.collect() }))
    }

    /// The send to the first receiver, which leads through the others to `exit`.
    fn sends(
        &mut self,
        from: RoleId,
        to: &[RoleId],
        message: &ast::Message,
        span: Span,
        exit: NodeId,
    ) -> Node {
        let gifts = message
            .gifts
            .iter()
            .filter_map(|(how, name)| Some((*how, self.resolver.find_capability(name)?)));
        let gifts: Vec<_> = gifts.collect();
        let gifts = (!gifts.is_empty()).then(|| gifts.into());
        let message = self.resolver.message(message);
        let send =
            |to, next| Node::Send(Send { from, to, message, gifts: gifts.clone(), span, next });
        let next = to[1..].iter().rfold(exit, |next, &to| self.flow.push(send(to, next)));
        send(to[0], next)
    }

    fn route(&mut self, Route { from, to }: &'a Route) -> (RoleId, Vec<RoleId>) {
        if let Some(same) = to.iter().find(|to| to.text == from.text) {
            let error = Diagnostic::error(
                "self-message",
                from.span.to(same.span),
                format!("{} sends a message to itself", from.text),
            );
            self.resolver.report(error.help("a protocol lists only what passes between roles; remove this step or name another receiver"));
        }
        (self.role(from), to.iter().map(|to| self.role(to)).collect())
    }

    fn role(&mut self, name: &'a Name) -> RoleId {
        let index = match self.roles.get(&name.text) {
            Some(index) => index,
            None if self.is_closed => {
                let known = self.roles.names().iter().map(|name| name.text.as_str());
                let mut error = self.resolver.speller.unknown("unknown-role", "role", name, known);
                error.help.get_or_insert_with(|| {
                    format!("add `{}` to the protocol's list of roles", name.text)
                });
                self.resolver.report(error);
                return RoleId::new(0);
            }
            None => {
                self.roles.declare(name, self.resolver.diagnostics);
                self.mentions.push(0);
                self.mentions.len() - 1
            }
        };
        self.mentions[index] += 1;
        RoleId::new(index)
    }

    fn jump(&mut self, name: &Name) -> NodeId {
        if let Some(&target) = self.loops.get(name.text.as_str()).and_then(|loops| loops.last()) {
            return target;
        }
        let open = self.loops.iter().filter(|(_, loops)| !loops.is_empty()).map(|(&name, _)| name);
        let mut error =
            self.resolver.speller.unknown("unknown-loop", "loop", name, open.chain(["End"]));
        let name = &name.text;
        error.help.get_or_insert_with(|| match self.resolver.globals.get(name) {
            Some(_) => format!("to run the protocol, write `do {name}(…)` with its roles"),
            None => format!("a name alone jumps back to a `μ{name}.` that encloses it; a message is written `A → B: {name}`"),
        });
        self.resolver.report(error);
        Flow::END
    }

    fn call(&mut self, name: &Name, roles: &'a [Name], span: Span, next: NodeId) -> Node {
        let mut seen = FxHashMap::default();
        for role in roles {
            if seen.insert(&role.text, ()).is_some() {
                let message = format!(
                    "{} is given twice, but cannot play two roles of {}",
                    role.text, name.text
                );
                self.resolver.report(
                    Diagnostic::error("bad-call", role.span, message)
                        .help("give a different role for each"),
                );
            }
        }
        let roles = roles.iter().map(|role| self.role(role)).collect();
        match self.resolver.find_global(name) {
            Some(callee) => Node::Call(Box::new(Call { callee, roles, span, next })),
            None => Node::Goto(next, span),
        }
    }

    /// With a role list, warns of roles that do nothing. Without one, of likely misspellings.
    fn warn_of_odd_roles(&mut self) {
        let roles = || self.roles.names().iter().zip(&self.mentions);
        for (&Name { text, span }, &mentions) in roles() {
            if mentions == 0 {
                let warning = Diagnostic::warning(
                    "unused-role",
                    *span,
                    format!("{text} never sends or receives anything"),
                );
                self.resolver.report(warning.help("give it a step, or remove it from the list"));
            }
            // Roles of one family differ by a digit or by their last letter.
            if mentions == 1
                && !self.is_closed
                && text.len() > 3
                && text.chars().all(char::is_alphabetic)
            {
                let others = roles().map(|(other, _)| other.text.as_str());
                let Some(near) = self.resolver.speller.nearest(text, 1, others) else { continue };
                let is_commoner = self.roles.get(near).is_some_and(|near| self.mentions[near] > 1);
                if is_commoner && text.chars().last() == near.chars().last() {
                    let warning = Diagnostic::warning(
                        "near-miss",
                        *span,
                        format!("{text} appears only here, and is spelt almost like {near}"),
                    );
                    self.resolver.report(warning.help(format!("did you mean `{near}`? If not, list the roles: `protocol Name({near}, {text}, …) {{ … }}`")));
                }
            }
        }
    }
}
