//! Checks JSON against declared types as it is parsed, without building it.
//!
//! It accepts what generated code would: unknown fields are ignored, and an `Option` may be absent.

use std::cell::RefCell;
use std::fmt;

use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use crate::model::{Field, MessageId, Scalar, Type, TypeBody, Vocabulary};
use crate::source::Span;

pub fn check(vocabulary: &Vocabulary, message: MessageId, json: &str) -> Result<(), String> {
    let shape = match &*vocabulary.message(message).payload {
        [] => Shape::Nothing,
        [Field { name: None, ty }] => Shape::of(vocabulary, ty),
        fields @ [Field { name: None, .. }, ..] => Shape::Tuple(fields),
        fields => Shape::Object(Fields::Payload(fields)),
    };
    let path = RefCell::default();
    let mut parser = serde_json::Deserializer::from_str(json);
    let checked = Check { vocabulary, shape, path: &path }.deserialize(&mut parser);
    checked.and_then(|()| parser.end()).map_err(|error| {
        let path: String = path.take().into_iter().rev().collect();
        format!("payload{path}: {:.200}", without_position(&error))
    })
}

/// The message of `error`, whose line and column would be mistaken for those of the log.
pub fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let text = text.rsplit_once(" at line ").map_or(text.as_str(), |(message, _)| message);
    text.into()
}

#[derive(Clone, Copy)]
struct Check<'a> {
    vocabulary: &'a Vocabulary,
    shape: Shape<'a>,
    /// The way to a fault, innermost step first. It is written as the error unwinds.
    path: &'a RefCell<Vec<String>>,
}

