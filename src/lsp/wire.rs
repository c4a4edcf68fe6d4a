//! JSON-RPC messages behind `Content-Length` headers. A bad message spoils only itself.

use std::io::{self, BufRead, Read, Write};

use serde::Serialize;
use serde_json::{Value, json};

const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
pub const NOT_INITIALIZED: i32 = -32002;
pub const CANCELLED: i32 = -32800;

pub enum Message {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Response,
    Refused { id: Value, error: Error },
}

#[derive(Serialize)]
pub struct Error {
    code: i32,
    pub message: String,
}

impl Error {
    pub fn new(code: i32, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(INVALID_PARAMS, error)
    }
}

/// The next message, or `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    let (mut length, mut bytes) = (None, Vec::new());
    let length = loop {
        if input.read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&bytes).to_ascii_lowercase();
        bytes.clear();
        // A body that had no length, or too short a one, runs into the next header.
        match (line.rsplit_once("content-length:"), length) {
            (Some((_, number)), _) => length = number.trim().parse().ok(),
            (None, Some(length)) if line.trim().is_empty() => break length,
            (None, _) => {}
        }
    };
    // Memory grows with what arrives, whatever the header claims.
    let arrived = input.take(length).read_to_end(&mut bytes)?;
    Ok((arrived as u64 == length).then(|| parse(&bytes)))
}

fn parse(bytes: &[u8]) -> Message {
    let mut message: Value = match serde_json::from_slice(bytes) {
        Ok(message) => message,
        // The server has to know that it has missed an edit.
        Err(_) if String::from_utf8_lossy(bytes).contains("/didChange\"") => {
            json!({ "method": "textDocument/didChange" })
        }
        Err(error) => {
            return Message::Refused { id: Value::Null, error: Error::new(PARSE_ERROR, error) };
        }
    };
    let is_response = message.get("result").or(message.get("error")).is_some();
    let mut take = |key| message.get_mut(key).map(Value::take);
    match (take("id"), take("method"), take("params").unwrap_or_default()) {
        (Some(id), Some(Value::String(method)), params) => Message::Request { id, method, params },
        (None, Some(Value::String(method)), params) => Message::Notification { method, params },
        _ if is_response => Message::Response,
        (id, ..) => Message::Refused {
            id: id.unwrap_or_default(),
            error: Error::new(INVALID_REQUEST, "a message is an object with a `method`"),
        },
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    object([("method", method.into()), ("params", params)])
}

pub fn respond(id: &Value, outcome: Result<Value, Error>) -> io::Result<()> {
    let outcome = outcome.map_or_else(|error| ("error", json!(error)), |result| ("result", result));
    write(object([("id", id.clone()), outcome]))
}

/// Sends an object.
pub fn write(mut message: Value) -> io::Result<()> {
    message["jsonrpc"] = "2.0".into();
    let (body, mut out) = (message.to_string(), io::stdout().lock());
    write!(out, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    out.flush()
}

/// `json!` would copy the values.
fn object(fields: [(&str, Value); 2]) -> Value {
    fields.into_iter().collect()
}
