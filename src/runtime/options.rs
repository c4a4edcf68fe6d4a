//! The settings of a session.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use super::Trace;
use super::codec::Codec;
use super::trace::{Encoder, Observer};

/// Settings for `in_process_with` and `Endpoint::connect_with`. `M` is inferred from the protocol.
#[must_use]
pub struct Options<M> {
    pub(super) capacity: usize,
    timeout: Option<Duration>,
    session: Option<String>,
    trace: Option<Trace>,
    encoder: Option<Encoder<M>>,
}

impl<M> Options<M> {
    /// Queues of 64 messages, no time limit and no trace.
    pub fn new() -> Self {
        Self { capacity: 64, timeout: None, session: None, trace: None, encoder: None }
    }

    /// How many messages an in-process queue holds before its sender waits. The receiver may have
    /// taken almost as many again in one go. It is raised to what the protocol needs, at least 1.
    pub fn capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    /// Fails the session if it has not ended this long after it was set up. A role's code is then
    /// dropped wherever it is waiting, be it on a peer or on anything else.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// The id under which the session is traced. The default is the transport's, or else a fresh one.
    pub fn session(self, id: impl Into<String>) -> Self {
        Self { session: Some(id.into()), ..self }
    }

    /// Records each message that is sent, without its payload.
    pub fn trace(self, trace: &Trace) -> Self {
        Self { trace: Some(trace.clone()), encoder: None, ..self }
    }

    /// Records each message that is sent, with its payload. Every payload type needs serde.
    pub fn trace_with_payloads(self, trace: &Trace) -> Self
    where
        M: Codec,
    {
        Self { encoder: Some(M::encode), ..self.trace(trace) }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.timeout.and_then(|timeout| Instant::now().checked_add(timeout))
    }

    /// `None` if nobody is listening, which keeps the cost of a message at one test.
    pub(super) fn observer(self, transport_session: Option<&str>) -> Option<Arc<Observer<M>>> {
        static SESSIONS: AtomicU64 = AtomicU64::new(1);
        let fresh =
            || format!("{}-{}", std::process::id(), SESSIONS.fetch_add(1, Ordering::Relaxed));
        (self.trace.is_some() || super::trace::tracing_is_on()).then(|| {
            let session =
                self.session.or(transport_session.map(String::from)).unwrap_or_else(fresh);
            Arc::new(Observer { session, trace: self.trace, encoder: self.encoder })
        })
    }
}

impl<M> Default for Options<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M> Clone for Options<M> {
    fn clone(&self) -> Self {
        Self { session: self.session.clone(), trace: self.trace.clone(), ..*self }
    }
}
