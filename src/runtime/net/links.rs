//! A role's connections in one session.
//!
//! A task for each connection reads into the [`Inbox`], so that a failure is seen and `End` is
//! answered while the role is busy. The role itself writes, so a frame is on its way when `send`
//! returns.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio::{select, sync};

use super::connection::{ReadError, Writer, decode};
use super::inbox::{Inbox, Next};
use super::route::Route;
use crate::runtime::remote::{Draft, Heard};
use crate::runtime::wire::{Line, Opening, skim};
use crate::runtime::{Cause, Failure, Role};

/// Dropping it closes the connections.
pub(super) struct Links {
    shared: Arc<Shared>,
    readers: JoinSet<()>,
}

struct Shared {
    role: Role,
    max_line: usize,
    inbox: Mutex<Inbox>,
    /// By role. `None` until there is a connection.
    writers: Vec<sync::Mutex<Option<Writer>>>,
}

impl Links {
    /// Sets out to reach each peer.
    pub fn start(role: Role, session: &str, routes: Vec<(Role, Route)>, max_line: usize) -> Self {
        let opening = Opening::new(session, role.name(), role.protocol());
        let hello = |peer: Role| Line::Hello(opening.hello(peer.name()).into());
        let hellos: Vec<_> = routes.iter().map(|&(peer, _)| hello(peer)).collect();
        let inbox = Mutex::new(Inbox::new(role, opening));
        let writers = role.all().map(|_| sync::Mutex::new(None)).collect();
        let shared = Arc::new(Shared { role, max_line, inbox, writers });
        let reader = |((peer, route), hello)| {
            let shared = shared.clone();
            async move {
                if let Err(failure) = shared.read(peer, route, hello).await {
                    shared.update(|inbox| inbox.lose(peer, failure));
                }
            }
        };
        let readers = routes.into_iter().zip(hellos).map(reader).collect();
        Self { shared, readers }
    }

    /// Runs the opening exchange.
    pub async fn open(&self, patience: Duration) -> Result<(), Failure> {
        let opened = timeout(patience, self.shared.exchange()).await;
        opened.map_err(|_| self.shared.inbox().lateness(patience))?
    }

    pub async fn send(&self, to: Role, draft: Draft) -> Result<(), Failure> {
        let shared = &*self.shared;
        shared.inbox().sending(to)?;
        let mut writer = shared.writers[to.index()].lock().await;
        let stranger = || Failure::new(shared.role, Cause::Failed, format!("{to} is not its peer"));
        let writer = writer.as_mut().ok_or_else(stranger)?;
        writer.queue(&draft, shared.max_line).map_err(|length| {
            let limit = shared.max_line;
            let detail =
                format!("its message to {to} is {length} bytes, over the limit of {limit}");
            Failure::new(shared.role, Cause::Failed, detail)
        })?;
        // The peer may read the frame and finish before the flush is seen to be over, so only a
        // failure cuts it short.
        let error = select! {
            biased;
            written = writer.flush() => match written {
                Ok(()) => return Ok(()),
                Err(error) => error,
            },
            failure = shared.until(|inbox| inbox.failure.clone()) => return Err(failure),
        };
        // The peer may have said why before it hung up.
        let obstacle = shared.until(|inbox| inbox.obstacle(to));
        let said = Box::pin(timeout(Duration::from_secs(1), obstacle)).await;
        Err(said.unwrap_or_else(|_| Failure::new(to, Cause::Disconnected, error)))
    }

    pub fn recv(&self, peers: &[Role]) -> impl Future<Output = Result<(Role, Heard), Failure>> {
        self.shared.until(|inbox| inbox.take(peers))
    }

    /// Waits for each peer to answer `End`. A socket that is closed sooner can lose what it holds.
    pub async fn finish(&self) -> Result<(), Failure> {
        let telling = self.tell_all(&Line::End);
        self.shared.until(|inbox| inbox.settled()).await?;
        telling.join_all().await;
        Ok(())
    }

    pub async fn fail(&self, failure: &Failure) {
        self.tell_all(&Line::Failed(failure.clone().into())).join_all().await;
    }

    /// Unlike a drop, this has closed the connections when it returns.
    pub async fn close(mut self) {
        self.readers.shutdown().await;
    }

    /// All at once, since any of them may have stopped reading.
    fn tell_all(&self, line: &Line) -> JoinSet<()> {
        let tell = |&peer: &Role| {
            let (shared, line) = (self.shared.clone(), line.clone());
            async move { shared.say(peer, &[line]).await }
        };
        self.shared.role.peers().iter().map(tell).collect()
    }
}

impl Shared {
    /// Reaches `peer`, and reads all that it says.
    async fn read(&self, peer: Role, route: Route, hello: Line) -> Result<(), Failure> {
        let note = |note| self.inbox().lanes[peer.index()].note = note;
        let blame = |error: ReadError| error.blame(peer.name());
        let (hello, writer) = ([hello], &self.writers[peer.index()]);
        let greeting = Box::pin(route.greet(&hello, writer, self.max_line, note));
        let (mut reader, first) = greeting.await.map_err(blame)?;
        note("it has not sent its contracts".into());
        let mut next = self.update(|inbox| inbox.deliver(peer, first))?;
        while next != Next::Stop {
            if next == Next::Wait {
                self.room_for(peer).await;
            }
            let bytes = reader.read_bytes(self.max_line).await.map_err(blame)?;
            next = if let Some((label, payload)) = skim(bytes) {
                let draft =
                    Draft { label: label.to_owned().into(), payload: payload.map(String::from) };
                self.update(|inbox| inbox.push(peer, draft))?
            } else {
                let line = decode(bytes).map_err(blame)?;
                self.update(|inbox| inbox.deliver(peer, line))?
            };
        }
        self.say(peer, &[Line::End]).await;
        Ok(())
    }

    async fn exchange(&self) -> Result<(), Failure> {
        loop {
            let (lines, verdict) = self.until(Inbox::open).await;
            for (peer, lines) in &lines {
                if let Some(peer) = self.role.peer(peer) {
                    self.say(peer, lines).await;
                }
            }
            if verdict? {
                return Ok(());
            }
        }
    }

    async fn say(&self, peer: Role, lines: &[Line]) {
        if let Some(writer) = &mut *self.writers[peer.index()].lock().await {
            writer.say(lines).await;
        }
    }

    fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the inbox, and wakes the role.
    fn update<T>(&self, change: impl FnOnce(&mut Inbox) -> T) -> T {
        let mut inbox = self.inbox();
        let (outcome, waiting) = (change(&mut inbox), inbox.waiting.take());
        drop(inbox);
        if let Some(waiting) = waiting {
            waiting.wake();
        }
        outcome
    }

    /// Waits, as the role, for `ready` to give something.
    fn until<T>(&self, mut ready: impl FnMut(&mut Inbox) -> Option<T>) -> impl Future<Output = T> {
        poll_fn(move |cx| {
            let mut inbox = self.inbox();
            ready(&mut inbox).map(Poll::Ready).unwrap_or_else(|| {
                inbox.waiting = Some(cx.waker().clone());
                Poll::Pending
            })
        })
    }

    fn room_for(&self, peer: Role) -> impl Future<Output = ()> {
        poll_fn(move |cx| {
            let mut inbox = self.inbox();
            if inbox.has_room(peer) {
                return Poll::Ready(());
            }
            inbox.lanes[peer.index()].reader = Some(cx.waker().clone());
            Poll::Pending
        })
    }
}
