//! What the name under the cursor refers to. It goes by the syntax tree alone, so that it works in
//! a file with errors.

use mpst::source::Span;
use mpst::syntax::ast::{
    Action, Definition, Field, Item, ItemKind, Local, Message, Name, Prefix, Protocol, Step,
    StepKind, System, Tail, Type,
};

use super::lines::Position;
use super::view::View;

/// A name, and what it stands for.
pub struct Reference<'a> {
    pub name: &'a Name,
    /// The name in its definition.
    pub definition: Span,
    pub target: Target<'a>,
}

pub enum Target<'a> {
    /// A role of this protocol or system.
    Role(&'a Item),
    /// All of a declaration.
    Declaration(Span),
    Loop,
}

pub fn at(view: &View, position: Position) -> Option<Reference<'_>> {
    let search = Search { view, cursor: view.span(position) };
    let mut around = view.items().filter(|item| item.span.contains(search.cursor));
    around.find_map(|item| search.item(item))
}

/// The name in its definition, or the start of an imported file.
pub fn definition(view: &View, position: Position) -> Option<Span> {
    let (cursor, mut files) = (view.span(position), view.analysis.sources().files().iter());
    match files.find(|file| file.imported_at().iter().any(|import| import.contains(cursor))) {
        Some(file) => Some(Span::at(file.span().start)),
        None => Some(at(view, position)?.definition),
    }
}

/// The name that an item declares.
pub fn declared(item: &Item) -> Option<&Name> {
    match &item.kind {
        ItemKind::Record(name, _)
        | ItemKind::Alias(name, _)
        | ItemKind::Capability(name, _)
        | ItemKind::Protocol(Protocol { name, .. })
        | ItemKind::Definition(Definition { name, .. })
        | ItemKind::System(System { name, .. }) => Some(name),
        ItemKind::Import(_) | ItemKind::JsonRpc(_) => None,
    }
}

/// Each method gives `None` unless the cursor is on a name that it can resolve.
struct Search<'a> {
    view: &'a View,
    cursor: Span,
}

type Found<'a> = Option<Reference<'a>>;

impl<'a> Search<'a> {
    fn item(&self, item: &'a Item) -> Found<'a> {
        let inside = match &item.kind {
            ItemKind::Import(_) => None,
            ItemKind::Record(_, fields) => self.fields(fields),
            ItemKind::Alias(_, ty) => self.ty(ty),
            ItemKind::Capability(_, entries) => entries.iter().find_map(|entry| {
                self.declaration(entry, is_capability).or_else(|| self.declaration(entry, is_type))
            }),
            ItemKind::Protocol(protocol) => self.global(item, protocol),
            ItemKind::Definition(definition) => self.local(&definition.body, item, &[]),
            ItemKind::System(system) => self.system(item, system),
            ItemKind::JsonRpc(binding) => self.declaration(&binding.protocol, is_protocol),
        };
        inside.or_else(|| {
            let name = declared(item).filter(|name| self.is_on(name))?;
            Some(Reference { name, definition: name.span, target: Target::Declaration(item.span) })
        })
    }

    fn global(&self, item: &'a Item, protocol: &'a Protocol) -> Found<'a> {
        if let Some(name) = protocol.role_mentions().find(|name| self.is_on(name)) {
            let definition = protocol.role_mentions().find(|first| first.text == name.text)?.span;
            return Some(Reference { name, definition, target: Target::Role(item) });
        }
        let mut holdings = protocol.roles.iter().flatten().flat_map(|party| &party.holds);
        if let Some(name) = holdings.find(|name| self.is_on(name)) {
            return self.declaration(name, is_capability);
        }
        let (mut block, mut loops) = (&protocol.body, Vec::new());
        loop {
            let passed = block.steps.partition_point(|step| step.span.start <= self.cursor.start);
            let passed = &block.steps[..passed];
            loops.extend(passed.iter().filter_map(|step| match &step.kind {
                StepKind::Loop(name) => Some(name),
                _ => None,
            }));
            let step = passed.last()?;
            if let Some(found) = self.step(step, &loops) {
                return Some(found);
            }
            block = step.blocks().find(|block| block.span.contains(self.cursor))?;
        }
    }

    fn step(&self, step: &'a Step, loops: &[&Name]) -> Found<'a> {
        match &step.kind {
            StepKind::Send(_, message) => self.message(message),
            StepKind::Branch(_, arms) => arms.iter().find_map(|arm| self.message(&arm.message)),
            StepKind::Loop(name) | StepKind::Jump(name) => self.jump(name, loops),
            StepKind::Call(name, _) => self.declaration(name, is_global),
            StepKind::Choice(..) | StepKind::Group(_) | StepKind::End => None,
        }
    }

    fn system(&self, item: &'a Item, System { implements, entries, .. }: &'a System) -> Found<'a> {
        let claim = implements.iter().find_map(|name| self.declaration(name, is_global));
        claim.or_else(|| {
            let entry = entries.iter().find(|entry| entry.span.contains(self.cursor))?;
            let own = self.entry(&entry.name, item, std::slice::from_ref(entry), entry.is_role);
            own.or_else(|| self.local(&entry.body, item, entries))
        })
    }

