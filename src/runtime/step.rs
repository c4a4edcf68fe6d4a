//! The steps of a session, as futures.
//!
//! They are named types because rustc takes several times as long over an `async fn` for each state.

use std::fmt::Display;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::endpoint::{Endpoint, Message};
use super::{Cause, Error, Result};

/// A step that waits on a transport or a timer.
pub type Boxed<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// The outcome of a receive with a time limit.
#[derive(Debug)]
#[must_use = "either variant holds the session"]
pub enum Timed<T, S> {
    /// What the receive gives without a limit.
    Received(T),
    /// Nothing came in time. This is the state as it was, to wait again or to abort.
    Elapsed(S),
}

/// What a generated state holds. `'s` is invariant, so it tells one run from every other.
pub struct Session<'s, M> {
    endpoint: &'s mut Endpoint<M>,
    brand: PhantomData<fn(&'s ()) -> &'s ()>,
}

/// A future that sends a message, and gives the next state as a `Result<S>`.
#[must_use = "nothing is sent until this is awaited"]
pub struct Sending<'s, M, S> {
    stage: Stage<'s, M>,
    step: usize,
    message: Option<M>,
    next: fn(Session<'s, M>) -> S,
}

/// A future that receives a message, and gives it with the next state as a `Result<T>`.
#[must_use = "nothing is received until this is awaited"]
pub struct Receiving<'s, M, T> {
    stage: Stage<'s, M>,
    /// Takes the position of the move that was made.
    output: fn(usize, M, Session<'s, M>) -> T,
}

enum Stage<'s, M> {
    Here(Session<'s, M>),
    /// A transport has the session, and hands it back.
    Away(Boxed<'s, Session<'s, M>>),
    Done,
}

impl<'s, M: Message> Session<'s, M> {
    pub(super) fn new(endpoint: &'s mut Endpoint<M>) -> Self {
        Self { endpoint, brand: PhantomData }
    }

    /// Takes the state's `step`th move, a send.
    #[inline]
    pub fn send<S>(self, step: usize, message: M, next: fn(Self) -> S) -> Sending<'s, M, S> {
        Sending { stage: Stage::Here(self), step, message: Some(message), next }
    }

    /// Takes one of the state's moves, all receives.
    #[inline]
    pub fn recv<T>(self, output: fn(usize, M, Self) -> T) -> Receiving<'s, M, T> {
        Receiving { stage: Stage::Here(self), output }
    }

    /// Waits until `recv` would not.
    pub fn ready(&mut self) -> Boxed<'_, ()> {
        Box::pin(self.endpoint.ready())
    }

    /// Calls `recv` on this `state` once it would not wait, if that is within `limit`.
    pub fn within<S: 's, T: 's>(
        mut self,
        limit: Duration,
        state: fn(Self) -> S,
        recv: fn(S) -> Receiving<'s, M, T>,
    ) -> Boxed<'s, Timed<T, S>> {
        Box::pin(async move {
            let Ok(ready) = tokio::time::timeout(limit, self.ready()).await else {
                return Ok(Timed::Elapsed(state(self)));
            };
            ready?;
            let receiving = recv(state(self));
            receiving.await.map(Timed::Received)
        })
    }

    /// Fails the session.
    pub fn abort(self, reason: impl Display) -> Error {
        self.endpoint.fail_here(Cause::Aborted, reason)
    }
}

impl<'s, M: Message> Stage<'s, M> {
    #[inline]
    fn take(&mut self) -> Session<'s, M> {
        match std::mem::replace(self, Self::Done) {
            Self::Here(session) => session,
            _ => panic!("a step was polled after it had finished"),
        }
    }

    #[inline]
    fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        step: usize,
        message: &mut Option<M>,
    ) -> Poll<Result<Session<'s, M>>> {
        if let Self::Here(session) = self
            && let Some(sent) = session.endpoint.poll_send(cx, step, message)
        {
            return sent.map_ok(|()| self.take());
        }
        self.poll_send_away(cx, step, message)
    }

    #[inline(never)]
    fn poll_send_away(
        &mut self,
        cx: &mut Context<'_>,
        step: usize,
        message: &mut Option<M>,
    ) -> Poll<Result<Session<'s, M>>> {
        if let Some(message) = message.take() {
            let session = self.take();
            *self = Self::Away(Box::pin(async move {
                session.endpoint.send_remote(step, message).await.map(|()| session)
            }));
        }
        self.poll_away(cx)
    }

    #[inline]
    fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Result<(usize, M, Session<'s, M>)>> {
        loop {
            if let Self::Here(session) = self
                && let Some(received) = session.endpoint.poll_recv(cx)
            {
                return received.map_ok(|(step, message)| (step, message, self.take()));
            }
            ready!(self.poll_ready_away(cx))?;
        }
    }

    #[inline(never)]
    fn poll_ready_away(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        if let Self::Here(_) = self {
            let session = self.take();
            *self =
                Self::Away(Box::pin(
                    async move { session.endpoint.ready().await.map(|()| session) },
                ));
        }
        self.poll_away(cx).map_ok(|session| *self = Self::Here(session))
    }

    fn poll_away(&mut self, cx: &mut Context<'_>) -> Poll<Result<Session<'s, M>>> {
        match self {
            Self::Away(transport) => transport.as_mut().poll(cx),
            _ => Poll::Ready(Ok(self.take())),
        }
    }
}

/// The message is never pinned.
impl<M, S> Unpin for Sending<'_, M, S> {}

impl<M: Message, S> Future for Sending<'_, M, S> {
    type Output = Result<S>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<S>> {
        let Self { stage, step, message, next } = self.get_mut();
        match stage.poll_send(cx, *step, message) {
            Poll::Ready(Ok(session)) => Poll::Ready(Ok(next(session))),
            Poll::Ready(Err(error)) => Poll::Ready(Err(error)),
            Poll::Pending => Poll::Pending,
        }
    }
}

impl<M: Message, T> Future for Receiving<'_, M, T> {
    type Output = Result<T>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        let Self { stage, output } = self.get_mut();
        match stage.poll_recv(cx) {
            Poll::Ready(Ok((step, message, session))) => {
                Poll::Ready(Ok(output(step, message, session)))
            }
            Poll::Ready(Err(error)) => Poll::Ready(Err(error)),
            Poll::Pending => Poll::Pending,
        }
    }
}
