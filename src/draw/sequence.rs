//! A global type as the rows of a sequence diagram, in the order and the shape of its source.
//!
//! A called protocol is drawn where it is first called, and only named after that, so the rows
//! stay linear in the source.

use std::fmt::{self, Display};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::text::Text;
use crate::limits::descend;
use crate::model::{Protocol, RoleId};
use crate::syntax::ast::{self, File, Handover, ItemKind, Message, Name, Route, Step, StepKind};
use crate::syntax::spell_label;

#[derive(Debug)]
pub struct Sequence {
    pub roles: Vec<Text>,
    pub rows: Vec<Row>,
}

#[derive(Debug)]
pub enum Row {
    Message {
        from: usize,
        to: usize,
        text: Text,
    },
    /// The top of a frame, and whose choice, which loop or which call it holds.
    Open(Frame, Text),
    /// Between two branches of a choice.
    Or,
    Close,
    /// Where control goes.
    Note(Text),
}

#[derive(Clone, Copy, Debug)]
pub enum Frame {
    Choice,
    Loop,
    Call,
}

impl Sequence {
    pub fn new(trees: &[File], protocol: &Protocol, only: Option<RoleId>) -> Option<Self> {
        protocol.graph.as_ref()?;
        let items = trees.iter().flat_map(|file| &file.items);
        let declared = items.filter_map(|item| match &item.kind {
            ItemKind::Protocol(protocol) => Some((protocol.name.text.as_str(), (protocol, false))),
            _ => None,
        });
        let mut walk = Walk {
            declared: declared.collect(),
            roles: protocol.roles.iter().map(|role| Text::new(&role.name)).collect(),
            only: only.map(RoleId::index),
            tasks: Vec::new(),
            frames: Vec::new(),
            filled: 0,
            rows: Vec::new(),
        };
        let (root, is_drawn) = walk.declared.get_mut(protocol.name.as_str())?;
        *is_drawn = true;
        let columns = protocol.roles.iter().map(|role| role.name.as_str()).zip(0..).collect();
        let (root, end) = (*root, Text::new("End"));
        walk.enter(root, Cast { columns, end });
        while let Some(task) = walk.tasks.pop() {
            walk.run(task)?;
        }
        Some(Self { roles: walk.roles, rows: walk.rows })
    }
}

/// How one protocol's steps read in the picture.
struct Cast<'a> {
    columns: FxHashMap<&'a str, usize>,
    end: Text,
}

/// Calls can chain to any depth, so what is left to do is kept on a stack of its own.
enum Task<'a> {
    Steps(&'a [Step], Rc<Cast<'a>>),
    Send(&'a Route, &'a Message, Rc<Cast<'a>>),
    Or,
    Close,
}

struct Walk<'a> {
    /// Each protocol, and whether it has been drawn.
    declared: FxHashMap<&'a str, (&'a ast::Protocol, bool)>,
    roles: Vec<Text>,
    only: Option<usize>,
    tasks: Vec<Task<'a>>,
    /// The first row of each open frame.
    frames: Vec<usize>,
    /// The number of rows up to the last message or note.
    filled: usize,
    rows: Vec<Row>,
}

// Names are resolved in a verified protocol, so none of these gives `None` for one.
impl<'a> Walk<'a> {
    fn run(&mut self, task: Task<'a>) -> Option<()> {
        match task {
            Task::Steps([], _) => {}
            Task::Steps([step, rest @ ..], cast) => self.step(step, rest, &cast)?,
            Task::Send(route, message, cast) => self.send(route, message, &cast)?,
            Task::Or => self.rows.push(Row::Or),
            Task::Close => match self.frames.pop()? {
                top if top >= self.filled => self.rows.truncate(top),
                _ => self.rows.push(Row::Close),
            },
        }
        Some(())
    }

    fn step(&mut self, step: &'a Step, rest: &'a [Step], cast: &Rc<Cast<'a>>) -> Option<()> {
        let steps = |steps| Task::Steps(steps, cast.clone());
        if let StepKind::Loop(name) = &step.kind {
            self.open(Frame::Loop, Text::new(&name.text));
        }
        self.tasks.push(steps(rest));
        match &step.kind {
            StepKind::Send(route, message) => self.send(route, message, cast)?,
            StepKind::Branch(route, arms) => {
                let branches = arms.iter().map(|arm| {
                    let body = arm.body.as_ref().map_or(&[][..], |body| &body.steps);
                    [steps(body), Task::Send(route, &arm.message, cast.clone())]
                });
                self.choice(cast.column(&route.from)?, branches);
            }
            StepKind::Choice(at, branches) => {
                self.choice(cast.column(at)?, branches.iter().map(|block| [steps(&block.steps)]));
            }
            StepKind::Group(block) => self.tasks.push(steps(&block.steps)),
            StepKind::Loop(_) => {}
            StepKind::Jump(name) => self.note(Text::new(format_args!("repeat {}", name.text))),
            StepKind::Call(name, roles) => self.call(name, roles, cast)?,
            StepKind::End => self.note(cast.end.clone()),
        }
        Some(())
    }

