//! The transport over byte streams.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::process::Stdio;
use std::time::Duration;
use std::{io, mem};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use super::connection::Connection;
use super::links::Links;
use super::listener::Claim;
use super::route::Route;
use crate::runtime::remote::{Draft, Heard};
use crate::runtime::{Cause, Failure, Frame, Incoming, Role, Transport, Waiting};

/// How one role reaches each of its peers in one session.
///
/// A peer is named by its `ROLE` or by a string. For each pair of roles, one dials and the other
/// [listens](super::Listener), or both are given the ends of a stream. They may start in any order.
#[must_use = "give this to `Endpoint::connect`"]
pub struct Peers {
    session: String,
    routes: BTreeMap<String, Route>,
    /// Where the peers that have no route connect.
    pub(super) claim: Option<Claim>,
    /// What went wrong while this was put together. `open` reports it.
    pub(super) fault: Option<Failure>,
    children: Vec<Child>,
    join_timeout: Duration,
    max_line: usize,
    links: Option<Links>,
}

impl Peers {
    /// No peers yet. Every role of a session gives the same id, and no other live session has it.
    pub fn new(session: impl Into<String>) -> Self {
        Self {
            session: session.into(),
            routes: BTreeMap::new(),
            claim: None,
            fault: None,
            children: Vec::new(),
            join_timeout: Duration::from_secs(60),
            max_line: 16 << 20,
            links: None,
        }
    }

    /// The session's id.
    pub fn id(&self) -> &str {
        &self.session
    }

    /// How long to wait for all the roles to join. The default is a minute.
    pub fn join_timeout(mut self, timeout: Duration) -> Self {
        self.join_timeout = timeout;
        self
    }

    /// The size in bytes of the longest line that is sent or accepted. The default is 16 MiB.
    pub fn max_line(mut self, bytes: usize) -> Self {
        self.max_line = bytes;
        self
    }

    /// Dials `peer` at a `host:port`, until it answers.
    pub fn tcp(self, peer: impl Display, address: impl Display) -> Self {
        let address = address.to_string();
        self.dialled(peer, move || {
            let address = address.clone();
            async move { Connection::tcp(TcpStream::connect(&address).await.map_err(at(&address))?) }
        })
    }

    /// Dials `peer` at a Unix socket, until it answers.
    #[cfg(unix)]
    pub fn unix(self, peer: impl Display, path: impl AsRef<std::path::Path>) -> Self {
        let path = path.as_ref().to_owned();
        self.dial(peer, move || {
            let path = path.clone();
            async move { tokio::net::UnixStream::connect(&path).await.map_err(at(path.display())) }
        })
    }

