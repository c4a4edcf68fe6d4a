//! Payload types and messages.

use smol_str::SmolStr;

use super::{Resolver, Table};
use crate::automaton::components;
use crate::diagnostic::{Diagnostic, count};
use crate::model::{Field, MessageId, Scalar, Type, TypeBody, TypeDef};
use crate::source::Span;
use crate::syntax::ast::{self, Item, ItemKind, Name};

const GENERICS: [&str; 3] = ["Vec", "Option", "Map"];

/// What other languages call the built-in types.
const SYNONYMS: [(&str, &str); 10] = [
    ("int", "i64"),
    ("usize", "u64"),
    ("isize", "i64"),
    ("float", "f64"),
    ("double", "f64"),
    ("str", "String"),
    ("boolean", "bool"),
    ("List", "Vec"),
    ("HashMap", "Map"),
    ("BTreeMap", "Map"),
];

impl Resolver<'_> {
    /// Fills in the vocabulary's types.
    pub(super) fn types(&mut self, items: &[&Item]) {
        let (mut table, mut declared) = (Table::default(), Vec::new());
        for &item in items {
            let (ItemKind::Record(name, _) | ItemKind::Alias(name, _)) = &item.kind else {
                continue;
            };
            if Scalar::named(&name.text).is_some() || GENERICS.contains(&name.text.as_str()) {
                let message = format!("`{}` is a built-in type", name.text);
                self.report(
                    Diagnostic::error("duplicate-name", name.span, message)
                        .help("choose another name"),
                );
            } else if table.declare(name, self.diagnostics) {
                self.vocabulary.type_names.insert(name.text.clone());
                declared.push((item, name));
            }
        }
        let mut keys = Vec::new();
        for (item, name) in declared {
            let body = match &item.kind {
                ItemKind::Record(_, fields) => {
                    let places = fields.iter().map(place);
                    TypeBody::Record(
                        self.fields(fields, &mut keys).into_iter().zip(places).collect(),
                    )
                }
                ItemKind::Alias(_, ty) => TypeBody::Alias(self.ty(ty, &mut keys)),
                _ => continue,
            };
            self.vocabulary.types.push(TypeDef { name: name.text.clone(), span: item.span, body });
        }
        self.reject_endless_types();
        self.check_keys(keys);
    }

    /// The id of a message. One that has an error still gets an id.
    pub fn message(&mut self, message: &ast::Message) -> MessageId {
        let payload = match &message.payload {
            Some(fields) => {
                let mut keys = Vec::new();
                let fields = self.fields(fields, &mut keys);
                self.check_keys(keys);
                fields
            }
            None => Vec::from_iter(self.bare_payload(&message.label)),
        };
        self.vocabulary.intern(&message.label.text, payload.into())
    }

    fn bare_payload(&mut self, label: &Name) -> Option<Field> {
        if let Some(ty) = self.vocabulary.find_type(&label.text) {
            return Some(Field { name: None, ty });
        }
        let declared = self.vocabulary.type_names.iter().map(SmolStr::as_str);
        let near =
            self.speller.nearest(&label.text, usize::from(label.text.len() > 2), declared)?;
        let (text, span) = (&label.text, label.span);
        let message =
            format!("`{text}` carries nothing, but it is spelt almost like the type `{near}`");
        let help = format!("did you mean `{near}`? If not, write `{text}()`");
        self.report(Diagnostic::warning("near-miss", span, message).help(help));
        None
    }

    fn fields(&mut self, fields: &[ast::Field], keys: &mut Vec<(Type, Span)>) -> Vec<Field> {
        let mut names = Table::default();
        for name in fields.iter().filter_map(|field| field.name.as_ref()) {
            names.declare(name, self.diagnostics);
        }
        if let Some(odd) =
            fields.iter().find(|field| field.name.is_some() != fields[0].name.is_some())
        {
            let error = Diagnostic::error(
                "bad-type",
                place(odd),
                "some values of this payload have names and some do not",
            );
            self.report(
                error.help("name all of them, as in `Offer(goal: String, ttl: u32)`, or none"),
            );
        }
        let field = |field: &ast::Field| Field {
            name: field.name.as_ref().map(|name| name.text.clone()),
            ty: self.ty(&field.ty, keys),
        };
        fields.iter().map(field).collect()
    }

    /// Map keys go to `keys`, to be checked once every alias is known.
    fn ty(&mut self, ty: &ast::Type, keys: &mut Vec<(Type, Span)>) -> Type {
        let arguments: Vec<_> =
            ty.arguments.iter().map(|argument| self.ty(argument, keys)).collect();
        let name = match ty.path.as_slice() {
            [] => return Type::Unit,
            [name] => name,
            path => {
                let path: Vec<_> = path.iter().map(|part| part.text.as_str()).collect();
                return Type::Foreign(path.join("::").into(), arguments.into());
            }
        };
        let plain = self.vocabulary.find_type(&name.text);
        let boxed = |ty: &Type| Box::new(ty.clone());
        let expected = match (name.text.as_str(), arguments.as_slice(), plain) {
            (_, [], Some(plain)) => return plain,
            ("Vec", [item], _) => return Type::Vec(boxed(item)),
            ("Option", [item], _) => return Type::Option(boxed(item)),
            ("Map", [key, value], _) => {
                keys.push((key.clone(), ty.arguments[0].span));
                return Type::Map(boxed(key), boxed(value));
            }
            ("Vec" | "Option", ..) => 1,
            ("Map", ..) => 2,
            (.., Some(_)) => 0,
            (.., None) => return self.unknown_type(name),
        };
        let message = format!(
            "`{}` takes {} in `<…>`, not {}",
            name.text,
            count(expected, "type"),
            arguments.len()
        );
        self.report(Diagnostic::error("bad-type", ty.span, message));
        Type::Scalar(Scalar::String)
    }

    fn unknown_type(&mut self, name: &Name) -> Type {
        let built_in = Scalar::ALL.iter().map(|(name, _)| *name).chain(GENERICS);
        let known = built_in.chain(self.vocabulary.type_names.iter().map(SmolStr::as_str));
        let mut error = self.speller.unknown("unknown-type", "type", name, known);
        if let Some((_, ours)) =
            SYNONYMS.iter().find(|(theirs, _)| name.text.eq_ignore_ascii_case(theirs))
        {
            error.help = Some(format!("did you mean `{ours}`?"));
        }
        let name = &name.text;
        error.help.get_or_insert_with(|| {
            format!("declare `message {name} {{ … }}`, or name a Rust type of your own with `type {name} = crate::{name}`")
        });
        self.report(error);
        Type::Scalar(Scalar::String)
    }

    /// Rust expands an alias, so only a `message` can close a cycle of types.
    fn reject_endless_types(&mut self) {
        let types = &mut self.vocabulary.types;
        let named = |id: u32| match &types[id as usize].body {
            TypeBody::Alias(ty) => ty.declared(),
            TypeBody::Record(_) => Vec::new(),
        };
        let successors = |id| named(id).into_iter().map(|next| next.index() as u32);
        let mut endless = Vec::new();
        components(types.len(), successors, |members| {
            if members.len() > 1 || successors(members[0]).any(|next| next == members[0]) {
                endless.push(members[0] as usize);
            }
        });
        for index in endless {
            let TypeDef { name, span, .. } = &types[index];
            let error = Diagnostic::error(
                "bad-type",
                *span,
                format!("the type `{name}` is defined by itself"),
            );
            self.diagnostics.push(error.help("a type that contains itself has to be a `message`"));
        }
    }

    fn check_keys(&mut self, keys: Vec<(Type, Span)>) {
        // An alias that is further than this from its meaning is in a cycle, or as good as.
        const HOPS: usize = 100;
        for (key, span) in keys {
            let aliases = std::iter::successors(Some(&key), |ty| match ty {
                Type::Named(id) => match &self.vocabulary.type_def(*id).body {
                    TypeBody::Alias(next) => Some(next),
                    TypeBody::Record(_) => None,
                },
                _ => None,
            });
            use Scalar::{Bool, Signed, String, Unsigned};
            if !matches!(
                aliases.take(HOPS).last(),
                Some(Type::Scalar(Bool | Unsigned(_) | Signed(_) | String) | Type::Foreign(..))
            ) {
                let error =
                    Diagnostic::error("bad-type", span, "this type cannot be the key of a `Map`");
                self.report(
                    error.help(
                        "a map travels as a JSON object, so use `String`, an integer or `bool`",
                    ),
                );
            }
        }
    }
}

fn place(field: &ast::Field) -> Span {
    field.name.as_ref().map_or(field.ty.span, |name| name.span.to(field.ty.span))
}
