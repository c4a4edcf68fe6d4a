//! Payloads as JSON.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, IgnoredAny, MapAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};
use serde_json::to_string;
use serde_json::value::to_raw_value;

/// A payload type that can cross a process boundary: one with `Serialize` and `Deserialize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot cross a process boundary",
    note = "a payload that goes over a transport needs serde's `Serialize` and `Deserialize`"
)]
pub trait Portable: Serialize + DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Portable for T {}

/// A payload as JSON, or why it cannot be.
pub type Encoded = serde_json::Result<String>;

/// A protocol's messages as JSON. It is implemented only if every payload type is [`Portable`].
pub trait Codec: Sized {
    /// The payload, without the label.
    fn encode(&self) -> Encoded;
    /// The message of this kind with this payload.
    fn decode(kind: usize, json: &str) -> serde_json::Result<Self>;
}

/// How a message's one Rust value sits in its JSON payload.
#[derive(Clone, Copy)]
pub enum Shape {
    /// It is the payload.
    Whole,
    /// It is this field of an object.
    Field(&'static str),
    /// The same, and `None` is left out.
    Optional(&'static str),
}

impl Shape {
    /// The payload that holds `value`.
    pub fn encode<T: Serialize>(self, value: &T) -> Encoded {
        struct Object<T>(Option<(&'static str, T)>);
        impl<T: Serialize> Serialize for Object<T> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
            }
        }
        match self {
            Self::Whole => to_string(value),
            Self::Field(name) => to_string(&Object(Some((name, value)))),
            Self::Optional(name) => {
                let value = to_raw_value(value)?;
                to_string(&Object((value.get() != "null").then_some((name, value))))
            }
        }
    }

    /// The value in a payload. As with a derived struct, other fields are ignored.
    pub fn decode<T: DeserializeOwned>(self, json: &str) -> serde_json::Result<T> {
        let (Self::Field(name) | Self::Optional(name)) = self else {
            return serde_json::from_str(json);
        };
        let mut reader = serde_json::Deserializer::from_str(json);
        match (reader.deserialize_map(FieldOf(name, PhantomData))?, self) {
            (Some(value), _) => Ok(value),
            (None, Self::Optional(_)) => serde_json::from_str("null"),
            (None, _) => Err(de::Error::missing_field(name)),
        }
    }
}

/// Finds one field of an object.
struct FieldOf<T>(&'static str, PhantomData<T>);

impl<'de, T: DeserializeOwned> Visitor<'de> for FieldOf<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object with the field `{}`", self.0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Option<T>, A::Error> {
        let mut found = None;
        while let Some(key) = object.next_key::<String>()? {
            if key != self.0 {
                object.next_value::<IgnoredAny>()?;
            } else if found.replace(object.next_value()?).is_some() {
                return Err(de::Error::duplicate_field(self.0));
            }
        }
        Ok(found)
    }
}