    fn send(&mut self, route: &Route, message: &Message, cast: &Cast) -> Option<()> {
        let (from, text) = (cast.column(&route.from)?, label(message));
        for to in &route.to {
            let to = cast.column(to)?;
            if self.only.is_none_or(|role| role == from || role == to) {
                self.fill(Row::Message { from, to, text: text.clone() });
            }
        }
        Some(())
    }

    /// Each branch lists its tasks last first.
    fn choice<const N: usize>(
        &mut self,
        at: usize,
        branches: impl DoubleEndedIterator<Item = [Task<'a>; N]> + ExactSizeIterator,
    ) {
        if branches.len() > 1 {
            self.open(Frame::Choice, self.roles[at].clone());
        }
        for (index, branch) in branches.enumerate().rev() {
            self.tasks.extend(branch.into_iter().chain((index > 0).then_some(Task::Or)));
        }
    }

    fn call(&mut self, name: &Name, roles: &[Name], cast: &Cast) -> Option<()> {
        let columns: Vec<_> = roles.iter().map(|role| cast.column(role)).collect::<Option<_>>()?;
        let arguments = commas(&columns, |&column| self.roles[column].as_str()).to_string();
        let call = Text::new(format_args!("do {}({arguments})", name.text));
        let (callee, is_drawn) = self.declared.get_mut(name.text.as_str())?;
        let callee = *callee;
        if std::mem::replace(is_drawn, true) {
            self.note(Text::new(format_args!("{}, as above", call.as_str())));
        } else {
            self.open(Frame::Call, call);
            let columns = parameters(callee).into_iter().zip(columns).collect();
            let end = Text::new(format_args!("End of {}", name.text));
            self.enter(callee, Cast { columns, end });
        }
        Some(())
    }

    fn enter(&mut self, protocol: &'a ast::Protocol, cast: Cast<'a>) {
        let steps = match protocol.body.steps.as_slice() {
            [steps @ .., Step { kind: StepKind::End, .. }] | steps => steps,
        };
        self.tasks.push(Task::Steps(steps, Rc::new(cast)));
    }

    /// The frame holds the tasks that are added from now on.
    fn open(&mut self, frame: Frame, text: Text) {
        self.frames.push(self.rows.len());
        self.rows.push(Row::Open(frame, text));
        self.tasks.push(Task::Close);
    }

    fn note(&mut self, text: Text) {
        if !self.roles.is_empty() {
            self.fill(Row::Note(text));
        }
    }

    fn fill(&mut self, row: Row) {
        self.rows.push(row);
        self.filled = self.rows.len();
    }
}

impl Cast<'_> {
    fn column(&self, role: &Name) -> Option<usize> {
        self.columns.get(role.text.as_str()).copied()
    }
}

/// The roles that a call gives, in order.
fn parameters(protocol: &ast::Protocol) -> Vec<&str> {
    let mut seen = FxHashSet::default();
    protocol
        .role_mentions()
        .map(|role| role.text.as_str())
        .filter(|&role| seen.insert(role))
        .collect()
}

/// The message, with a line below it for each capability that goes with it.
fn label(Message { label, payload, gifts, .. }: &Message) -> Text {
    let label = spell_label(&label.text);
    let message = match payload.as_deref() {
        None | Some([]) => Text::new(label),
        Some(fields) => Text::new(format_args!("{label}({})", commas(fields, field))),
    };
    let gifts =
        [(Handover::Grants, "grants"), (Handover::Transfers, "transfers")].map(|(how, verb)| {
            let given: Vec<_> = gifts.iter().filter(|gift| gift.0 == how).collect();
            let names = commas(&given, |(_, name)| &name.text);
            (!given.is_empty()).then(|| Text::new(format_args!("{verb} {names}")))
        });
    Text::stack([&message].into_iter().chain(gifts.iter().flatten()))
}

fn field(field: &ast::Field) -> String {
    match &field.name {
        Some(name) => format!("{}: {}", name.text, spell_type(&field.ty)),
        None => spell_type(&field.ty),
    }
}

fn spell_type(ty: &ast::Type) -> String {
    let path = Vec::from_iter(ty.path.iter().map(|part| part.text.as_str())).join("::");
    match ty.arguments.as_slice() {
        [] if path.is_empty() => "()".into(),
        [] => path,
        arguments => descend(|| format!("{path}<{}>", commas(arguments, spell_type))),
    }
}

fn commas<'a, T, D: Display>(items: &'a [T], spell: impl Fn(&'a T) -> D) -> impl Display {
    fmt::from_fn(move |f| {
        items.iter().enumerate().try_for_each(|(index, item)| {
            write!(f, "{}{}", if index == 0 { "" } else { ", " }, spell(item))
        })
    })
}
