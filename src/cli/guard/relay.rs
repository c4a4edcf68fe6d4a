//! Moves bytes between the client, the guard and the server.
//!
//! A thread for each side reads, judges and writes, so a message wakes one thread only. The server's
//! input never blocks, so a client that leaves is noticed however the server behaves. The main
//! task has the clock, the signals and the child.

use std::fs::File;
use std::future::{pending, poll_fn};
use std::io::{self, ErrorKind, Read, Write};
use std::pin::{Pin, pin};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{mem, thread};

use mpst::guard::Guard;
use mpst::rpc::Side;
use mpst::runtime::mcp::Process;
use tokio::io::AsyncWrite;
use tokio::process::ChildStdin;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until, timeout};

use crate::cli::{Failure, Outcome, output};

/// The client is not read while this many bytes wait for the server.
const MOST_UNREAD: usize = 32 << 20;

struct Relay {
    state: Mutex<State>,
    server_has_read: Condvar,
}

struct State {
    guard: Guard<'static>,
    server: Option<ChildStdin>,
    /// How much of the guard's output for the server has been written.
    written: usize,
    log: Option<File>,
    outcome: Outcome,
    has_left: [bool; 2],
    /// When the server last began on a governed request, and on which.
    began: (Instant, Option<u64>),
    main: Waker,
}

pub async fn run(
    guard: Guard<'static>,
    command: Command,
    log: Option<File>,
    limit: Option<Duration>,
    grace: Duration,
) -> io::Result<Outcome> {
    let mut stopped = pin!(stop_signal()?);
    let (from_server, server_output) = io::pipe()?;
    let (mut server, to_server) = Process::spawn(command, server_output)?;
    let state = State {
        guard,
        server: Some(to_server),
        written: 0,
        log,
        outcome: Ok(()),
        has_left: [false; 2],
        began: (Instant::now(), None),
        main: poll_fn(|cx| Poll::Ready(cx.waker().clone())).await,
    };
    let relay = Arc::new(Relay { state: Mutex::new(state), server_has_read: Condvar::new() });
    relay.listen(Side::Client, io::stdin())?;
    relay.listen(Side::Server, from_server)?;

    let patience = tokio::select! {
        () = relay.left(Side::Server) => grace,
        () = relay.outstayed(grace) => Duration::ZERO,
        () = relay.enforce(limit) => Duration::ZERO,
        _ = server.wait() => Duration::ZERO,
        () = &mut stopped => Duration::ZERO,
    };
    relay.lock().server = None;
    let exit = server.stop(patience).await;
    _ = timeout(grace, relay.left(Side::Server)).await;
    relay.update(|state| {
        state.guard.end(Side::Server);
        let reason = match exit {
            Some(status) => format!("the server has exited ({status})"),
            None => "the server was stopped".into(),
        };
        if exit.is_some_and(|status| !status.success()) {
            state.guard.output().findings.push(reason.clone());
        }
        state.guard.close(&reason);
    });
    _ = timeout(grace, spawn_blocking(relay.flusher())).await;
    Ok(mem::replace(&mut relay.lock().outcome, Ok(())))
}