#[derive(Clone, Copy)]
enum Shape<'a> {
    /// `null`, `{}` or `[]`.
    Nothing,
    Scalar(Scalar),
    Optional(&'a Type),
    List(&'a Type),
    Map(&'a Type, &'a Type),
    Tuple(&'a [Field]),
    Object(Fields<'a>),
}

#[derive(Clone, Copy)]
enum Fields<'a> {
    Payload(&'a [Field]),
    Record(&'a [(Field, Span)]),
}

impl<'a> Shape<'a> {
    fn of(vocabulary: &'a Vocabulary, mut ty: &'a Type) -> Self {
        loop {
            return match ty {
                Type::Scalar(scalar) => Self::Scalar(*scalar),
                Type::Unit => Self::Nothing,
                Type::Vec(item) => Self::List(item),
                Type::Option(item) => Self::Optional(item),
                Type::Map(key, value) => Self::Map(key, value),
                // Only its owner knows what it looks like.
                Type::Foreign(..) => Self::Scalar(Scalar::Json),
                Type::Named(id) => match &vocabulary.type_def(*id).body {
                    TypeBody::Record(fields) => Self::Object(Fields::Record(fields)),
                    TypeBody::Alias(other) => {
                        ty = other;
                        continue;
                    }
                },
            };
        }
    }
}

impl<'a> Fields<'a> {
    fn get(self, index: usize) -> Option<(&'a str, &'a Type)> {
        let field = match self {
            Self::Payload(fields) => fields.get(index)?,
            Self::Record(fields) => &fields.get(index)?.0,
        };
        Some((field.name.as_deref()?, &field.ty))
    }

    fn from(self, start: usize) -> impl Iterator<Item = (usize, &'a str, &'a Type)> {
        (start..).map_while(move |index| self.get(index).map(|(name, ty)| (index, name, ty)))
    }
}

impl<'a> Check<'a> {
    fn of(self, ty: &'a Type) -> Self {
        Self { shape: Shape::of(self.vocabulary, ty), ..self }
    }

    fn at<T, E>(self, result: Result<T, E>, step: impl FnOnce() -> String) -> Result<T, E> {
        result.inspect_err(|_| self.path.borrow_mut().push(step()))
    }

    fn object<'de, A: MapAccess<'de>>(
        self,
        fields: Fields<'a>,
        mut map: A,
    ) -> Result<(), A::Error> {
        // Fields mostly come in the order declared, and then need no search and no list.
        let (mut in_order, mut others) = (0, Vec::new());
        while let Some(key) = map.next_key_seed(Key(fields, in_order))? {
            let Some((index, name, ty)) = key else {
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            self.at(map.next_value_seed(self.of(ty)), || format!(".{name}"))?;
            if index == in_order {
                in_order += 1;
            } else {
                others.push(index);
            }
        }
        let may_be_absent = |ty| matches!(self.of(ty).shape, Shape::Optional(_));
        match fields.from(in_order).find(|(at, _, ty)| !others.contains(at) && !may_be_absent(ty)) {
            Some((_, name, _)) => Err(de::Error::custom(format_args!("missing field `{name}`"))),
            None => Ok(()),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Check<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        fn read<'de, T: Deserialize<'de>, D: Deserializer<'de>>(parser: D) -> Result<(), D::Error> {
            T::deserialize(parser).map(drop)
        }
        match self.shape {
            Shape::Scalar(Scalar::Bool) => read::<bool, D>(parser),
            Shape::Scalar(Scalar::Unsigned(8)) => read::<u8, D>(parser),
            Shape::Scalar(Scalar::Unsigned(16)) => read::<u16, D>(parser),
            Shape::Scalar(Scalar::Unsigned(32)) => read::<u32, D>(parser),
            Shape::Scalar(Scalar::Unsigned(64)) => read::<u64, D>(parser),
            Shape::Scalar(Scalar::Unsigned(_)) => read::<u128, D>(parser),
            Shape::Scalar(Scalar::Signed(8)) => read::<i8, D>(parser),
            Shape::Scalar(Scalar::Signed(16)) => read::<i16, D>(parser),
            Shape::Scalar(Scalar::Signed(32)) => read::<i32, D>(parser),
            Shape::Scalar(Scalar::Signed(64)) => read::<i64, D>(parser),
            Shape::Scalar(Scalar::Signed(_)) => read::<i128, D>(parser),
            Shape::Scalar(Scalar::Float(_)) => read::<f64, D>(parser),
            Shape::Scalar(Scalar::Json) => read::<IgnoredAny, D>(parser),
            Shape::Optional(_) => parser.deserialize_option(self),
            _ => parser.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Check<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape {
            Shape::Nothing => f.write_str("no payload"),
            Shape::Scalar(scalar) => f.write_str(scalar.name()),
            Shape::Optional(ty) => f.write_str(&self.vocabulary.spell_type(ty)),
            Shape::List(_) => f.write_str("an array"),
            Shape::Tuple(fields) => write!(f, "an array of {} values", fields.len()),
            Shape::Map(..) | Shape::Object(_) => f.write_str("an object"),
        }
    }

    fn visit_none<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_some<D: Deserializer<'de>>(mut self, parser: D) -> Result<(), D::Error> {
        while let Shape::Optional(ty) = self.shape {
            self = self.of(ty);
        }
        self.deserialize(parser)
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        match self.shape {
            Shape::Nothing => Ok(()),
            _ => Err(E::invalid_type(de::Unexpected::Unit, &self)),
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        match self.shape {
            Shape::Scalar(Scalar::String) => Ok(()),
            _ => Err(E::invalid_type(de::Unexpected::Str(&format!("{text:.40}")), &self)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (rest, fields) = match self.shape {
            Shape::List(item) => (Some(item), &[][..]),
            Shape::Tuple(fields) => (None, fields),
            Shape::Nothing => (None, &[][..]),
            _ => return Err(de::Error::invalid_type(de::Unexpected::Other("array"), &self)),
        };
        let mut length = 0;
        while let Some(ty) = rest.or(fields.get(length).map(|field| &field.ty))
            && self.at(items.next_element_seed(self.of(ty)), || format!("[{length}]"))?.is_some()
        {
            length += 1;
        }
        while rest.is_none()
            && length >= fields.len()
            && items.next_element::<IgnoredAny>()?.is_some()
        {
            length += 1;
        }
        match rest.is_some() || length == fields.len() {
            true => Ok(()),
            false => Err(de::Error::invalid_length(length, &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        match self.shape {
            Shape::Object(fields) => self.object(fields, map),
            Shape::Map(key, value) => {
                while map.next_key_seed(self.of(key))?.is_some() {
                    self.at(map.next_value_seed(self.of(value)), || ".*".into())?;
                }
                Ok(())
            }
            Shape::Nothing if map.next_key::<IgnoredAny>()?.is_none() => Ok(()),
            _ => Err(de::Error::invalid_type(de::Unexpected::Other("object"), &self)),
        }
    }
}

/// Finds the field that a key names, looking first at this position.
struct Key<'a>(Fields<'a>, usize);

impl<'de, 'a> DeserializeSeed<'de> for Key<'a> {
    type Value = Option<(usize, &'a str, &'a Type)>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl<'a> Visitor<'_> for Key<'a> {
    type Value = Option<(usize, &'a str, &'a Type)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        let Self(fields, next) = self;
        Ok(fields.from(next).chain(fields.from(0).take(next)).find(|(_, name, _)| *name == key))
    }
}
