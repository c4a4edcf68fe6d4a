//! What generated code runs on.
//!
//! A generated protocol module gives each role an `Endpoint`. `in_process()` joins them all with
//! bounded queues, through which values move without being serialised. `Endpoint::connect` joins
//! one to its peers over a [`Transport`]. Either way, `Endpoint::run` then takes the role's code
//! from its first state to `End`, and every other way out reaches the peers as an [`Error`].
//!
//! Nothing here depends on the compiler.

mod codec;
pub mod conformance;
mod endpoint;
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
mod spec;
mod step;
mod trace;
mod transport;
#[cfg(feature = "net")]
pub mod wire;

pub use codec::Portable;
pub use error::{Cause, Error, Failure, Result, RoleError};
pub use options::Options;
pub use spec::Role;
pub use step::Timed;
pub use trace::{Trace, TraceEvent};
pub use transport::{Frame, Incoming, Transport, Waiting};

/// The payload type `Json`.
pub use serde_json::Value as Json;
pub use {serde, serde_json, tokio};

/// What only generated code should use: going around the generated states voids their guarantees.
#[doc(hidden)]
pub mod generated {
    pub use std::convert::Infallible;

    pub use serde::{Deserialize, Serialize};

    pub use super::codec::{Codec, Encoded, Shape};
    pub use super::endpoint::{Endpoint, InProcess, Message, supervise};
    pub use super::spec::Spec;
    pub use super::step::{Boxed, Session};
    pub use crate::{
        __abort as abort, __connect as connect, __derive_where as derive_where,
        __in_process as in_process, __messages as messages, __receive as receive, __run as run,
        __send as send, __wait as wait,
    };

    /// Closes a match on what the runtime has already checked against the state.
    #[cold]
    pub fn never() -> ! {
        unreachable!("generated code does not match its own contracts: generate it again")
    }
}
