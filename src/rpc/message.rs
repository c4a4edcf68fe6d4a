//! Reading and writing single JSON-RPC 2.0 messages.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Line;
use super::json::{Object, Unambiguous};

/// The notification by which MCP withdraws a request.
pub const CANCELLED: &str = "notifications/cancelled";
/// Ids are kept while their requests are open, so they have a limit of their own.
const LONGEST_ID: usize = 512;

/// Error codes.
pub mod code {
    /// The line is not JSON.
    pub const PARSE_ERROR: i32 = -32700;
    /// The request is malformed, or not allowed.
    pub const INVALID_REQUEST: i32 = -32600;
    /// Nothing handles the method.
    pub const METHOD_NOT_FOUND: i32 = -32601;
    /// The request was fine, but no answer to it can be had.
    pub const INTERNAL_ERROR: i32 = -32603;
    /// The requester withdrew it. The Language Server Protocol uses the same code.
    pub const CANCELLED: i32 = -32800;
    /// No answer came in time. The official MCP libraries use the same code.
    pub const TIMED_OUT: i32 = -32001;
}

/// A well-formed message.
#[derive(Debug)]
pub struct Message<'a> {
    /// What kind it is; never [`Traffic::Eof`].
    pub traffic: Traffic,
    /// Its id. A notification has none, nor has an error about a line that could not be read.
    pub id: Option<Id>,
    /// Its `params`, `result` or `error`.
    pub body: Option<&'a RawValue>,
    /// All of it, as it was written.
    pub text: &'a str,
}

/// A kind of traffic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Traffic {
    /// A call of this method that expects a reply.
    Request(String),
    /// A call of this method that expects none.
    Notification(String),
    /// A reply that reports success.
    Result,
    /// A reply that reports failure.
    Error,
    /// The end of the sender's stream.
    Eof,
}

/// The id of a request. Two are equal if a peer could echo one as the other, as `1.0` and `1`.
#[derive(Clone, Debug)]
pub struct Id {
    json: String,
    canonical: String,
}

/// A line that is not a message.
#[derive(Debug)]
pub struct Malformed {
    /// Why not.
    pub reason: String,
    /// The error code that fits.
    pub code: i32,
    /// Its id, if that much could be read.
    pub id: Option<Id>,
    /// Whether it was seen to have a method, and so is no reply.
    pub is_call: bool,
    oversized: bool,
}

impl<'a> Message<'a> {
    /// Reads the envelope of a message. The body is only checked to be JSON.
    pub fn read(line: Line<'a>) -> Result<Self, Malformed> {
        let mut object = Object::default();
        // Even the start of a broken line may tell whom to answer.
        let start = line.trimmed().utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let read = object.read(start);
        let malformed = |code, reason| Malformed {
            reason,
            code,
            id: object.get("id").ok().flatten().and_then(Id::read),
            is_call: !matches!(object.get("method"), Ok(None)),
            oversized: line.oversized,
        };
        let text = line.text().map_err(|reason| malformed(code::PARSE_ERROR, reason))?;
        let message = match read {
            Ok(()) => Self::of(&object, text),
            Err(_)
                if text.starts_with("[{")
                    || serde_json::from_str::<Vec<&RawValue>>(text).is_ok() =>
            {
                Err("it is a batch; send one message on each line".into())
            }
            Err(error) if error.is_data() => Err("it is not a JSON object".into()),
            Err(error) => {
                return Err(malformed(code::PARSE_ERROR, format!("it is not JSON: {error}")));
            }
        };
        message.map_err(|reason| malformed(code::INVALID_REQUEST, reason))
    }

    /// As [`read`](Self::read), from text.
    pub fn parse(text: &'a str) -> Result<Self, Malformed> {
        Self::read(Line { bytes: text.as_bytes(), oversized: false })
    }

    /// As [`read`](Self::read), but also refuses a repeated key at any depth.
    pub fn read_strictly(line: Line<'a>) -> Result<Self, Malformed> {
        let message = Self::read(line)?;
        match serde_json::from_str(message.text) {
            Ok(Unambiguous) => Ok(message),
            Err(error) => Err(message.malformed(error.to_string())),
        }
    }

    fn malformed(&self, reason: String) -> Malformed {
        let (id, is_call) = (self.id.clone(), self.traffic.method().is_some());
        Malformed { reason, code: code::INVALID_REQUEST, id, is_call, oversized: false }
    }

    /// The request that this message withdraws, if it is a cancellation.
    pub fn cancels(&self) -> Option<Id> {
        if !matches!(&self.traffic, Traffic::Notification(method) if method == CANCELLED) {
            return None;
        }
        let mut params = Object::default();
        params.read(self.body?.get()).ok()?;
        Id::read(params.get("requestId").ok()??)
    }

