//! A [`Transport`] over channels in one process.
//!
//! Unlike `in_process()`, it encodes every payload, so a test can try what would cross the network
//! without opening a socket. It is also a model for transports of your own.

use std::collections::HashMap;
use std::future::poll_fn;
use std::task::Poll;

use tokio::sync::{mpsc, watch};

use super::{Cause, Failure, Frame, Incoming, Role, Transport, Waiting};

/// One role's end of a session in memory.
#[derive(Debug)]
pub struct Memory {
    role: Role,
    outgoing: HashMap<Role, mpsc::Sender<Frame>>,
    incoming: HashMap<Role, mpsc::Receiver<Frame>>,
    /// The session's first failure.
    failure: watch::Sender<Option<Failure>>,
    finished: bool,
}

/// A transport for each of `roles`, joined to one another.
pub fn session<const N: usize>(roles: [Role; N]) -> [Memory; N] {
    let failure = watch::Sender::new(None);
    let mut ends = roles.map(|role| Memory {
        role,
        outgoing: HashMap::new(),
        incoming: HashMap::new(),
        failure: failure.clone(),
        finished: false,
    });
    for (i, &from) in roles.iter().enumerate() {
        for (j, &to) in roles.iter().enumerate().filter(|(_, to)| from.peers().contains(to)) {
            let (sender, receiver) = mpsc::channel(from.protocol().queue_bound.max(16));
            ends[i].outgoing.insert(to, sender);
            ends[j].incoming.insert(from, receiver);
        }
    }
    ends
}

impl Memory {
    fn record(&self, failure: Failure) {
        self.failure.send_modify(|first| _ = first.get_or_insert(failure));
    }

    /// Resolves once the session has failed.
    fn failed(&self) -> impl Future<Output = Failure> + use<> {
        let mut watcher = self.failure.subscribe();
        async move {
            loop {
                if let Some(failure) = watcher.borrow_and_update().clone() {
                    return failure;
                }
                _ = watcher.changed().await;
            }
        }
    }
}

impl Transport for Memory {
    async fn open(&mut self, role: Role) -> Result<(), Failure> {
        if role != self.role {
            let detail = format_args!("this transport was made for {}", self.role);
            return Err(Failure::new(role, Cause::Refused, detail));
        }
        match role.peers().iter().find(|peer| !self.outgoing.contains_key(peer)) {
            Some(peer) => Err(Failure::new(peer, Cause::Disconnected, "it is not in the session")),
            None => Ok(()),
        }
    }

    async fn send(&mut self, to: Role, frame: Frame) -> Result<(), Failure> {
        let sent = tokio::select! {
            biased;
            failure = self.failed() => return Err(failure),
            sent = self.outgoing[&to].send(frame) => sent,
        };
        let gone =
            || Failure::new(to, Cause::Violation, "it finished with a message still to come");
        sent.map_err(|_| self.failure.borrow().clone().unwrap_or_else(gone))
    }

    async fn recv(&mut self, waiting: Waiting<'_>) -> Result<Incoming, Failure> {
        let failed = self.failed();
        let next = poll_fn(|cx| {
            for &peer in waiting.peers {
                match self.incoming.get_mut(&peer).map(|channel| channel.poll_recv(cx)) {
                    Some(Poll::Ready(Some(frame))) => {
                        return Poll::Ready(Incoming::Frame(peer, frame));
                    }
                    // A peer that fails says so before its channels close.
                    Some(Poll::Ready(None)) if self.failure.borrow().is_none() => {
                        return Poll::Ready(Incoming::Finished(peer));
                    }
                    _ => {}
                }
            }
            Poll::Pending
        });
        tokio::select! {
            biased;
            incoming = next => Ok(incoming),
            failure = failed => Err(failure),
        }
    }

    async fn finish(&mut self) -> Result<(), Failure> {
        self.finished = true;
        self.outgoing.clear();
        Ok(())
    }

    async fn fail(&mut self, failure: &Failure) {
        self.record(failure.clone());
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if !self.finished {
            self.record(Failure::new(self.role, Cause::Dropped, ""));
        }
    }
}
