//! Sorting incoming connections into sessions.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::Duration;
use std::{future, io, mem};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpSocket, lookup_host};
use tokio::select;
use tokio::sync::{self, mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::Peers;
use super::connection::{Connection, Reader};
use super::peers::at;
use crate::runtime::wire::{Hello, Line, Opening};
use crate::runtime::{Cause, Failure, Role};

/// What a connection may take to say hello.
const HELLO_TIME: Duration = Duration::from_secs(10);
const HELLO_BYTES: usize = 16 << 10;

/// Takes connections for one role, in any number of sessions at once.
///
/// A connection waits here until its session is opened. One that does not belong is refused with the
/// reason, and disturbs no session. Listening stops when every clone and every session is dropped.
#[derive(Clone)]
pub struct Listener {
    lobby: Arc<Lobby>,
    arrivals: Arc<sync::Mutex<mpsc::Receiver<Weak<Room>>>>,
}

/// The part that the listener's tasks share.
struct Lobby {
    role: Role,
    /// For no session and no peer yet.
    hello: Hello,
    only: OnceLock<String>,
    rooms: Mutex<HashMap<String, Weak<Room>>>,
    /// Tells `accept` of sessions. It is closed once the listener is gone.
    arrivals: mpsc::Sender<Weak<Room>>,
}

/// One session. It lasts while a connection waits in it or a [`Claim`] holds it.
struct Room {
    lobby: Arc<Lobby>,
    session: String,
    /// Until the session is claimed.
    seats: Mutex<Option<Vec<(Role, Seat)>>>,
    /// For each peer: where its connection waits to be called to its seat.
    calls: HashMap<Role, sync::Mutex<mpsc::Receiver<Call>>>,
}

type Call = oneshot::Sender<(Connection, Box<Hello>)>;

/// The right to one peer's connection.
pub(super) struct Seat(mpsc::Sender<Call>);

/// The right to one session's connections.
pub(super) struct Claim {
    listener: Listener,
    _room: Arc<Room>,
    seats: Vec<(Role, Seat)>,
}

impl Listener {
    /// A listener for `role`, with no address yet.
    pub fn new(role: Role) -> Self {
        let (arrivals, receiver) = mpsc::channel(1);
        let hello = Opening::new("", role.name(), role.protocol()).hello("");
        let lobby = Lobby { role, hello, only: OnceLock::new(), rooms: Mutex::default(), arrivals };
        Self { lobby: Arc::new(lobby), arrivals: Arc::new(sync::Mutex::new(receiver)) }
    }

    /// Listens at a `host:port`, and gives the address. Port 0 picks a free one.
    pub async fn bind_tcp(&self, address: impl Display) -> io::Result<SocketAddr> {
        let address = address.to_string();
        let bind = async {
            let resolved = lookup_host(&address).await?.next();
            let resolved = resolved.ok_or(io::ErrorKind::AddrNotAvailable)?;
            let socket =
                if resolved.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(resolved)?;
            // With tokio's own backlog of 128, a burst of sessions waits seconds for SYN retries.
            socket.listen(4096)
        };
        let socket = Arc::new(bind.await.map_err(at(&address))?);
        let bound = socket.local_addr()?;
        self.listen(move || {
            let socket = socket.clone();
            async move { Connection::tcp(socket.accept().await?.0) }
        });
        Ok(bound)
    }

    /// Listens at a Unix socket. As ever, the file must not exist yet, and is not removed.
    #[cfg(unix)]
    pub fn bind_unix(&self, path: impl AsRef<std::path::Path>) -> io::Result<()> {
        let path = path.as_ref();
        let socket = Arc::new(tokio::net::UnixListener::bind(path).map_err(at(path.display()))?);
        self.listen(move || {
            let socket = socket.clone();
            async move { Ok(Connection::split(socket.accept().await?.0)) }
        });
        Ok(())
    }

    /// Takes a connection that you accepted yourself, such as one over TLS.
    pub fn serve(&self, stream: impl AsyncRead + AsyncWrite + Send + 'static) {
        self.lobby.receive(Connection::split(stream), None);
    }

    /// As [`serve`](Self::serve), for a connection that you know to come from `peer`, say by its
    /// certificate. It is refused if it claims another role.
    pub fn serve_from(
        &self,
        peer: impl Display,
        stream: impl AsyncRead + AsyncWrite + Send + 'static,
    ) {
        self.lobby.receive(Connection::split(stream), Some(peer.to_string()));
    }

    /// Waits for a peer to ask for a new session. Add a way to each peer that will not connect here.
    ///
    /// Cancel-safe.
    pub async fn accept(&self) -> Peers {
        let mut arrivals = self.arrivals.lock().await;
        loop {
            let room = arrivals.recv().await.expect("the lobby holds a sender");
            if let Some(peers) = room.upgrade().and_then(|room| self.claim(room)) {
                return peers;
            }
        }
    }

    /// The session with this id, whether or not a peer has asked for it yet.
    pub fn session(&self, id: impl Into<String>) -> Peers {
        let id = id.into();
        self.claim(self.lobby.room(&id)).unwrap_or_else(|| {
            let detail = format!("it is already in session {id:?}");
            let mut peers = Peers::new(id);
            peers.fault = Some(Failure::new(self.lobby.role, Cause::Refused, detail));
            peers
        })
    }

    /// As [`session`](Self::session), and a peer that asks for any other is refused at once.
    pub fn only(self, id: impl Into<String>) -> Peers {
        let id = id.into();
        _ = self.lobby.only.set(id.clone());
        self.session(id)
    }

    fn claim(&self, room: Arc<Room>) -> Option<Peers> {
        let seats = lock(&room.seats).take()?;
        let mut peers = Peers::new(&room.session);
        peers.claim = Some(Claim { listener: self.clone(), _room: room, seats });
        Some(peers)
    }

    fn listen<F>(&self, mut accept: impl FnMut() -> F + Send + 'static)
    where
        F: Future<Output = io::Result<Connection>> + Send,
    {
        let lobby = self.lobby.clone();
        self.lobby.spawn(async move {
            loop {
                match accept().await {
                    Ok(connection) => lobby.receive(connection, None),
                    // Such as running out of file descriptors, which passes as sessions end.
                    Err(_) => sleep(Duration::from_millis(20)).await,
                }
            }
        });
    }
}

impl Lobby {
    /// Runs `task` for as long as the listener lasts.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let arrivals = self.arrivals.clone();
        tokio::spawn(async move {
            select! {
                () = task => {}
                () = arrivals.closed() => {}
            }
        });
    }

    fn receive(self: &Arc<Self>, connection: Connection, known_as: Option<String>) {
        let lobby = self.clone();
        self.spawn(async move {
            let Connection { mut reader, mut writer } = connection;
            match lobby.place(&mut reader, known_as).await {
                Ok((call, hello)) => _ = call.send((Connection { reader, writer }, hello)),
                Err(lines) => {
                    let answer = async {
                        writer.say(&lines).await;
                        // Closing on unread bytes would reset the connection, and lose the answer.
                        while reader.read(HELLO_BYTES).await.is_ok() {}
                    };
                    _ = timeout(HELLO_TIME, answer).await;
                }
            }
        });
    }

    /// Reads a hello, and waits until its session calls for it. The error is what to say instead.
    async fn place(
        self: &Arc<Self>,
        reader: &mut Reader,
        known_as: Option<String>,
    ) -> Result<(Call, Box<Hello>), Vec<Line>> {
        let role = self.role;
        let hello =
            read_hello(reader).await.map_err(|failure| vec![Line::Failed(failure.into())])?;
        let refuse = |why| vec![Line::Failed(hello.refusal(why).into())];
        let session = self.only.get().unwrap_or(&hello.session);
        let to = known_as.unwrap_or_else(|| hello.from.clone());
        let ours = Hello { session: session.clone(), to, ..self.hello.clone() };
        ours.check(&hello).map_err(|refusal| refuse(refusal.detail))?;
        let Some(peer) = role.peer(&hello.from) else {
            let (theirs, protocol) = (&hello.protocol, &ours.protocol);
            return Err(if theirs != protocol {
                refuse(format!("it follows {theirs}, and {role} follows {protocol}"))
            } else if hello.hash == ours.hash {
                refuse(format!("the peers of {role} are {:?}", role.peers()))
            } else {
                // Its version connects the two of us and ours does not. This tells it why.
                let contracts = Line::Contracts(role.protocol().clone().into());
                vec![Line::Hello(ours.into()), contracts, Line::End]
            });
        };

        let room = self.room(session);
        let taken = || refuse(format!("{role} takes no further {peer} into session {session:?}"));
        let mut calls = room.calls[&peer].try_lock().map_err(|_| taken())?;
        let announce = async {
            if lock(&room.seats).is_some() {
                _ = self.arrivals.send(Arc::downgrade(&room)).await;
            }
            future::pending().await
        };
        let hang_up = async {
            // Behind lines that were sent early, a hang-up cannot be seen.
            if !reader.is_leaving().await {
                sleep(6 * HELLO_TIME).await;
            }
        };
        let call = select! {
            biased;
            call = calls.recv() => call.ok_or_else(taken)?,
            never = announce => never,
            () = hang_up => return Err(refuse(format!("{role} has no session {session:?}"))),
        };
        Ok((call, hello))
    }

    fn room(self: &Arc<Self>, session: &str) -> Arc<Room> {
        let mut rooms = lock(&self.rooms);
        rooms.get(session).and_then(Weak::upgrade).unwrap_or_else(|| {
            let place = |&peer| {
                let (seat, calls) = mpsc::channel(1);
                ((peer, Seat(seat)), (peer, sync::Mutex::new(calls)))
            };
            let (seats, calls) = self.role.peers().iter().map(place).unzip();
            let (lobby, seats) = (self.clone(), Mutex::new(Some(seats)));
            let room = Arc::new(Room { lobby, session: session.into(), seats, calls });
            rooms.insert(session.into(), Arc::downgrade(&room));
            room
        })
    }
}

async fn read_hello(reader: &mut Reader) -> Result<Box<Hello>, Failure> {
    const WHO: &str = "the caller";
    match timeout(HELLO_TIME, reader.read(HELLO_BYTES)).await {
        Ok(Ok(Line::Hello(hello))) => Ok(hello),
        Ok(Ok(_)) => Err(Failure::new(WHO, Cause::Violation, "it did not begin with a hello")),
        Ok(Err(error)) => Err(error.blame(WHO)),
        Err(_) => Err(Failure::new(WHO, Cause::TimedOut, "it did not say hello")),
    }
}

impl Seat {
    /// Waits for the peer to connect, and gives its hello.
    pub async fn filled(self) -> (Connection, Box<Hello>) {
        let (call, answer) = oneshot::channel();
        _ = self.0.send(call).await;
        match answer.await {
            Ok(arrived) => arrived,
            // The session has been dropped, and this task is about to be.
            Err(_) => future::pending().await,
        }
    }
}

impl Claim {
    pub fn seats(&mut self, role: Role) -> Result<Vec<(Role, Seat)>, String> {
        match self.listener.lobby.role {
            ours if ours == role => Ok(mem::take(&mut self.seats)),
            other => Err(format!("it was given a listener for {other}")),
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        let mut rooms = lock(&self.lobby.rooms);
        // A new room may have taken the id already.
        if rooms.get(&self.session).is_some_and(|room| room.strong_count() == 0) {
            rooms.remove(&self.session);
        }
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").field("role", &self.lobby.role).finish_non_exhaustive()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
