//! The typed client: a generated client role, over JSON-RPC.
//!
//! A [`Connection`] is the [`Transport`](super::Transport) for the first role of a protocol that has
//! a `jsonrpc` block. A label's payload is the `params`, `result` or `error` of its message.

mod link;
mod process;
mod transport;

use std::io;
use std::pin::Pin;
use std::process::{Command, Stdio};
use std::time::Duration;

pub use link::Ambient;
use link::{Handlers, Link};
pub use process::Process;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Json;
use crate::rpc::Lines;

/// A connection to a JSON-RPC server that has one message on each line, as MCP does over stdio.
#[must_use]
pub struct Connection {
    link: Link,
    /// What `open` hands to the tasks that read and write.
    unopened: Option<(Streams, Handlers)>,
    process: Option<Process>,
    session: Option<transport::Session>,
}

struct Streams {
    input: Pin<Box<dyn AsyncRead + Send>>,
    output: Pin<Box<dyn AsyncWrite + Send>>,
    outgoing: link::Outgoing,
    max_line: usize,
}

/// A JSON-RPC error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message:?} (error {code})")]
pub struct Fault {
    /// Its kind; see [`code`](crate::rpc::code).
    pub code: i32,
    /// What went wrong.
    pub message: String,
    /// Anything more, or `null`.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub data: Json,
}

impl Connection {
    /// Starts a server, which ends with the session. It needs a tokio runtime.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let (mut process, output) = Process::spawn(command, Stdio::piped())?;
        let input = process.child.stdout.take().expect("it was asked for");
        Ok(Self { process: Some(process), ..Self::over(input, output) })
    }

    /// To a server that writes to `input` and reads from `output`.
    pub fn over(
        input: impl AsyncRead + Send + 'static,
        output: impl AsyncWrite + Send + 'static,
    ) -> Self {
        let (link, outgoing) = Link::new();
        let (input, output) = (Box::pin(input), Box::pin(output));
        let streams = Streams { input, output, outgoing, max_line: Lines::LIMIT };
        Self { link, unopened: Some((streams, Handlers::default())), process: None, session: None }
    }

    /// How long the server has for each request; at first, a minute. After that the request is
    /// cancelled, and counts as answered by error -32001.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.link.lock().timeout = timeout;
        self
    }

    /// The most bytes in a message from the server; at first, 16 MiB.
    pub fn max_line(self, bytes: usize) -> Self {
        self.set(|(streams, _)| streams.max_line = bytes)
    }

    /// Adds an entry to the `_meta` of every request.
    pub fn meta(self, key: &str, value: impl Into<Json>) -> Self {
        self.link.lock().meta.insert(key.into(), value.into());
        self
    }

    /// Speaks MCP 2026-07-28, in which every request states the revision and the client's
    /// `capabilities`.
    pub fn stateless(self, capabilities: Json) -> Self {
        self.meta("io.modelcontextprotocol/protocolVersion", "2026-07-28")
            .meta("io.modelcontextprotocol/clientCapabilities", capabilities)
    }

    /// Asks for MCP progress notifications about every request.
    pub fn progress(self) -> Self {
        self.link.lock().wants_progress = true;
        self
    }

    /// Calls `callback` with the method and params of each notification that no label binds. It
    /// runs on the task that reads, and should be quick.
    pub fn on_notification(self, callback: impl FnMut(&str, Json) + Send + 'static) -> Self {
        self.set(|(_, handlers)| handlers.notification = Some(Box::new(callback)))
    }

    /// Answers the server's ambient requests, given their method and params, each on its own task.
    /// Without this they get "method not found". Pings are always answered.
    pub fn on_request<F>(self, mut handler: impl FnMut(String, Json) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Json, Fault>> + Send + 'static,
    {
        self.set(|(_, handlers)| {
            handlers.request =
                Some(Box::new(move |method, params| Box::pin(handler(method, params))));
        })
    }

    /// A way to send ambient calls at any time, once the role has connected.
    pub fn ambient(&self) -> Ambient {
        Ambient(self.link.clone())
    }

    fn set(mut self, change: impl FnOnce(&mut (Streams, Handlers))) -> Self {
        self.unopened.as_mut().map(change);
        self
    }
}

impl Fault {
    /// One without data.
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: Json::Null }
    }
}
