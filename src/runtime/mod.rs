//! What generated code runs on.
//!
//! A generated protocol module gives each role an `Endpoint`. `in_process()` joins them all with
//! bounded queues, through which values move without being serialised. `Endpoint::connect` joins
//! one to its peers over a [`Transport`]. Either way, `Endpoint::run` then takes the role's code
//! from its first state to `End`, and every other way out reaches the peers as an [`Error`].
//!
//! Nothing here depends on the compiler.

pub mod conformance;
mod error;
mod local;
mod macros;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod memory;
#[cfg(feature = "nats")]
pub mod nats;
#[cfg(feature = "net")]
pub mod net;
mod options;
mod remote;
mod session;
mod spec;
mod trace;
mod transport;
#[cfg(any(feature = "net", feature = "nats"))]
mod wire;

pub use error::{Cause, Error, Failure, Result, RoleError};
pub use options::Options;
pub use session::Timed;
pub use spec::Role;
pub use trace::{Trace, TraceEvent};
pub use transport::{Frame, Incoming, Transport, Waiting};

/// The payload type `Json`.
pub use serde_json::Value as Json;
pub use {serde, serde_json, tokio};

/// What only generated code should use: going around the generated states voids their guarantees.
#[doc(hidden)]
pub mod generated {
    pub use super::remote::{Codec, decode, encode};
    pub use super::session::{Endpoint, Message, Session, in_process};
    pub use super::spec::Spec;
}
