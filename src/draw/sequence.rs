//! A global type as the rows of a sequence diagram, in the order and the shape of its source.
//!
//! A called protocol is drawn once for each list of roles that it is given, and only named after
//! that, so recursion ends.

use std::fmt::{self, Display};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::text::Text;
use super::{Refusal, Room};
use crate::limits::descend;
use crate::model::{Protocol, RoleId};
use crate::syntax::ast::{self, File, Handover, ItemKind, Message, Name, Route, Step, StepKind};
use crate::syntax::spell_label;

pub struct Sequence {
    pub roles: Vec<Text>,
    pub rows: Vec<Row>,
}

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

#[derive(Clone, Copy)]
pub enum Frame {
    Choice,
    Loop,
    Call,
}

impl Sequence {
    pub fn new(
        trees: &[File],
        protocol: &Protocol,
        only: Option<RoleId>,
        room: &mut Room,
    ) -> Result<Self, Refusal> {
        let items = trees.iter().flat_map(|file| &file.items);
        let declared = items.filter_map(|item| match &item.kind {
            ItemKind::Protocol(protocol) => Some((protocol.name.text.as_str(), protocol)),
            _ => None,
        });
        let mut walk = Walk {
            declared: declared.collect(),
            drawn: FxHashSet::default(),
            roles: protocol.roles.iter().map(|role| Text::new(&role.name)).collect(),
            only: only.map(RoleId::index),
            room,
            tasks: Vec::new(),
            frames: Vec::new(),
            filled: 0,
            rows: Vec::new(),
        };
        let name = protocol.name.as_str();
        let root = protocol.graph.as_ref().and_then(|_| walk.declared.get(name).copied());
        let root = root.ok_or(Refusal::NoOrder)?;
        walk.roles.iter().try_for_each(|role| walk.room.take(role))?;
        walk.drawn.insert((name, (0..protocol.roles.len()).collect()));
        let columns = protocol.roles.iter().map(|role| role.name.as_str()).zip(0..).collect();
        walk.enter(root, Cast { columns, end: Text::new("End") });
        while let Some(task) = walk.tasks.pop() {
            walk.run(task)?;
        }
        Ok(Self { roles: walk.roles, rows: walk.rows })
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
    declared: FxHashMap<&'a str, &'a ast::Protocol>,
    /// Each call so far, with the columns of its roles.
    drawn: FxHashSet<(&'a str, Vec<usize>)>,
    roles: Vec<Text>,
    only: Option<usize>,
    room: &'a mut Room,
    tasks: Vec<Task<'a>>,
    /// The first row of each open frame.
    frames: Vec<usize>,
    /// The number of rows up to the last message or note.
    filled: usize,
    rows: Vec<Row>,
}

impl<'a> Walk<'a> {
    fn run(&mut self, task: Task<'a>) -> Result<(), Refusal> {
        match task {
            Task::Steps([], _) => {}
            Task::Steps([step, rest @ ..], cast) => self.step(step, rest, &cast)?,
            Task::Send(route, message, cast) => self.send(route, message, &cast)?,
            Task::Or => self.add(Row::Or)?,
            Task::Close => match self.frames.pop() {
                Some(top) if top >= self.filled => self.rows.truncate(top),
                _ => self.rows.push(Row::Close),
            },
        }
        Ok(())
    }

    fn step(
        &mut self,
        step: &'a Step,
        rest: &'a [Step],
        cast: &Rc<Cast<'a>>,
    ) -> Result<(), Refusal> {
        let steps = |steps| Task::Steps(steps, cast.clone());
        if let StepKind::Loop(name) = &step.kind {
            self.add(Row::Open(Frame::Loop, Text::new(&name.text)))?;
        }
        self.tasks.push(steps(rest));
        match &step.kind {
            StepKind::Send(route, message) => self.send(route, message, cast),
            StepKind::Branch(route, arms) => {
                let branches = arms.iter().map(|arm| {
                    let body = arm.body.as_ref().map_or(&[][..], |body| &body.steps);
                    [steps(body), Task::Send(route, &arm.message, cast.clone())]
                });
                self.choice(cast.column(&route.from), branches)
            }
            StepKind::Choice(at, branches) => {
                self.choice(cast.column(at), branches.iter().map(|block| [steps(&block.steps)]))
            }
            StepKind::Group(block) => {
                self.tasks.push(steps(&block.steps));
                Ok(())
            }
            StepKind::Loop(_) => Ok(()),
            StepKind::Jump(name) => self.note(Text::new(format_args!("repeat {}", name.text))),
            StepKind::Call(name, roles) => self.call(name, roles, cast),
            StepKind::End => self.note(cast.end.clone()),
        }
    }

    fn send(&mut self, route: &Route, message: &Message, cast: &Cast) -> Result<(), Refusal> {
        let (from, mut text) = (cast.column(&route.from), None);
        for to in route.to.iter().map(|to| cast.column(to)) {
            if self.is_shown(&[from, to]) {
                let text = text.get_or_insert_with(|| label(message)).clone();
                self.add(Row::Message { from, to, text })?;
            }
        }
        Ok(())
    }

    /// Each branch lists its tasks last first.
    fn choice<const N: usize>(
        &mut self,
        at: usize,
        branches: impl DoubleEndedIterator<Item = [Task<'a>; N]> + ExactSizeIterator,
    ) -> Result<(), Refusal> {
        if branches.len() > 1 {
            self.add(Row::Open(Frame::Choice, self.roles[at].clone()))?;
        }
        for (index, branch) in branches.enumerate().rev() {
            self.tasks.extend(branch.into_iter().chain((index > 0).then_some(Task::Or)));
        }
        Ok(())
    }

    fn call(&mut self, name: &'a Name, roles: &[Name], cast: &Cast) -> Result<(), Refusal> {
        let columns: Vec<_> = roles.iter().map(|role| cast.column(role)).collect();
        if !self.is_shown(&columns) {
            return Ok(());
        }
        let arguments = commas(&columns, |&column| self.roles[column].as_str()).to_string();
        let call = Text::new(format_args!("do {}({arguments})", name.text));
        if !self.drawn.insert((&name.text, columns.clone())) {
            return self.note(Text::join(&[call.as_str(), " again"]));
        }
        self.add(Row::Open(Frame::Call, call))?;
        let callee = self.declared[name.text.as_str()];
        let columns = callee.role_names().map(|role| role.text.as_str()).zip(columns).collect();
        self.enter(callee, Cast { columns, end: Text::new(format_args!("End of {}", name.text)) });
        Ok(())
    }

    fn enter(&mut self, protocol: &'a ast::Protocol, cast: Cast<'a>) {
        let ([steps @ .., Step { kind: StepKind::End, .. }] | steps) = &*protocol.body.steps;
        self.tasks.push(Task::Steps(steps, Rc::new(cast)));
    }

    fn is_shown(&self, columns: &[usize]) -> bool {
        columns.iter().any(|&column| self.only.is_none_or(|only| only == column))
    }

    /// Mermaid has nowhere to put a note if there are no roles.
    fn note(&mut self, text: Text) -> Result<(), Refusal> {
        if self.roles.is_empty() { Ok(()) } else { self.add(Row::Note(text)) }
    }

    /// A frame that this opens holds the tasks that are added from now on.
    fn add(&mut self, row: Row) -> Result<(), Refusal> {
        let text = match &row {
            Row::Open(_, text) => {
                self.frames.push(self.rows.len());
                self.tasks.push(Task::Close);
                text
            }
            Row::Message { text, .. } | Row::Note(text) => {
                self.filled = self.rows.len() + 1;
                text
            }
            Row::Or | Row::Close => &Text::default(),
        };
        self.room.take(text)?;
        self.rows.push(row);
        Ok(())
    }
}

impl Cast<'_> {
    /// In a verified protocol, every role has one.
    fn column(&self, role: &Name) -> usize {
        self.columns[role.text.as_str()]
    }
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