    /// Dials `peer` with your own function, such as one that sets up TLS, until it answers. An error
    /// of kind `InvalidInput`, `InvalidData` or `PermissionDenied` is final.
    pub fn dial<F, S>(
        self,
        peer: impl Display,
        mut dial: impl FnMut() -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = io::Result<S>> + Send + 'static,
        S: AsyncRead + AsyncWrite + Send + 'static,
    {
        self.dialled(peer, move || {
            let dialling = dial();
            async move { dialling.await.map(Connection::split) }
        })
    }

    /// Talks to `peer` over a stream that is already open.
    pub fn stream(
        self,
        peer: impl Display,
        stream: impl AsyncRead + AsyncWrite + Send + 'static,
    ) -> Self {
        self.route(peer, Route::Given(Connection::split(stream)))
    }

    /// Talks to `peer` over a stream each way.
    pub fn pipes(
        self,
        peer: impl Display,
        from_peer: impl AsyncRead + Send + 'static,
        to_peer: impl AsyncWrite + Send + 'static,
    ) -> Self {
        self.route(peer, Route::Given(Connection::new(from_peer, to_peer)))
    }

    /// Starts a process that plays `peer` on its standard input and output.
    ///
    /// If this role finishes, the process is left to exit by itself. If not, it is told why, and is
    /// killed unless it exits within two seconds.
    pub fn child(mut self, peer: impl Display, command: impl Into<Command>) -> Self {
        let mut command = command.into();
        match command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() {
            Ok(mut child) => {
                let pipes = child.stdout.take().zip(child.stdin.take());
                let (from_peer, to_peer) = pipes.expect("both were just set to be pipes");
                self.children.push(child);
                self.pipes(peer, from_peer, to_peer)
            }
            Err(error) => {
                let program = command.as_std().get_program().display();
                let detail = format_args!("cannot start {program}: {error}");
                self.fault.get_or_insert(Failure::new(peer, Cause::Disconnected, detail));
                self
            }
        }
    }

    /// Talks to `peer`, which started this process as its [`child`](Self::child). Nothing else may
    /// then use standard input or output: log to standard error.
    pub fn parent(self, peer: impl Display) -> Self {
        self.pipes(peer, tokio::io::stdin(), tokio::io::stdout())
    }

    /// [`Transport::send`] for a caller that has just written the payload.
    pub(in crate::runtime) fn tell(
        &mut self,
        to: Role,
        draft: Draft,
    ) -> impl Future<Output = Result<(), Failure>> {
        self.links().send(to, draft)
    }

    /// [`Transport::recv`] for a caller that goes on to parse the payload.
    pub(in crate::runtime) fn hear(
        &mut self,
        peers: &[Role],
    ) -> impl Future<Output = Result<(Role, Heard), Failure>> {
        self.links().recv(peers)
    }

    fn dialled<F>(self, peer: impl Display, mut dial: impl FnMut() -> F + Send + 'static) -> Self
    where
        F: Future<Output = io::Result<Connection>> + Send + 'static,
    {
        self.route(peer, Route::Dial(Box::new(move || Box::pin(dial()))))
    }

    fn route(mut self, peer: impl Display, route: Route) -> Self {
        self.routes.insert(peer.to_string(), route);
        self
    }

    /// A route for each peer of `role`.
    fn routes(&mut self, role: Role) -> Result<Vec<(Role, Route)>, Failure> {
        let misuse = |detail| Failure::new(role, Cause::Failed, detail);
        let mut routes = mem::take(&mut self.routes);
        if let Some(name) = routes.keys().find(|name| role.peer(name).is_none()) {
            let peers = role.peers();
            return Err(misuse(format!(
                "it was given a way to {name}, but its peers are {peers:?}"
            )));
        }
        let seats = self.claim.as_mut().map(|claim| claim.seats(role)).transpose();
        for (peer, seat) in seats.map_err(misuse)?.into_iter().flatten() {
            routes.entry(peer.name().into()).or_insert(Route::Listen(seat));
        }
        let route = |&peer: &Role| match routes.remove(peer.name()) {
            Some(route) => Ok((peer, route)),
            None => Err(misuse(format!("it was given no way to {peer}, and has no listener"))),
        };
        role.peers().iter().map(route).collect()
    }

    fn links(&self) -> &Links {
        self.links.as_ref().expect("a transport is used only between `open` and its end")
    }
}

impl Transport for Peers {
    async fn open(&mut self, role: Role) -> Result<(), Failure> {
        self.fault.take().map_or(Ok(()), Err)?;
        let routes = self.routes(role)?;
        let links = Links::start(role, &self.session, routes, self.max_line);
        self.links.insert(links).open(self.join_timeout).await
    }

    fn send(&mut self, to: Role, frame: Frame) -> impl Future<Output = Result<(), Failure>> {
        self.tell(to, frame.into())
    }

    async fn recv(&mut self, waiting: Waiting<'_>) -> Result<Incoming, Failure> {
        Ok(match self.hear(waiting.peers).await? {
            (peer, Heard::Frame(draft)) => Incoming::Frame(peer, draft.check(peer)?),
            (peer, Heard::Finished) => Incoming::Finished(peer),
        })
    }

    async fn finish(&mut self) -> Result<(), Failure> {
        self.links().finish().await?;
        self.children.clear();
        if let Some(links) = self.links.take() {
            links.close().await;
        }
        Ok(())
    }

    async fn fail(&mut self, failure: &Failure) {
        self.routes.clear();
        self.claim = None;
        if let Some(links) = self.links.take() {
            links.fail(failure).await;
            links.close().await;
        }
        for child in &mut self.children {
            _ = child.wait().await;
        }
    }

    fn session(&self) -> Option<&str> {
        Some(&self.session)
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        self.children.iter_mut().for_each(|child| _ = child.start_kill());
    }
}

impl fmt::Debug for Peers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Peers").field("session", &self.session).finish_non_exhaustive()
    }
}

/// Adds the address to an error, since the operating system's message leaves it out.
pub(super) fn at(address: impl Display) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{address}: {error}"))
}