impl Relay {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn listen(
        self: &Arc<Self>,
        from: Side,
        mut input: impl Read + Send + 'static,
    ) -> io::Result<()> {
        let (relay, runtime) = (self.clone(), Handle::current());
        let work = move || {
            let (_context, mut buffer) = (runtime.enter(), vec![0; 64 << 10]);
            loop {
                let length = match input.read(&mut buffer) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => break,
                    Ok(length) => length,
                };
                if relay.update(|state| state.guard.feed(from, &buffer[..length])) {
                    relay.flush();
                }
                if from == Side::Client {
                    let is_full = |state: &mut State| state.unread() > MOST_UNREAD;
                    drop(relay.server_has_read.wait_while(relay.lock(), is_full));
                }
            }
            if relay.update(|state| state.leave(from)) {
                relay.flush();
            }
        };
        thread::Builder::new().spawn(work).map(drop)
    }

    /// Makes a change, and passes on all that it leads to, but for the client's share. Says whether
    /// there is one.
    fn update(&self, change: impl FnOnce(&mut State)) -> bool {
        let mut state = self.lock();
        let before = state.guard.output().to[Side::Client].len();
        change(&mut state);
        let was_full = state.unread() > MOST_UNREAD;
        state.record();
        state.write();
        if was_full {
            self.server_has_read.notify_all();
        }
        state.guard.output().to[Side::Client].len() > before
    }

    /// Writes to the client, and blocks if that is not reading.
    fn flush(&self) {
        let mut client = io::stdout().lock();
        let bytes = mem::take(&mut self.lock().guard.output().to[Side::Client]);
        if client.write_all(&bytes).and_then(|()| client.flush()).is_err() {
            self.update(|state| state.leave(Side::Client));
        }
    }

    fn flusher(self: &Arc<Self>) -> impl FnOnce() + use<> {
        let relay = self.clone();
        move || relay.flush()
    }

    /// Waits until `side` has left. Meanwhile it writes what the server was slow to take.
    async fn left(&self, side: Side) {
        poll_fn(|_| {
            self.update(|_| {});
            if self.lock().has_left[side] { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// Waits until the client has left, and the server has got no further for `grace`.
    async fn outstayed(&self, grace: Duration) {
        self.left(Side::Client).await;
        let mut deadline = Instant::now() + grace;
        while deadline > Instant::now() {
            sleep_until(deadline).await;
            deadline = self.lock().began.0 + grace;
        }
    }

    /// Cancels each governed request that takes longer than `limit`, and never returns.
    async fn enforce(self: &Arc<Self>, limit: Option<Duration>) {
        let Some(limit) = limit else { return pending().await };
        loop {
            let mut deadline = Instant::now() + limit;
            let expired = self.update(|state| match state.began {
                (since, Some(_)) if since.elapsed() >= limit => state.guard.expire(),
                (since, Some(_)) => deadline = since + limit,
                (_, None) => {}
            });
            if expired {
                spawn_blocking(self.flusher());
            }
            sleep_until(deadline).await;
        }
    }
}

impl State {
    fn leave(&mut self, side: Side) {
        self.guard.end(side);
        self.has_left[side] = true;
        self.main.wake_by_ref();
    }

    fn unread(&mut self) -> usize {
        self.guard.output().to[Side::Server].len() - self.written
    }

    fn record(&mut self) {
        let awaited = self.guard.awaited();
        if awaited != self.began.1 {
            self.began = (Instant::now(), awaited);
        }
        for finding in self.guard.output().findings.drain(..) {
            output::say(format_args!("mpst guard: {finding}"));
            if self.outcome.is_ok() {
                self.outcome = Err(Failure::Findings);
            }
        }
        let trace = mem::take(&mut self.guard.output().trace);
        if let Some(Err(error)) = self.log.as_mut().map(|log| log.write_all(&trace)) {
            // A trace with holes would show violations that never happened.
            output::say(format_args!("mpst guard: the log stops here: {error}"));
            self.log = None;
            self.outcome = Err(Failure::Trouble(format!("cannot write the log: {error}")));
        }
    }

    /// Writes what the server will take now. The main task is woken when it will take more.
    fn write(&mut self) {
        let bytes = &mut self.guard.output().to[Side::Server];
        while let Some(server) = self.server.as_mut().filter(|_| self.written < bytes.len()) {
            let mut context = Context::from_waker(&self.main);
            match Pin::new(server).poll_write(&mut context, &bytes[self.written..]) {
                Poll::Ready(Ok(length)) => self.written += length,
                Poll::Ready(Err(_)) => self.server = None,
                Poll::Pending => {
                    if self.written > bytes.len() / 2 {
                        bytes.drain(..mem::take(&mut self.written));
                    }
                    return;
                }
            }
        }
        bytes.clear();
        self.written = 0;
        if self.guard.has_ended(Side::Client) {
            self.server = None;
        }
    }
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
