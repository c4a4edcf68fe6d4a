//! A protocol's `messages` module: its payload types, and the enum that the runtime moves.

use std::collections::BTreeSet;

use askama::Template;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::contract::type_groups;
use super::names::{self, Scope, Words};
use super::{docs, layout};
use crate::model::{
    Field, MessageId, Protocol, Scalar, Type, TypeBody, TypeDef, TypeId, Vocabulary,
};

/// What the module names besides the user's types.
const RESERVED: &[&str] =
    &["AnyMessage", "BTreeMap", "Box", "Json", "Option", "Portable", "String", "Vec"];
/// How a role's module reaches a type of this one.
const OUTSIDE: &str = "messages::";

#[derive(Template)]
#[template(path = "rust/messages.txt", escape = "none")]
pub struct Messages<'a> {
    types: Types<'a>,
    pub all: IndexMap<MessageId, Message<'a>, FxBuildHasher>,
}

/// A message, which carries one Rust value. Several fields make a struct.
pub struct Message<'a> {
    pub label: Words,
    /// Its variant of `AnyMessage`.
    pub variant: String,
    /// As the protocol writes it, for docs.
    pub spelling: String,
    pub fields: &'a [Field],
    /// The struct for several fields.
    record: Option<String>,
}

struct Types<'a> {
    vocabulary: &'a Vocabulary,
    declared: IndexMap<TypeId, String, FxBuildHasher>,
    /// Types with the same number contain one another by value, so a `Box` must come between.
    cycles: FxHashMap<TypeId, usize>,
    /// The user's own types that each type reaches. Its traits depend on theirs.
    foreign: FxHashMap<TypeId, BTreeSet<String>>,
}

#[derive(Template)]
#[template(path = "rust/record.txt", escape = "none")]
struct Record<'a> {
    name: &'a str,
    is_tuple: bool,
    fields: Vec<RecordField<'a>>,
    bounds: Vec<String>,
}

struct RecordField<'a> {
    docs: String,
    name: String,
    /// Its name in JSON, if that is another.
    key: Option<&'a str>,
    ty: String,
    is_optional: bool,
}

impl<'a> Messages<'a> {
    pub fn new(protocol: &'a Protocol) -> Self {
        let vocabulary = &*protocol.vocabulary;
        let transitions = protocol.roles.iter().flat_map(|role| role.machine.all_transitions());
        let ids = sorted(transitions.map(|transition| transition.action.message));
        let labels = sorted(ids.iter().map(|&id| vocabulary.message(id).label));
        let words =
            names::distinct(&Vec::from_iter(labels.iter().map(|&id| &**vocabulary.label(id))));
        let (mut type_names, mut variants) = (Scope::reserving(RESERVED), Scope::default());
        let types = Types::new(protocol, &mut type_names);
        let message = |id| {
            let message = vocabulary.message(id);
            let label = words[labels.partition_point(|&label| label < message.label)].clone();
            let message = Message {
                variant: variants.claim(label.camel.clone()),
                spelling: docs::code(&vocabulary.spell_message(id).to_string()),
                fields: &message.payload,
                record: (message.payload.len() > 1).then(|| type_names.claim(label.camel.clone())),
                label,
            };
            (id, message)
        };
        Self { all: ids.into_iter().map(message).collect(), types }
    }

    /// The type of the value that `message` carries, as a role's module writes it.
    pub fn value_type(&self, message: &Message) -> Option<String> {
        (!message.fields.is_empty()).then(|| self.carried(message, OUTSIDE))
    }

