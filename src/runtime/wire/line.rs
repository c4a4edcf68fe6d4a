//! One line of the wire format.

use std::fmt::Display;

use serde::de::Error as _;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::VERSION;
use crate::contract::{Digest, Protocol};
use crate::runtime::{Cause, Failure, Frame};

/// What one role can say to another.
#[derive(Clone, Debug)]
pub enum Line {
    /// Who is speaking, and to whom. It comes first.
    Hello(Box<Hello>),
    /// A version of the protocol that the receiver does not run.
    Contracts(Box<Protocol>),
    /// News of a role that the receiver may have no connection to.
    Joined(Box<Member>),
    /// A message of the protocol.
    Frame(Frame),
    /// The sender has nothing more for the receiver. It is answered in kind.
    End,
    /// The session has failed.
    Failed(Box<Failure>),
}

/// The first line on a connection, in each direction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// The [version](VERSION) of the wire format.
    pub wire: u32,
    /// The session's id.
    pub session: String,
    /// The protocol's name.
    pub protocol: String,
    /// The [hash](Protocol::hash) of the sender's version of the protocol.
    pub hash: Digest,
    /// The sender's role.
    pub from: String,
    /// The role that the sender takes the receiver for.
    pub to: String,
}

/// A role that has come to the session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Its name.
    pub role: String,
    /// The hash of its version of the protocol.
    pub hash: Digest,
}

/// Every key that a line may have. Unlike an enum, this is read in one pass.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Keys {
    label: Option<String>,
    payload: Option<Box<RawValue>>,
    hello: Option<Box<Hello>>,
    contracts: Option<Box<Protocol>>,
    joined: Option<Box<Member>>,
    #[serde(default)]
    end: bool,
    failed: Option<Box<Failure>>,
}

impl Line {
    /// Reads a line, with or without its line break. Keys that it does not know are ignored.
    pub fn decode(line: &[u8]) -> serde_json::Result<Self> {
        let text = str::from_utf8(line).map_err(serde_json::Error::custom)?;
        // serde would also read a struct from an array.
        if !text.trim_ascii_start().starts_with('{') {
            return Err(serde_json::Error::custom("expected a JSON object"));
        }
        let Keys { label, payload, hello, contracts, joined, end, failed } =
            serde_json::from_str(text)?;
        Ok(match (label, hello, contracts, joined, end, failed) {
            (Some(label), None, None, None, false, None) => {
                Self::Frame(Frame { label: label.into(), payload })
            }
            (None, Some(hello), None, None, false, None) => Self::Hello(hello),
            (None, None, Some(protocol), None, false, None) => Self::Contracts(protocol),
            (None, None, None, Some(member), false, None) => Self::Joined(member),
            (None, None, None, None, true, None) => Self::End,
            (None, None, None, None, false, Some(failure)) => Self::Failed(failure),
            _ => {
                return Err(serde_json::Error::custom(
                    "expected exactly one of the keys label, hello, contracts, joined, end and failed",
                ));
            }
        })
    }

    /// Appends the line and its line break.
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Hello(hello) => put(out, r#"{"hello":"#, hello),
            Self::Contracts(protocol) => put(out, r#"{"contracts":"#, protocol),
            Self::Joined(member) => put(out, r#"{"joined":"#, member),
            Self::End => put(out, r#"{"end":"#, &true),
            Self::Failed(failure) => put(out, r#"{"failed":"#, failure),
            Self::Frame(Frame { label, payload }) => {
                return encode_frame(label, payload.as_deref().map(RawValue::get), out);
            }
        }
        out.extend_from_slice(b"}\n");
    }
}

pub fn encode_frame(label: &str, payload: Option<&str>, out: &mut Vec<u8>) {
    put(out, r#"{"label":"#, &label);
    if let Some(payload) = payload.map(str::as_bytes) {
        out.extend_from_slice(br#","payload":"#);
        let start = out.len();
        out.extend_from_slice(payload);
        // Raw JSON may be laid out over several lines. It has no break within a string.
        memchr::memchr_iter(b'\n', payload).for_each(|at| out[start + at] = b' ');
    }
    out.extend_from_slice(b"}\n");
}

fn put(out: &mut Vec<u8>, key: &str, value: &impl Serialize) {
    out.extend_from_slice(key.as_bytes());
    serde_json::to_writer(out, value).expect("plain data can be written to memory");
}

impl Hello {
    /// Refuses `theirs` unless it comes from the role that this hello goes to, and agrees with it.
    /// The hashes may differ.
    pub fn check(&self, theirs: &Self) -> Result<(), Failure> {
        let Self { session, protocol, from: us, to: expected, .. } = self;
        let Self { wire, from, to, .. } = theirs;
        Err(if *wire != VERSION {
            theirs.refusal(format!("it speaks wire format {wire}, and {us} speaks {VERSION}"))
        } else if (to != us || from != expected) && theirs.protocol != *protocol {
            theirs.refusal(format!("it follows {}, and {us} follows {protocol}", theirs.protocol))
        } else if from != expected {
            theirs.refusal(format!("{us} expected {expected} on this connection"))
        } else if to != us {
            theirs.refusal(format!("it asked for {to}, and reached {us}"))
        } else if theirs.session != *session {
            let asked = &theirs.session;
            theirs.refusal(format!("it asked for session {asked:?}, and {us} is in another"))
        } else {
            return Ok(());
        })
    }

    /// Turns away the sender of this hello.
    pub fn refusal(&self, why: impl Display) -> Failure {
        Failure::new(&self.from, Cause::Refused, why)
    }
}
