//! The syntax tree that both notations parse to. It keeps what was written, and where.

use smol_str::SmolStr;

use crate::limits::descend;
use crate::model::Direction;
use crate::source::Span;

/// One parsed file.
#[derive(Clone, Debug, Default)]
pub struct File {
    /// The whole file.
    pub span: Span,
    /// Its declarations, in order.
    pub items: Vec<Item>,
    /// Its comments, in order, markers included.
    pub comments: Vec<Span>,
    /// The stretches that did not parse, in order. Each has a diagnostic.
    pub junk: Vec<Span>,
}

/// A name, label or string, without quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// Its text; for a name, in Unicode's composed form.
    pub text: SmolStr,
    /// Where it is written.
    pub span: Span,
}

/// A top-level declaration.
#[derive(Clone, Debug)]
pub struct Item {
    /// All of it.
    pub span: Span,
    /// What it declares.
    pub kind: ItemKind,
}

/// What an [`Item`] declares.
#[derive(Clone, Debug)]
pub enum ItemKind {
    /// `import "path"`
    Import(Name),
    /// `message Name { field: Type }`
    Record(Name, Vec<Field>),
    /// `type Name = Type`
    Alias(Name, Type),
    /// `capability Name { Label }`
    Capability(Name, Vec<Name>),
    /// `protocol Name(A, B) { … }`, or steps outside any protocol.
    Protocol(Protocol),
    /// `Name = LocalType`
    Definition(Definition),
    /// `system Name { … }`
    System(System),
    /// `jsonrpc Name { … }`
    JsonRpc(JsonRpc),
}

/// A global type.
#[derive(Clone, Debug)]
pub struct Protocol {
    /// Its name. A bare global type is named after its file.
    pub name: Name,
    /// How it is declared.
    pub form: Form,
    /// Its role list, if it has one.
    pub roles: Option<Vec<Party>>,
    /// Its steps.
    pub body: Block,
}

/// How a [`Protocol`] is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Steps with no header.
    Bare,
    /// `protocol`
    Named,
    /// `aux protocol`: checked only as part of its callers.
    Aux,
}

/// An entry of a role list: `Lead holds Write`.
#[derive(Clone, Debug)]
pub struct Party {
    /// The role.
    pub name: Name,
    /// The capabilities that it starts with.
    pub holds: Vec<Name>,
}

/// Steps in sequence.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// All of it, with its brackets if it has any.
    pub span: Span,
    /// The steps.
    pub steps: Vec<Step>,
}

/// One step of a global type.
#[derive(Clone, Debug)]
pub struct Step {
    /// All of it, without the separator that follows.
    pub span: Span,
    /// What it does.
    pub kind: StepKind,
}

/// What a [`Step`] does.
#[derive(Clone, Debug)]
pub enum StepKind {
    /// `A → B, C: Message`
    Send(Route, Message),
    /// `A → B: { Label: … }`
    Branch(Route, Vec<Arm>),
    /// `choice at A { … } or { … }`
    Choice(Name, Vec<Block>),
    /// `( … )`, which bounds the loops inside it.
    Group(Block),
    /// `μX`, a loop over the rest of the block.
    Loop(Name),
    /// `X`
    Jump(Name),
    /// `do P(A, B)`
    Call(Name, Vec<Name>),
    /// `End`
    End,
}

/// `A → B, C`
#[derive(Clone, Debug)]
pub struct Route {
    /// The sender.
    pub from: Name,
    /// The receivers; at least one.
    pub to: Vec<Name>,
}

/// One branch of `A → B: { … }`.
#[derive(Clone, Debug)]
pub struct Arm {
    /// The message that selects it.
    pub message: Message,
    /// What follows the `:`, if there is one.
    pub body: Option<Block>,
}

/// A label, with what it carries.
#[derive(Clone, Debug)]
pub struct Message {
    /// All of it.
    pub span: Span,
    /// The label.
    pub label: Name,
    /// What is between the parentheses, if there are any.
    pub payload: Option<Box<[Field]>>,
    /// The capabilities that go with it.
    pub gifts: Box<[(Handover, Name)]>,
}

/// How a capability passes to the receiver of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handover {
    /// The sender keeps it too.
    Grants,
    /// The sender gives it up.
    Transfers,
}

/// `name: Type`, or just `Type`.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name, if it has one.
    pub name: Option<Name>,
    /// Its type.
    pub ty: Type,
}

/// `Name`, `a::b::Name<Argument>` or `()`.
#[derive(Clone, Debug)]
pub struct Type {
    /// All of it.
    pub span: Span,
    /// The parts between `::`; none for `()`.
    pub path: Vec<Name>,
    /// What is between `<` and `>`.
    pub arguments: Vec<Type>,
}

/// `system Name implements Protocol { … }`
#[derive(Clone, Debug)]
pub struct System {
    /// Its name.
    pub name: Name,
    /// The protocol that it claims to implement.
    pub implements: Option<Name>,
    /// Its roles and helper definitions, in order.
    pub entries: Vec<Definition>,
}

