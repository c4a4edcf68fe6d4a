//! Labels, messages and payload types.

use std::fmt::{self, Display};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::id::id;
use crate::source::Span;
use crate::syntax::spell_label;

id! {
    /// A label, by its text.
    pub LabelId
}
id! {
    /// A label with a payload. Equal messages have equal ids.
    pub MessageId
}
id! {
    /// A `message` or `type` declaration.
    pub TypeId
}

/// The messages and types of a file and its imports.
#[derive(Debug, Default)]
pub struct Vocabulary {
    /// Each label, with its message that carries nothing: most are, and need no second look-up.
    labels: IndexMap<SmolStr, Option<MessageId>, FxBuildHasher>,
    messages: Vec<Message>,
    loaded: FxHashMap<Message, MessageId>,
    pub(crate) type_names: IndexSet<SmolStr, FxBuildHasher>,
    pub(crate) types: Vec<TypeDef>,
    /// Doc comments, by the offset of what they stand before.
    pub(crate) docs: FxHashMap<u32, String>,
}

/// A label with a payload.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    /// The label.
    pub label: LabelId,
    /// The values that it carries: all named, or none.
    pub payload: Box<[Field]>,
}

/// One value of a payload or a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its name; a record's fields always have one.
    pub name: Option<SmolStr>,
    /// Its type.
    pub ty: Type,
}

/// The type of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A built-in type without arguments.
    Scalar(Scalar),
    /// `()`
    Unit,
    /// `Vec<T>`
    Vec(Box<Type>),
    /// `Option<T>`
    Option(Box<Type>),
    /// `Map<K, V>`
    Map(Box<Type>, Box<Type>),
    /// A declared type.
    Named(TypeId),
    /// A Rust path such as `crate::model::Memory`, with its type arguments.
    Foreign(SmolStr, Box<[Type]>),
}

/// A built-in type without arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// `bool`
    Bool,
    /// `u8` to `u128`, by their width in bits.
    Unsigned(u8),
    /// `i8` to `i128`, by their width in bits.
    Signed(u8),
    /// `f32` or `f64`, by their width in bits.
    Float(u8),
    /// `String`
    String,
    /// `Json`
    Json,
}

/// A `message` or `type` declaration.
#[derive(Debug)]
pub struct TypeDef {
    /// Its name.
    pub name: SmolStr,
    /// The whole declaration.
    pub span: Span,
    /// What it stands for.
    pub body: TypeBody,
}

/// What a [`TypeDef`] stands for.
#[derive(Debug)]
pub enum TypeBody {
    /// Named fields, each with its place. They may refer to the record itself.
    Record(Vec<(Field, Span)>),
    /// Another type. No cycle runs through aliases alone.
    Alias(Type),
}

impl Vocabulary {
    /// The text of a label.
    pub fn label(&self, id: LabelId) -> &SmolStr {
        self.labels.get_index(id.index()).expect("ids come from this vocabulary").0
    }

    /// The label with this text, if any message has it.
    pub fn find_label(&self, text: &str) -> Option<LabelId> {
        self.labels.get_index_of(text).map(LabelId::new)
    }

    /// Every label.
    pub fn labels(&self) -> impl Iterator<Item = &SmolStr> {
        self.labels.keys()
    }

    /// The message with this id.
    pub fn message(&self, id: MessageId) -> &Message {
        &self.messages[id.index()]
    }

    /// The text of a message's label.
    pub fn label_of(&self, id: MessageId) -> &SmolStr {
        self.label(self.message(id).label)
    }

    /// The declaration with this id.
    pub fn type_def(&self, id: TypeId) -> &TypeDef {
        &self.types[id.index()]
    }

    /// The type that `name` stands for alone, which is also what a bare label `name` carries.
    pub fn find_type(&self, name: &str) -> Option<Type> {
        let declared = self.type_names.get_index_of(name).map(TypeId::new);
        declared.map(Type::Named).or_else(|| Scalar::named(name).map(Type::Scalar))
    }

    /// The doc comment before the declaration, field or step at `span`, without the `///`.
    pub fn docs(&self, span: Span) -> Option<&str> {
        self.docs.get(&span.start).map(String::as_str)
    }