    /// The parameters of a method that sends `message`, and the value that it makes of them.
    pub fn arguments(&self, message: &Message) -> (Vec<String>, String) {
        let mut names = field_names(message.fields.iter());
        let is_tuple = message.fields.iter().all(|field| field.name.is_none());
        if is_tuple {
            let several = names.len() > 1;
            names.iter_mut().for_each(|name| {
                *name = format!("value{}", if several { name.as_str() } else { "" })
            });
        }
        let value = match (&message.record, names.join(", ")) {
            (Some(record), names) if is_tuple => format!("{OUTSIDE}{record}({names})"),
            (Some(record), names) => format!("{OUTSIDE}{record} {{ {names} }}"),
            (None, name) if name.is_empty() => "()".into(),
            (None, name) => name,
        };
        let parameter = |(name, field): (_, &Field)| {
            format!("{name}: {}", self.types.spell(&field.ty, OUTSIDE, None))
        };
        (names.iter().zip(message.fields).map(parameter).collect(), value)
    }

    fn carried(&self, message: &Message, prefix: &str) -> String {
        match (&message.record, message.fields.first()) {
            (Some(record), _) => format!("{prefix}{record}"),
            (None, Some(field)) => self.types.spell(&field.ty, prefix, None),
            (None, None) => "()".into(),
        }
    }

    /// Where the value of `message` sits in its JSON: the runtime's `Shape`.
    fn shape(&self, message: &Message) -> String {
        match message.fields {
            [Field { name: Some(name), ty }] if self.types.is_optional(ty) => {
                format!("Optional({name:?})")
            }
            [Field { name: Some(name), .. }] => format!("Field({name:?})"),
            _ => "Whole".into(),
        }
    }

    /// The user's own types in all the messages.
    fn bounds(&self) -> Vec<String> {
        let fields = self.all.values().flat_map(|message| message.fields);
        Vec::from_iter(self.types.foreign_in(fields.map(|field| &field.ty)))
    }

    /// The doc comment and the declaration of each type.
    fn declarations(&self) -> impl Iterator<Item = (String, String)> {
        let (types, vocabulary) = (&self.types, self.types.vocabulary);
        let declared = types.declared.iter().map(move |(&id, name)| {
            let TypeDef { span, body, name: written } = vocabulary.type_def(id);
            let fallback = format!("The protocol's `{written}`.");
            let docs = vocabulary.docs(*span).filter(|docs| !docs.trim().is_empty());
            let item = match body {
                TypeBody::Alias(ty) => format!("pub type {name} = {};", types.spell(ty, "", None)),
                TypeBody::Record(fields) => {
                    let fields = fields.iter().map(|(field, span)| (field, vocabulary.docs(*span)));
                    types.record(name, Some(id), fields.collect())
                }
            };
            (docs::comment("///", docs.or(Some(&fallback)), false), item)
        });
        declared.chain(self.all.values().filter_map(move |message| {
            let fields = message.fields.iter().map(|field| (field, None)).collect();
            let item = types.record(message.record.as_ref()?, None, fields);
            Some((format!("/// The payload of `{}`.\n", message.spelling), item))
        }))
    }
}

impl<'a> Types<'a> {
    fn new(protocol: &'a Protocol, scope: &mut Scope) -> Self {
        let (vocabulary, ids) = (&*protocol.vocabulary, protocol.types());
        let words =
            names::distinct(&Vec::from_iter(ids.iter().map(|&id| &*vocabulary.type_def(id).name)));
        let declared = ids.iter().zip(words).map(|(&id, words)| (id, scope.claim(words.camel)));
        let cycles = type_groups(vocabulary, &ids, held_by_value).into_iter().enumerate();
        let mut types = Self {
            vocabulary,
            declared: declared.collect(),
            cycles: cycles
                .flat_map(|(at, group)| group.into_iter().map(move |id| (id, at)))
                .collect(),
            foreign: FxHashMap::default(),
        };
        for group in type_groups(vocabulary, &ids, Type::declared) {
            let reached =
                types.foreign_in(group.iter().flat_map(|&id| vocabulary.type_def(id).body.parts()));
            types.foreign.extend(group.into_iter().map(|id| (id, reached.clone())));
        }
        types
    }