/// `Name = LocalType` or `role Name = LocalType`.
#[derive(Clone, Debug)]
pub struct Definition {
    /// All of it.
    pub span: Span,
    /// Whether it starts with `role`.
    pub is_role: bool,
    /// The name that it defines.
    pub name: Name,
    /// The type.
    pub body: Local,
}

/// A local type: actions and loops in a row, then one way to go on.
#[derive(Clone, Debug)]
pub struct Local {
    /// All of it.
    pub span: Span,
    /// The actions and loops.
    pub prefixes: Vec<Prefix>,
    /// What follows them; nothing means `End`.
    pub tail: Option<Tail>,
}

/// What can stand before a `.` in a local type.
#[derive(Clone, Debug)]
pub enum Prefix {
    /// `B!Message` or `?Message`
    Action(Action),
    /// `μX`, and the span of all of it.
    Loop(Name, Span),
}

/// A send or a receive.
#[derive(Clone, Debug)]
pub struct Action {
    /// All of it.
    pub span: Span,
    /// The other role, if it is named.
    pub peer: Option<Name>,
    /// `!` or `?`; left out in the options of a [`Menu`].
    pub direction: Option<Direction>,
    /// The message.
    pub message: Message,
}

/// How a local type goes on after its prefixes.
#[derive(Clone, Debug)]
pub enum Tail {
    /// `End`
    End(Span),
    /// A loop or a definition.
    Jump(Name),
    /// `⊕{ … }` or `&{ … }`
    Menu(Menu),
    /// `( … )`
    Group(Box<Local>),
}

/// A choice in a local type.
#[derive(Clone, Debug)]
pub struct Menu {
    /// All of it.
    pub span: Span,
    /// The other role, if it is named before the sign.
    pub peer: Option<Name>,
    /// `⊕` sends and `&` receives.
    pub direction: Direction,
    /// Each option, and what follows it.
    pub options: Vec<(Action, Option<Local>)>,
}

/// `jsonrpc Protocol { … }`
#[derive(Clone, Debug)]
pub struct JsonRpc {
    /// The protocol that it binds.
    pub protocol: Name,
    /// Its lines, in order.
    pub entries: Vec<(Span, RpcEntry)>,
}

/// A line of a [`JsonRpc`] block.
#[derive(Clone, Debug)]
pub enum RpcEntry {
    /// `Label = pattern or pattern`
    Binding(Name, Vec<Pattern>),
    /// `ambient "method", "method"`
    Ambient(Vec<Name>),
}

/// `request "method" where a.b = 1 and c = true`
#[derive(Clone, Debug)]
pub struct Pattern {
    /// All of it.
    pub span: Span,
    /// The kind of traffic.
    pub traffic: Traffic,
    /// Each dotted path, and the value that it must have.
    pub conditions: Vec<(Vec<Name>, Literal)>,
}

/// A kind of JSON-RPC traffic.
#[derive(Clone, Debug)]
pub enum Traffic {
    /// `request "method"`
    Request(Name),
    /// `notification "method"`
    Notification(Name),
    /// `result`
    Result,
    /// `error`
    Error,
    /// `eof`
    Eof,
}

/// The right side of a `where` test.
#[derive(Clone, Debug)]
pub enum Literal {
    /// A string.
    String(Name),
    /// `true`, `false`, `null` or a number, as written.
    Scalar(Name),
}

impl Protocol {
    /// The first mention of each of its roles, in the order in which a call gives them.
    pub fn role_names(&self) -> impl Iterator<Item = &Name> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.role_mentions().filter(move |role| seen.insert(&role.text))
    }

    /// Every place where it names a role, in order, the role list first.
    pub fn role_mentions(&self) -> impl Iterator<Item = &Name> {
        let listed = self.roles.iter().flatten().map(|party| &party.name);
        listed.chain(self.body.walk().flat_map(|step| {
            let (first, rest): (_, &[Name]) = match &step.kind {
                StepKind::Send(route, _) | StepKind::Branch(route, _) => {
                    (Some(&route.from), &route.to)
                }
                StepKind::Choice(at, _) => (Some(at), &[]),
                StepKind::Call(_, roles) => (None, roles),
                _ => (None, &[]),
            };
            first.into_iter().chain(rest)
        }))
    }
}

impl Step {
    /// The blocks directly inside this step.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let (arms, blocks): (&[Arm], &[Block]) = match &self.kind {
            StepKind::Branch(_, arms) => (arms, &[]),
            StepKind::Choice(_, branches) => (&[], branches),
            StepKind::Group(block) => (&[], std::slice::from_ref(block)),
            _ => (&[], &[]),
        };
        arms.iter().filter_map(|arm| arm.body.as_ref()).chain(blocks)
    }
}

impl Block {
    /// Every step in this block, at any depth, each before the steps inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Step> {
        let mut pending = vec![self.steps.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(step) = pending.last_mut()?.next() else {
                    pending.pop();
                    continue;
                };
                let depth = pending.len();
                pending.extend(step.blocks().map(|block| block.steps.iter()));
                pending[depth..].reverse();
                return Some(step);
            }
        })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        descend(|| self.steps.clear());
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        descend(|| self.tail = None);
    }
}
