//! The life of one role in one session, under the generated states.

use std::any::Any;
use std::fmt::Display;
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{mem, thread};

use tokio::task::JoinHandle;
use tokio::task::coop::unconstrained;
use tokio::time::{Instant, Sleep, sleep_until, timeout_at};

use super::codec::Codec;
use super::local::Local;
use super::remote::{Link, Remote};
use super::spec::{Spec, State, Step};
use super::step::Session;
use super::trace::Observer;
use super::{Cause, Error, Failure, Options, Result, Role, RoleError, Transport};

/// The enum of a protocol's messages.
pub trait Message: Send + 'static {
    /// The index of the variant.
    fn kind(&self) -> usize;
}

/// One role's place in a session. Dropped before `End`, it fails the session.
pub struct Endpoint<M> {
    role: Role,
    states: &'static [State],
    state: &'static State,
    channel: Channel<M>,
    /// What `ready` found, for the receive that follows.
    arrived: Option<(usize, M)>,
    /// Whether the observer has seen the message that is waiting for room.
    is_seen: bool,
    deadline: Option<Instant>,
    observer: Option<Arc<Observer<M>>>,
}

/// What a role's code returned or panicked with, or `None` if it ran out of time.
type Outcome<T> = Option<thread::Result<Result<T, RoleError>>>;

enum Channel<M> {
    Local(Local<M>),
    Remote(Box<dyn Link<M>>),
    /// The task, if any, is telling remote peers.
    Failed(Arc<Failure>, Option<JoinHandle<()>>),
}

/// A session in one process, while its endpoints are handed out.
pub struct InProcess<M> {
    spec: &'static Spec,
    local: Local<M>,
    deadline: Option<Instant>,
    observer: Option<Arc<Observer<M>>>,
}

impl<M> InProcess<M> {
    /// Starts the session, and its time limit.
    pub fn new(spec: &'static Spec, options: Options<M>) -> Self {
        let bound = spec.role(0).protocol().queue_bound;
        let local = Local::new(spec.lanes(), options.capacity.max(bound));
        Self { spec, local, deadline: options.deadline(), observer: options.observer(None) }
    }

    /// The endpoint of the role at this position.
    pub fn endpoint(&self, role: usize) -> Box<Endpoint<M>> {
        let channel = Channel::Local(self.local.share());
        Endpoint::new(self.spec.role(role), channel, self.deadline, self.observer.clone())
    }
}

impl<M: Message> Endpoint<M> {
    /// Opens `transport`, within the time limit if there is one.
    pub async fn connect(
        role: Role,
        transport: impl Transport,
        options: Options<M>,
    ) -> Result<Box<Self>>
    where
        M: Codec,
    {
        let deadline = options.deadline();
        let mut remote = Box::new(Remote::new(transport, role));
        let opened = before(deadline, pin!(remote.transport.open(role))).await;
        let observer = options.observer(remote.transport.session());
        let mut endpoint = Self::new(role, Channel::Remote(remote), deadline, observer);
        let error = match opened {
            Some(Ok(())) => return Ok(endpoint),
            Some(Err(failure)) => endpoint.fail(failure.into()),
            None => endpoint.fail_here(Cause::TimedOut, "its peers did not join in time"),
        };
        Err(endpoint.farewell(error).await)
    }

    /// Starts a run. Its code gets the session, and goes to [`supervise`] with the timer.
    #[inline]
    pub fn begin(&mut self) -> (Session<'_, M>, Option<Pin<Box<Sleep>>>) {
        let timer = self.deadline.map(|deadline| Box::pin(sleep_until(deadline)));
        (Session::new(self), timer)
    }

    /// Ends a run. Most have nobody to tell, and the rest is boxed so that they need not carry it.
    #[inline]
    pub fn end<T>(
        self: Box<Self>,
        outcome: Outcome<T>,
    ) -> ControlFlow<T, Pin<Box<impl Future<Output = Result<T>>>>> {
        match (outcome, &self.channel, &self.observer) {
            (Some(Ok(Ok(value))), Channel::Local(_), None) => ControlFlow::Break(value),
            (outcome, ..) => ControlFlow::Continue(Box::pin(self.conclude(outcome))),
        }
    }