    /// `ty` in Rust, with `prefix` before declared types, as a field of the record `holder`.
    fn spell(&self, ty: &Type, prefix: &str, holder: Option<TypeId>) -> String {
        let (head, holder) = match ty {
            Type::Scalar(scalar) => (Scalar::name(*scalar).into(), None),
            Type::Unit => ("()".into(), None),
            Type::Vec(_) => ("Vec".into(), None),
            Type::Option(_) => ("Option".into(), holder),
            Type::Map(..) => ("BTreeMap".into(), None),
            Type::Foreign(path, _) => (names::path(path), None),
            Type::Named(id)
                if holder.is_some_and(|holder| self.cycles[&holder] == self.cycles[id]) =>
            {
                (format!("Box<{}>", self.declared[id]), None)
            }
            Type::Named(id) => (format!("{prefix}{}", self.declared[id]), None),
        };
        let arguments =
            Vec::from_iter(ty.arguments().into_iter().map(|ty| self.spell(ty, prefix, holder)));
        if arguments.is_empty() { head } else { format!("{head}<{}>", arguments.join(", ")) }
    }

    fn foreign_in<'t>(&self, types: impl Iterator<Item = &'t Type>) -> BTreeSet<String> {
        let (mut pending, mut found) = (Vec::from_iter(types), BTreeSet::new());
        while let Some(ty) = pending.pop() {
            match ty {
                Type::Named(id) => {
                    found.extend(self.foreign.get(id).into_iter().flatten().cloned())
                }
                // A bound on a type that holds the one being defined would rest on itself.
                Type::Foreign(..)
                    if ty.declared().iter().all(|id| self.foreign.contains_key(id)) =>
                {
                    found.insert(self.spell(ty, "", None));
                }
                _ => pending.extend(ty.arguments()),
            }
        }
        found
    }

    fn is_optional(&self, mut ty: &'a Type) -> bool {
        while let Type::Named(id) = ty
            && let TypeBody::Alias(meaning) = &self.vocabulary.type_def(*id).body
        {
            ty = meaning;
        }
        matches!(ty, Type::Option(_))
    }

    fn record(
        &self,
        name: &str,
        id: Option<TypeId>,
        fields: Vec<(&Field, Option<&str>)>,
    ) -> String {
        let bounds = match id {
            Some(id) => self.foreign[&id].clone(),
            None => self.foreign_in(fields.iter().map(|(field, _)| &field.ty)),
        };
        let names = field_names(fields.iter().map(|&(field, _)| field));
        let is_tuple = fields.iter().any(|(field, _)| field.name.is_none());
        let fields = fields.into_iter().zip(names).map(|((field, docs), name)| RecordField {
            docs: docs::comment("    ///", docs, false),
            key: field.name.as_deref().filter(|&key| key != name),
            name,
            ty: self.spell(&field.ty, "", id),
            is_optional: matches!(field.ty, Type::Option(_)),
        });
        Record { name, is_tuple, fields: fields.collect(), bounds: Vec::from_iter(bounds) }
            .to_string()
    }
}

impl Record<'_> {
    fn tuple(&self) -> String {
        let fields = Vec::from_iter(self.fields.iter().map(|field| format!("pub {}", field.ty)));
        layout::tuple("", &format!("pub struct {}", self.name), &fields, ';')
    }
}

/// Each field's identifier, or else its position.
fn field_names<'f>(fields: impl Iterator<Item = &'f Field>) -> Vec<String> {
    let mut scope = Scope::default();
    let name = |(at, field): (usize, &Field)| match &field.name {
        Some(name) => scope.claim(names::snake(name)),
        None => at.to_string(),
    };
    fields.enumerate().map(name).collect()
}

fn held_by_value(ty: &Type) -> Vec<TypeId> {
    match ty {
        Type::Named(id) => vec![*id],
        Type::Option(inner) => held_by_value(inner),
        _ => Vec::new(),
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items
}
