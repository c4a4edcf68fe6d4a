//! Watching sessions: the trace that `mpst monitor` reads, and `tracing` events.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::value::RawValue;

use super::spec::{State, Step};
use super::{Error, Role};
use crate::contract::Direction;

/// Where the messages of any number of sessions are recorded. See
/// [`Options::trace`](super::Options::trace).
#[derive(Clone)]
pub struct Trace {
    hook: Arc<dyn Fn(&TraceEvent<'_>) + Send + Sync>,
    received: bool,
}

/// One message. As JSON, it is a line of the trace that `mpst monitor` reads.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct TraceEvent<'a> {
    /// The session's id.
    pub session: &'a str,
    /// The sender.
    pub from: &'a str,
    /// The receiver.
    pub to: &'a str,
    /// The label.
    pub label: &'a str,
    /// The payload, if there is one and payloads are recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<&'a RawValue>,
}

impl Trace {
    /// Calls `hook` just before each message is sent, so never after the message's reply. It runs
    /// on the sender's task, and should be quick.
    pub fn new(hook: impl Fn(&TraceEvent<'_>) + Send + Sync + 'static) -> Self {
        Self { hook: Arc::new(hook), received: false }
    }

    /// Writes each message to `out` as one JSON line, with one call to `write_all`.
    ///
    /// The first write that fails is reported on standard error, and ends the trace: one with holes
    /// would show violations that never happened. The sessions go on.
    pub fn json_lines(out: impl Write + Send + 'static) -> Self {
        let out = Mutex::new(Some(out));
        Self::new(move |event| {
            let line = serde_json::to_string(event).map_err(io::Error::from);
            let mut out = out.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(writer) = &mut *out
                && let Err(error) = line.and_then(|line| writer.write_all((line + "\n").as_bytes()))
            {
                _ = writeln!(io::stderr(), "mpst: the trace stops here: {error}");
                *out = None;
            }
        })
    }

    /// Also records what is received. Given to one role of a two-party session, this makes a whole
    /// trace without the help of the other.
    #[must_use]
    pub fn including_received(self) -> Self {
        Self { received: true, ..self }
    }
}

pub(super) type Encoder<M> = fn(&M) -> super::codec::Encoded;

/// Reports on one session.
pub(super) struct Observer<M> {
    pub session: String,
    pub trace: Option<Trace>,
    pub encoder: Option<Encoder<M>>,
}

#[cfg_attr(not(feature = "tracing"), allow(unused_variables))]
impl<M> Observer<M> {
    #[cold]
    pub fn step(&self, role: Role, state: &State, step: &Step, message: &M) {
        let (session, label) = (&*self.session, &*step.spec.label);
        let sent = step.spec.direction == Direction::Send;
        #[cfg(feature = "tracing")]
        tracing::debug!(
            target: "mpst",
            protocol = role.protocol().name,
            session,
            role = role.name(),
            state = state.name,
            peer = step.peer.name(),
            label,
            "{}",
            if sent { "send" } else { "receive" },
        );
        if let Some(trace) = self.trace.as_ref().filter(|trace| sent || trace.received) {
            let (from, to) = if sent { (role, step.peer) } else { (step.peer, role) };
            let encoder = self.encoder.filter(|_| !step.spec.payload.is_empty());
            let payload =
                encoder.and_then(|encode| RawValue::from_string(encode(message).ok()?).ok());
            let (from, to, payload) = (from.name(), to.name(), payload.as_deref());
            (trace.hook)(&TraceEvent { session, from, to, label, payload });
        }
    }

    pub fn ended(&self, role: Role, error: Option<&Error>) {
        #[cfg(feature = "tracing")]
        {
            let (protocol, session, role) = (&role.protocol().name, &self.session, role.name());
            match error {
                None => tracing::debug!(target: "mpst", protocol, session, role, "end"),
                Some(error) => tracing::warn!(target: "mpst", protocol, session, role, "{error}"),
            }
        }
    }
}

/// Whether a subscriber wants at least the events of sessions that fail.
pub(super) fn tracing_is_on() -> bool {
    #[cfg(feature = "tracing")]
    return tracing::event_enabled!(target: "mpst", tracing::Level::WARN);
    #[cfg(not(feature = "tracing"))]
    false
}