    async fn conclude<T>(mut self: Box<Self>, outcome: Outcome<T>) -> Result<T> {
        let deadline = self.deadline;
        // A role at `End` owes nothing, so its peers go on whatever its code did afterwards.
        if let (true, Channel::Remote(link)) = (self.at_end(), &mut self.channel) {
            let finished = before(deadline, link.finish().as_mut()).await;
            let late = || Failure::new(self.role, Cause::TimedOut, OUT_OF_TIME).into();
            if let Err(failure) = finished.unwrap_or_else(|| Err(late())) {
                let error = self.fail(failure);
                if !matches!(outcome, Some(Err(_))) {
                    return Err(self.farewell(error).await);
                }
            }
        }
        let error = match outcome {
            Some(Ok(Ok(value))) => {
                if let Some(observer) = &self.observer {
                    observer.ended(self.role, None);
                }
                return Ok(value);
            }
            Some(Ok(Err(own))) => self.fail_here(Cause::Failed, &own).with_own(own),
            Some(Err(panic)) => {
                let error = self.fail_here(Cause::Panicked, panic_message(&*panic));
                self.farewell(error).await;
                panic::resume_unwind(panic)
            }
            None => self.fail_here(Cause::TimedOut, OUT_OF_TIME),
        };
        Err(self.farewell(error).await)
    }

    /// Takes the state's `step`th move, a send, if that can be done in this process right now.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_send(
        &mut self,
        cx: &Context<'_>,
        step: usize,
        message: &mut Option<M>,
    ) -> bool {
        let Channel::Local(local) = &mut self.channel else { return false };
        let step = &self.state.steps[step];
        if let (Some(observer), Some(message)) = (&self.observer, &*message)
            && !mem::replace(&mut self.is_seen, true)
        {
            observer.step(self.role, self.state, step, message);
        }
        let is_sent = local.send(cx, step.lane, message);
        if is_sent {
            (self.state, self.is_seen) = (&self.states[step.target], false);
        }
        is_sent
    }

    /// Takes one of the state's moves, all receives, if its message is at hand. Says which.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_recv(&mut self, cx: &Context<'_>) -> Option<(usize, M)> {
        let (at, message) = match (&mut self.channel, &self.arrived) {
            (Channel::Local(local), None) => local.recv(cx, self.state)?,
            _ => self.arrived.take()?,
        };
        let step = &self.state.steps[at];
        self.observe(step, &message);
        self.state = &self.states[step.target];
        Some((at, message))
    }

    /// Whether the step that was tried in vain will be woken to try again. If not, it is for
    /// [`Self::send`] or [`Self::ready`].
    #[inline]
    pub(super) fn is_waiting(&self) -> bool {
        matches!(self.channel, Channel::Local(Local { failure: None, .. }))
    }

    pub(super) async fn send(&mut self, step: usize, message: M) -> Result<()> {
        let step = &self.state.steps[step];
        if matches!(self.channel, Channel::Remote(_)) {
            self.observe(step, &message);
        }
        let sent = match &mut self.channel {
            Channel::Remote(link) => link.send(step, message).await,
            Channel::Failed(failure, _) | Channel::Local(Local { failure: Some(failure), .. }) => {
                Err(failure.clone())
            }
            Channel::Local(_) => unreachable!("a local send is either taken or waiting"),
        };
        sent.map_err(|failure| self.fail(failure))?;
        self.state = &self.states[step.target];
        Ok(())
    }

    /// Waits for a message, and keeps it for [`Self::try_recv`]. Cancel-safe.
    pub(super) async fn ready(&mut self) -> Result<()> {
        let state = self.state;
        let received = match &mut self.channel {
            _ if self.arrived.is_some() => return Ok(()),
            Channel::Local(local) => {
                let poll = |cx: &mut Context<'_>| match (local.recv(cx, state), &local.failure) {
                    (Some(received), _) => Poll::Ready(Ok(received)),
                    (None, Some(failure)) => Poll::Ready(Err(failure.clone())),
                    (None, None) => Poll::Pending,
                };
                poll_fn(poll).await
            }
            Channel::Remote(link) => link.recv(state).await,
            Channel::Failed(failure, _) => Err(failure.clone()),
        };
        self.arrived = Some(received.map_err(|failure| self.fail(failure))?);
        Ok(())
    }
}