    fn of(object: &Object<'a>, text: &'a str) -> Result<Self, String> {
        let string = |raw: &RawValue| serde_json::from_str::<String>(raw.get()).ok();
        if object.get("jsonrpc")?.and_then(string).as_deref() != Some("2.0") {
            return Err(r#"it lacks "jsonrpc": "2.0""#.into());
        }
        let (written, params) = (object.get("id")?, object.get("params")?);
        let id = written.and_then(Id::read);
        let (traffic, body) =
            match (object.get("method")?, object.get("result")?, object.get("error")?) {
                (Some(method), None, None) => {
                    let method = string(method).ok_or("its method is not a string")?;
                    let kind = if id.is_some() { Traffic::Request } else { Traffic::Notification };
                    (kind(method), params)
                }
                (None, result @ Some(_), None) => (Traffic::Result, result),
                (None, None, error @ Some(_)) => (Traffic::Error, error),
                _ => return Err("it needs exactly one of `method`, `result` and `error`".into()),
            };
        let lacks_id = match traffic {
            Traffic::Result => id.is_none(),
            Traffic::Notification(_) => written.is_some(),
            _ => false,
        };
        if lacks_id {
            return Err(format!(
                "its id is not a number or a string of at most {LONGEST_ID} bytes"
            ));
        }
        Ok(Self { traffic, id, body, text })
    }
}

impl Malformed {
    /// The request that it was meant to answer. Some servers write the id last, so a reply that
    /// was cut off before its id is taken to answer the `awaited` one.
    pub fn answers(&self, awaited: Option<&Id>) -> Option<Id> {
        let guess = awaited.filter(|_| self.oversized);
        self.id.as_ref().or(guess).filter(|_| !self.is_call).cloned()
    }
}

impl Traffic {
    /// The method of a request or a notification.
    pub fn method(&self) -> Option<&str> {
        match self {
            Self::Request(method) | Self::Notification(method) => Some(method),
            Self::Result | Self::Error | Self::Eof => None,
        }
    }

    /// Whether it answers a request.
    pub fn is_reply(&self) -> bool {
        matches!(self, Self::Result | Self::Error)
    }
}

/// As in a `jsonrpc` block, with a long method cut short.
impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(method) => write!(f, "request \"{method:.200}\""),
            Self::Notification(method) => write!(f, "notification \"{method:.200}\""),
            Self::Result => f.write_str("result"),
            Self::Error => f.write_str("error"),
            Self::Eof => f.write_str("eof"),
        }
    }
}

impl Id {
    fn read(raw: &RawValue) -> Option<Self> {
        let json = Some(raw.get()).filter(|json| json.len() <= LONGEST_ID)?;
        let canonical = match json.starts_with('"') {
            true => format!("\"{}", serde_json::from_str::<String>(json).ok()?),
            // JavaScript echoes the nearest double, and `-0` as `0`.
            false => (json.parse::<f64>().ok()? + 0.0).to_string(),
        };
        Some(Self { json: json.into(), canonical })
    }
}

impl From<u64> for Id {
    fn from(number: u64) -> Self {
        Self { json: number.to_string(), canonical: (number as f64).to_string() }
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.canonical == other.canonical
    }
}

impl Eq for Id {}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.canonical.hash(state);
    }
}

/// As JSON.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}

/// Messages as text, without the line feed.
pub mod write {
    use serde_json::json;

    use super::{CANCELLED, Id, Value};

    /// A request, or without an id a notification. `null` stands for no params.
    pub fn call(id: Option<&Id>, method: &str, params: &Value) -> String {
        let id = id.map(|id| format!(r#","id":{id}"#)).unwrap_or_default();
        let params =
            if params.is_null() { String::new() } else { format!(r#","params":{params}"#) };
        format!(r#"{{"jsonrpc":"2.0"{id},"method":{}{params}}}"#, json!(method))
    }

    /// A reply that reports success.
    pub fn result(id: &Id, result: &Value) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
    }

    /// A reply that reports failure. `error` is as [`fault`] makes it.
    pub fn error(id: Option<&Id>, error: &Value) -> String {
        let id = id.map_or("null", |id| &id.json);
        format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
    }

    /// The body of an error.
    pub fn fault(code: i32, message: &str) -> Value {
        json!({ "code": code, "message": message })
    }

    /// The notification that withdraws a request.
    pub fn cancel(id: &Id, reason: &str) -> String {
        let params = format!(r#"{{"requestId":{id},"reason":{}}}"#, json!(reason));
        format!(r#"{{"jsonrpc":"2.0","method":"{CANCELLED}","params":{params}}}"#)
    }

    /// Adds a message to a stream, as one line. In JSON a carriage return can only be space, but
    /// Python ends a line there, and would find messages hidden inside this one.
    pub fn line(stream: &mut Vec<u8>, message: &str) {
        message.split('\r').for_each(|part| stream.extend_from_slice(part.as_bytes()));
        stream.push(b'\n');
    }
}