    /// The declared types that `messages` use, directly or not, in the order they are declared.
    pub fn types_in(&self, messages: impl Iterator<Item = MessageId>) -> Vec<TypeId> {
        let payloads = messages.flat_map(|id| &self.message(id).payload);
        let mut pending: Vec<_> = payloads.flat_map(|field| field.ty.declared()).collect();
        let mut found = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self.type_def(id).body.parts().flat_map(Type::declared));
            }
        }
        let mut found = Vec::from_iter(found);
        found.sort();
        found
    }

    /// A message as it is written, in its shortest form.
    pub fn spell_message(&self, id: MessageId) -> impl Display {
        fmt::from_fn(move |f| {
            let (label, payload) = (self.label_of(id), &self.message(id).payload);
            f.write_str(&spell_label(label))?;
            match (self.find_type(label), &**payload) {
                (None, []) => Ok(()),
                (Some(bare), [Field { name: None, ty }]) if bare == *ty => Ok(()),
                _ => write!(f, "({})", commas(payload, |field| self.spell_field(field))),
            }
        })
    }

    /// A field as it is written.
    pub fn spell_field<'a>(&'a self, field: &'a Field) -> impl Display {
        fmt::from_fn(move |f| match &field.name {
            Some(name) => write!(f, "{name}: {}", self.spell_type(&field.ty)),
            None => self.spell_type(&field.ty).fmt(f),
        })
    }

    /// A type as it is written.
    pub fn spell_type(&self, ty: &Type) -> String {
        let head = match ty {
            Type::Scalar(scalar) => scalar.name(),
            Type::Unit => "()",
            Type::Vec(_) => "Vec",
            Type::Option(_) => "Option",
            Type::Map(..) => "Map",
            Type::Named(id) => &self.type_def(*id).name,
            Type::Foreign(path, _) => path,
        };
        match ty.arguments().as_slice() {
            [] => head.into(),
            arguments => format!("{head}<{}>", commas(arguments, |ty| self.spell_type(ty))),
        }
    }

    /// A declaration as it is written, on one line.
    pub fn spell_type_def(&self, id: TypeId) -> String {
        let TypeDef { name, body, .. } = self.type_def(id);
        match body {
            TypeBody::Alias(ty) => format!("type {name} = {}", self.spell_type(ty)),
            TypeBody::Record(fields) if fields.is_empty() => format!("message {name} {{}}"),
            TypeBody::Record(fields) => {
                format!(
                    "message {name} {{ {} }}",
                    commas(fields, |(field, _)| self.spell_field(field))
                )
            }
        }
    }

    pub(crate) fn intern(&mut self, label: &SmolStr, payload: Box<[Field]>) -> MessageId {
        let entry = self.labels.entry(label.clone());
        let message = Message { label: LabelId::new(entry.index()), payload };
        let (empty, fresh) = (entry.or_default(), MessageId::new(self.messages.len()));
        let id = match message.payload.is_empty() {
            true => *empty.get_or_insert(fresh),
            false => *self.loaded.entry(message.clone()).or_insert(fresh),
        };
        if id == fresh {
            self.messages.push(message);
        }
        id
    }
}

impl Type {
    /// What is between its `<` and `>`.
    pub fn arguments(&self) -> Vec<&Self> {
        match self {
            Self::Scalar(_) | Self::Unit | Self::Named(_) => Vec::new(),
            Self::Vec(item) | Self::Option(item) => vec![item],
            Self::Map(key, value) => vec![key, value],
            Self::Foreign(_, arguments) => arguments.iter().collect(),
        }
    }

    /// The declared types that it names.
    pub fn declared(&self) -> Vec<TypeId> {
        match self {
            Self::Named(id) => vec![*id],
            _ => self.arguments().into_iter().flat_map(Self::declared).collect(),
        }
    }
}

impl TypeBody {
    /// The types that it is made of.
    pub fn parts(&self) -> impl Iterator<Item = &Type> {
        let (fields, alias) = match self {
            Self::Record(fields) => (fields.as_slice(), None),
            Self::Alias(ty) => (&[][..], Some(ty)),
        };
        fields.iter().map(|(field, _)| &field.ty).chain(alias)
    }
}

impl Scalar {
    /// Each one, with its name.
    pub const ALL: [(&str, Self); 15] = [
        ("bool", Self::Bool),
        ("u8", Self::Unsigned(8)),
        ("u16", Self::Unsigned(16)),
        ("u32", Self::Unsigned(32)),
        ("u64", Self::Unsigned(64)),
        ("u128", Self::Unsigned(128)),
        ("i8", Self::Signed(8)),
        ("i16", Self::Signed(16)),
        ("i32", Self::Signed(32)),
        ("i64", Self::Signed(64)),
        ("i128", Self::Signed(128)),
        ("f32", Self::Float(32)),
        ("f64", Self::Float(64)),
        ("String", Self::String),
        ("Json", Self::Json),
    ];

    /// The one called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(known, _)| *known == name).map(|&(_, scalar)| scalar)
    }

    /// Its name in the notation.
    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, known)| *known == self).map_or("", |(name, _)| name)
    }
}

fn commas<'a, T, D: Display>(items: &'a [T], spell: impl Fn(&'a T) -> D) -> String {
    items.iter().map(|item| spell(item).to_string()).collect::<Vec<_>>().join(", ")
}