    /// `entries` are those of the system that it is in.
    fn local(&self, mut local: &'a Local, item: &'a Item, entries: &'a [Definition]) -> Found<'a> {
        let peer = |peer: &'a Option<Name>| self.entry(peer.as_ref()?, item, entries, true);
        let action =
            |action: &'a Action| peer(&action.peer).or_else(|| self.message(&action.message));
        let mut loops = Vec::new();
        loop {
            for prefix in &local.prefixes {
                let found = match prefix {
                    Prefix::Action(prefix) => action(prefix),
                    Prefix::Loop(name, _) => {
                        loops.push(name);
                        self.jump(name, &loops)
                    }
                };
                if found.is_some() {
                    return found;
                }
            }
            local = match local.tail.as_ref()? {
                Tail::End(_) => return None,
                Tail::Jump(name) => {
                    let helper = || self.entry(name, item, entries, false);
                    let shared = || self.declaration(name, is_definition);
                    let role = || self.entry(name, item, entries, true);
                    return self.jump(name, &loops).or_else(helper).or_else(shared).or_else(role);
                }
                Tail::Group(inner) => inner,
                Tail::Menu(menu) => {
                    let mut options = menu.options.iter().map(|(option, _)| option);
                    if let Some(found) = peer(&menu.peer).or_else(|| options.find_map(action)) {
                        return Some(found);
                    }
                    let mut rests = menu.options.iter().filter_map(|(_, rest)| rest.as_ref());
                    rests.find(|rest| rest.span.contains(self.cursor))?
                }
            };
        }
    }

    fn entry(
        &self,
        name: &'a Name,
        item: &'a Item,
        entries: &[Definition],
        is_role: bool,
    ) -> Found<'a> {
        let mut entries = self.is_on(name).then_some(entries)?.iter();
        let entry =
            entries.find(|entry| entry.is_role == is_role && entry.name.text == name.text)?;
        let target = if is_role { Target::Role(item) } else { Target::Declaration(entry.span) };
        Some(Reference { name, definition: entry.name.span, target })
    }

    /// `loops` are those in scope, the innermost last.
    fn jump(&self, name: &'a Name, loops: &[&Name]) -> Found<'a> {
        let head =
            self.is_on(name).then_some(loops)?.iter().rfind(|head| head.text == name.text)?;
        Some(Reference { name, definition: head.span, target: Target::Loop })
    }

    fn message(&self, Message { label, payload, gifts, .. }: &'a Message) -> Found<'a> {
        let carried = match payload {
            Some(fields) => self.fields(fields),
            None => self.declaration(label, is_type),
        };
        carried.or_else(|| gifts.iter().find_map(|(_, name)| self.declaration(name, is_capability)))
    }

    fn fields(&self, fields: &'a [Field]) -> Found<'a> {
        self.ty(fields.iter().map(|field| &field.ty).find(|ty| ty.span.contains(self.cursor))?)
    }

    fn ty(&self, mut ty: &'a Type) -> Found<'a> {
        while let Some(inner) = ty.arguments.iter().find(|inner| inner.span.contains(self.cursor)) {
            ty = inner;
        }
        let [name] = ty.path.as_slice() else { return None };
        self.declaration(name, is_type)
    }

    fn declaration(&self, name: &'a Name, is_kind: fn(&ItemKind) -> bool) -> Found<'a> {
        let items = self.is_on(name).then(|| self.view.items())?;
        items.filter(|item| is_kind(&item.kind)).find_map(|item| {
            let definition = declared(item).filter(|known| known.text == name.text)?.span;
            Some(Reference { name, definition, target: Target::Declaration(item.span) })
        })
    }

    fn is_on(&self, name: &Name) -> bool {
        name.span.contains(self.cursor)
    }
}

fn is_type(kind: &ItemKind) -> bool {
    matches!(kind, ItemKind::Record(..) | ItemKind::Alias(..))
}

fn is_capability(kind: &ItemKind) -> bool {
    matches!(kind, ItemKind::Capability(..))
}

fn is_global(kind: &ItemKind) -> bool {
    matches!(kind, ItemKind::Protocol(_))
}

fn is_definition(kind: &ItemKind) -> bool {
    matches!(kind, ItemKind::Definition(_))
}

fn is_protocol(kind: &ItemKind) -> bool {
    is_global(kind) || is_definition(kind) || matches!(kind, ItemKind::System(_))
}
