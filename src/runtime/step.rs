//! The steps of a session, as futures.
//!
//! They are written by hand because rustc takes several times as long over an `async fn` for each state.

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

struct Sending<'s, M, F> {
    stage: Stage<'s, M>,
    step: usize,
    message: Option<M>,
    next: F,
}

struct Receiving<'s, M, F> {
    stage: Stage<'s, M>,
    output: F,
}

/// Where a step's session is.
struct Stage<'s, M> {
    here: Option<Session<'s, M>>,
    /// Whatever cannot be done on the spot: the use of a transport, or a failure.
    away: Option<Boxed<'s, Session<'s, M>>>,
}

impl<'s, M: Message> Session<'s, M> {
    pub(super) fn new(endpoint: &'s mut Endpoint<M>) -> Self {
        Self { endpoint, brand: PhantomData }
    }

    /// Takes the state's `step`th move, a send.
    #[inline]
    pub fn send<S>(
        self,
        step: usize,
        message: M,
        next: impl Fn(Self) -> S,
    ) -> impl Future<Output = Result<S>> {
        Sending {
            stage: Stage { here: Some(self), away: None },
            step,
            message: Some(message),
            next,
        }
    }

    /// Takes one of the state's moves, all receives. `output` gets its position.
    #[inline]
    pub fn recv<T>(self, output: impl Fn(usize, M, Self) -> T) -> impl Future<Output = Result<T>> {
        Receiving { stage: Stage { here: Some(self), away: None }, output }
    }

    /// Waits until `recv` would not.
    pub fn ready(&mut self) -> Boxed<'_, ()> {
        Box::pin(self.endpoint.ready())
    }

    /// Calls `recv` on this `state` once it would not wait, if that is within `limit`.
    pub fn within<S: 's, T: 's, F: Future<Output = Result<T>> + Send + 's>(
        mut self,
        limit: Duration,
        state: fn(Self) -> S,
        recv: fn(S) -> F,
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
    fn is_waiting(&self) -> bool {
        self.here.as_ref().is_some_and(|session| session.endpoint.is_waiting())
    }

    #[inline(never)]
    fn poll_send_away(
        &mut self,
        cx: &mut Context<'_>,
        step: usize,
        message: &mut Option<M>,
    ) -> Poll<Result<Session<'s, M>>> {
        if let (Some(session), Some(message)) = (self.here.take(), message.take()) {
            let send = async move { session.endpoint.send(step, message).await.map(|()| session) };
            self.away = Some(Box::pin(send));
        }
        self.poll_away(cx)
    }

    #[inline(never)]
    fn poll_recv_away(&mut self, cx: &mut Context<'_>) -> Poll<Result<(usize, M, Session<'s, M>)>> {
        if let Some(session) = self.here.take() {
            self.away =
                Some(Box::pin(async move { session.endpoint.ready().await.map(|()| session) }));
        }
        let session = ready!(self.poll_away(cx))?;
        let (step, message) = session.endpoint.try_recv(cx).expect("`ready` keeps a message");
        Poll::Ready(Ok((step, message, session)))
    }

    fn poll_away(&mut self, cx: &mut Context<'_>) -> Poll<Result<Session<'s, M>>> {
        self.away.as_mut().expect("a step is not polled once it is taken").as_mut().poll(cx)
    }
}

// Neither pins what it holds.
impl<M, F> Unpin for Sending<'_, M, F> {}
impl<M, F> Unpin for Receiving<'_, M, F> {}

impl<'s, M: Message, S, F: Fn(Session<'s, M>) -> S> Future for Sending<'s, M, F> {
    type Output = Result<S>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<S>> {
        let Self { stage, step, message, next } = self.get_mut();
        if let Some(session) = stage.here.take() {
            if session.endpoint.try_send(cx, *step, message) {
                return Poll::Ready(Ok(next(session)));
            }
            stage.here = Some(session);
        }
        if stage.is_waiting() {
            return Poll::Pending;
        }
        Poll::Ready(Ok(next(ready!(stage.poll_send_away(cx, *step, message))?)))
    }
}

impl<'s, M: Message, T, F: Fn(usize, M, Session<'s, M>) -> T> Future for Receiving<'s, M, F> {
    type Output = Result<T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        let Self { stage, output } = self.get_mut();
        if let Some(session) = stage.here.take() {
            if let Some((step, message)) = session.endpoint.try_recv(cx) {
                return Poll::Ready(Ok(output(step, message, session)));
            }
            stage.here = Some(session);
        }
        if stage.is_waiting() {
            return Poll::Pending;
        }
        let (step, message, session) = ready!(stage.poll_recv_away(cx))?;
        Poll::Ready(Ok(output(step, message, session)))
    }
}
