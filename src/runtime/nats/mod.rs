//! Sessions across machines, over NATS JetStream.
//!
//! ```no_run
//! use mpst::runtime::nats::{Nats, async_nats};
//!
//! # async fn example() -> Result<(), async_nats::ConnectError> {
//! let client = async_nats::connect("127.0.0.1:4222").await?;
//! let jetstream = async_nats::jetstream::new(client);
//! let transport = Nats::new(&jetstream, "job-7");
//! # Ok(()) }
//! ```
//!
//! Each pair of roles gets a reliable byte stream through the server, and [`net`](super::net) runs
//! on those. The server must be version 2.9 or later.

mod inlet;
mod pipe;

use std::time::Duration;
use std::{fmt, mem};

/// The client library, in the version that this transport takes.
pub use async_nats;
use async_nats::jetstream::{Context, stream};
use tokio::task::JoinHandle;

use super::net::Peers;
use super::{Cause, Failure, Frame, Incoming, Role, Transport, Waiting};

const LONGEST_OUTAGE: Duration = Duration::from_hours(24);

#[cfg(doctest)]
#[doc = include_str!("../../../docs/transports.md")]
struct Manual;

/// One role's part in one session on a NATS server. They can share a client.
#[must_use = "give this to `Endpoint::connect`"]
pub struct Nats {
    peers: Peers,
    settings: Settings,
    pipes: Vec<JoinHandle<()>>,
}

#[derive(Clone)]
struct Settings {
    jetstream: Context,
    stream: String,
    silence: Duration,
    outage: Duration,
}

impl Nats {
    /// Every role of a session gives the same id, and no other live session has it.
    pub fn new(jetstream: &Context, session: impl Into<String>) -> Self {
        let settings = Settings {
            jetstream: jetstream.clone(),
            stream: "mpst".into(),
            silence: Duration::from_secs(5),
            outage: Duration::from_secs(60),
        };
        Self { peers: Peers::new(session), settings, pipes: Vec::new() }
    }

    /// The name of the stream that sessions share, which is also the first token of every subject.
    /// The default is `mpst`. The stream is created if it is not there.
    pub fn stream(mut self, name: impl Into<String>) -> Self {
        self.settings.stream = name.into();
        self
    }

    /// How long a peer may go unheard before it counts as dead. The default is five seconds.
    ///
    /// A role that is busy is still heard, as long as it does not block tokio's threads.
    pub fn silence(mut self, limit: Duration) -> Self {
        self.settings.silence = limit;
        self
    }

    /// How long the server may be out of reach before the session fails. The default is a minute,
    /// and the most is a day.
    pub fn outage(mut self, limit: Duration) -> Self {
        self.settings.outage = limit.min(LONGEST_OUTAGE);
        self
    }

    /// As [`Peers::join_timeout`].
    pub fn join_timeout(self, timeout: Duration) -> Self {
        Self { peers: self.peers.join_timeout(timeout), ..self }
    }

    /// As [`Peers::max_line`]. The server's own limit on a message does not apply.
    pub fn max_line(self, bytes: usize) -> Self {
        Self { peers: self.peers.max_line(bytes), ..self }
    }

    /// Waits until the last lines are with the server, and the consumers are gone.
    async fn close(&mut self) {
        for pipe in self.pipes.drain(..) {
            _ = pipe.await;
        }
    }
}

impl Settings {
    /// With interest retention, the server keeps a message only until its consumer has taken it or
    /// is gone. That is what clears up after a session, even one whose every process was killed.
    async fn ensure_stream(&self) -> Result<(), String> {
        let subjects = format!("{}.lines.>", self.stream);
        let config = stream::Config {
            name: self.stream.clone(),
            subjects: vec![subjects.clone()],
            retention: stream::RetentionPolicy::Interest,
            // For what is left when both the server and a role are killed.
            max_age: LONGEST_OUTAGE,
            ..Default::default()
        };
        let stream = match self.jetstream.get_or_create_stream(config).await {
            Ok(stream) if stream.cached_info().state.last_sequence > 0 => stream,
            // Other roles may be creating it too. Until all are done, nats-server 2.9 can refuse one
            // of them, or lose a consumer.
            first => {
                tokio::time::sleep(Duration::from_millis(300)).await;
                let again = self.jetstream.get_stream(&self.stream).await;
                again.or(first).map_err(|error| error.to_string())?
            }
        };
        let found = &stream.cached_info().config;
        if found.retention != stream::RetentionPolicy::Interest
            || !found.subjects.contains(&subjects)
        {
            return Err(format!("it must have interest retention and the subject {subjects}"));
        }
        Ok(())
    }
}

impl Transport for Nats {
    async fn open(&mut self, role: Role) -> Result<(), Failure> {
        self.settings.ensure_stream().await.map_err(|why| {
            let detail = format!("cannot use the JetStream stream {}: {why}", self.settings.stream);
            Failure::new(role, Cause::Disconnected, detail)
        })?;
        for &peer in role.peers() {
            let (inlet, outlet, pipe) = pipe::start(&self.settings, self.peers.id(), role, peer);
            self.peers = mem::replace(&mut self.peers, Peers::new("")).pipes(peer, inlet, outlet);
            self.pipes.push(pipe);
        }
        self.peers.open(role).await
    }

    fn send(&mut self, to: Role, frame: Frame) -> impl Future<Output = Result<(), Failure>> {
        self.peers.send(to, frame)
    }

    fn recv(&mut self, waiting: Waiting<'_>) -> impl Future<Output = Result<Incoming, Failure>> {
        self.peers.recv(waiting)
    }

    async fn finish(&mut self) -> Result<(), Failure> {
        self.peers.finish().await?;
        self.close().await;
        Ok(())
    }

    async fn fail(&mut self, failure: &Failure) {
        self.peers.fail(failure).await;
        self.close().await;
    }

    fn session(&self) -> Option<&str> {
        self.peers.session()
    }
}

impl fmt::Debug for Nats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Nats").field("session", &self.peers.id()).finish_non_exhaustive()
    }
}