const OUT_OF_TIME: &str = "the session's time limit has passed";

impl<M> Endpoint<M> {
    fn new(
        role: Role,
        channel: Channel<M>,
        deadline: Option<Instant>,
        observer: Option<Arc<Observer<M>>>,
    ) -> Box<Self> {
        let states = role.states();
        let (state, arrived, is_seen) = (&states[0], None, false);
        Box::new(Self { role, states, state, channel, arrived, is_seen, deadline, observer })
    }

    fn at_end(&self) -> bool {
        self.state.steps.is_empty()
    }

    #[inline]
    fn observe(&self, step: &Step, message: &M) {
        if let Some(observer) = &self.observer {
            observer.step(self.role, self.state, step, message);
        }
    }

    /// Fails with this role to blame, unless the session had already failed.
    pub(super) fn fail_here(&mut self, cause: Cause, detail: impl Display) -> Error {
        let state = Some(self.state.name.into());
        let failure = Arc::new(Failure { state, ..Failure::new(self.role, cause, detail) });
        if self.at_end() && !matches!(self.channel, Channel::Failed(..)) {
            return self.report(failure);
        }
        self.fail(failure)
    }

    /// Tells the peers at once. The error holds the session's first failure, which may be another.
    #[cold]
    fn fail(&mut self, failure: Arc<Failure>) -> Error {
        let first = match &self.channel {
            Channel::Failed(first, _) => {
                return Error::new(self.role, self.state.name, first.clone());
            }
            Channel::Local(local) => local.fail(failure),
            Channel::Remote(_) => failure,
        };
        // Without a runtime the transport is dropped, which its peers also see as a failure.
        if let Channel::Remote(link) =
            mem::replace(&mut self.channel, Channel::Failed(first.clone(), None))
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let telling = runtime.spawn(link.fail(first.clone()));
            self.channel = Channel::Failed(first.clone(), Some(telling));
        }
        self.report(first)
    }

    fn report(&self, failure: Arc<Failure>) -> Error {
        let error = Error::new(self.role, self.state.name, failure);
        if let Some(observer) = &self.observer {
            observer.ended(self.role, Some(&error));
        }
        error
    }

    /// Holds `error` back until remote peers have been told, since the process may exit on it.
    async fn farewell(&mut self, error: Error) -> Error {
        if let Channel::Failed(_, Some(telling)) = &mut self.channel {
            _ = telling.await;
        }
        error
    }
}

impl<M> Drop for Endpoint<M> {
    fn drop(&mut self) {
        if !self.at_end() && !matches!(self.channel, Channel::Failed(..)) {
            let cause = if thread::panicking() { Cause::Panicked } else { Cause::Dropped };
            self.fail_here(cause, "");
        }
    }
}

/// Polls a role's `code` until it returns, panics or runs out of time. `value` drops its `End`.
pub fn supervise<R, T>(
    mut code: Pin<&mut impl Future<Output = Result<R, RoleError>>>,
    mut timer: Option<Pin<Box<Sleep>>>,
    value: impl Fn(R) -> T,
) -> impl Future<Output = Outcome<T>> {
    poll_fn(move |cx| match panic::catch_unwind(AssertUnwindSafe(|| code.as_mut().poll(cx))) {
        Ok(Poll::Ready(returned)) => Poll::Ready(Some(Ok(returned.map(&value)))),
        Err(panic) => Poll::Ready(Some(Err(panic))),
        Ok(Poll::Pending) => match &mut timer {
            // Code that never has to wait may have spent the task's budget.
            Some(timer) => pin!(unconstrained(timer)).poll(cx).map(|()| None),
            None => Poll::Pending,
        },
    })
}

/// `None` if the deadline comes first.
async fn before<F: Future + ?Sized>(
    deadline: Option<Instant>,
    future: Pin<&mut F>,
) -> Option<F::Output> {
    match deadline {
        Some(deadline) => timeout_at(deadline, future).await.ok(),
        None => Some(future.await),
    }
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    panic.downcast_ref::<&str>().copied().or_else(owned).unwrap_or_default()
}
