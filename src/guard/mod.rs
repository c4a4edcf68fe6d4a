//! Holds a JSON-RPC client and server to a protocol. It does no I/O: give it what each side
//! writes, and pass on what it leaves in its [`Output`].
//!
//! ```
//! # use mpst::guard::{Guard, Settings};
//! # use mpst::rpc::Side;
//! let analysis = mpst::Analysis::of_text(
//!     "once.proto",
//!     r#"protocol Once(Client, Server) { Client → Server: Start }
//!        jsonrpc Once { Start = notification "start" }"#,
//! );
//! let protocol = &analysis.verified().expect("it is coherent")[0];
//! let mut guard = Guard::new(protocol, Settings::default()).expect("it has a binding");
//! let start = b"{\"jsonrpc\": \"2.0\", \"method\": \"start\"}\n";
//! guard.feed(Side::Client, start);
//! guard.feed(Side::Client, start);
//! assert_eq!(guard.output().to[Side::Server], start);
//! assert_eq!(guard.output().findings.len(), 1);
//! ```

mod judge;
mod policy;

use judge::Judge;
use policy::Policy;

use crate::model::Protocol;
use crate::rpc::{Lines, Side};

/// One conversation between a client and a server.
#[derive(Debug)]
pub struct Guard<'p> {
    lines: [Lines; 2],
    judge: Judge<'p>,
}

/// How a [`Guard`] works.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Pass every byte at once, and only report.
    pub observe: bool,
    /// The most bytes in a message.
    pub max_line: usize,
    /// The session id under which to write [`Output::trace`], if one is wanted.
    pub trace: Option<String>,
}

/// What a [`Guard`] has to say. It only appends, so take away what has been passed on.
#[derive(Debug, Default)]
pub struct Output {
    /// The bytes for each [`Side`].
    pub to: [Vec<u8>; 2],
    /// JSON lines for the [monitor](crate::monitor): one for each step that was taken.
    pub trace: Vec<u8>,
    /// Each departure from the protocol, for a person.
    pub findings: Vec<String>,
}

impl<'p> Guard<'p> {
    /// `None` if the protocol has no `jsonrpc` block.
    pub fn new(protocol: &'p Protocol, settings: Settings) -> Option<Self> {
        let lines = Side::BOTH.map(|_| Lines::new(settings.max_line));
        Some(Self { lines, judge: Judge::new(Policy::new(protocol)?, settings) })
    }

    /// Judges the next bytes from one side, which may stop anywhere.
    pub fn feed(&mut self, from: Side, bytes: &[u8]) {
        if self.judge.settings.observe {
            self.output().to[from.other()].extend_from_slice(bytes);
        }
        self.lines[from].feed(bytes, |line| self.judge.line(from, line));
    }

    /// One side has closed its stream.
    pub fn end(&mut self, from: Side) {
        self.lines[from].finish(|line| self.judge.line(from, line));
        self.judge.end(from);
    }

    /// Whether `from` has closed its stream, and nothing that it sent is still held back.
    pub fn has_ended(&self, from: Side) -> bool {
        self.judge.has_ended(from)
    }

    /// If the server is working on a governed request, how many went before it.
    pub fn awaited(&self) -> Option<u64> {
        self.judge.awaited()
    }

    /// Gives up on the [`awaited`](Self::awaited) request: the server gets a cancellation, and the
    /// client an error.
    pub fn expire(&mut self) {
        self.judge.expire();
    }

    /// The server is gone, for this reason. Each open request gets an error, and a protocol left
    /// unfinished is a finding.
    pub fn close(&mut self, reason: &str) {
        self.judge.close(reason);
    }

    /// What there is to pass on.
    pub fn output(&mut self) -> &mut Output {
        &mut self.judge.output
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { observe: false, max_line: Lines::LIMIT, trace: None }
    }
}
