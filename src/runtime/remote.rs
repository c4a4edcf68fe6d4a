//! A session over a [`Transport`]: payloads become JSON, and no frame is trusted until it is checked.

use std::borrow::Cow;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;

use super::codec::Codec;
use super::spec::{State, Step};
use super::{Cause, Failure, Frame, Incoming, Role, Transport, Waiting};
use crate::contract::{Direction, Move};

/// How long a transport may take to tell the peers of a failure.
pub(super) const FAREWELL: Duration = Duration::from_secs(2);

type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, Arc<Failure>>> + Send + 'a>>;

/// [`Remote`] without its transport's type or its need for serde, so that states mention neither.
pub(super) trait Link<M>: Send {
    fn send(&mut self, step: &'static Step, message: M) -> Pending<'_, ()>;
    /// Cancel-safe. Gives the index of the step that was taken.
    fn recv(&mut self, state: &'static State) -> Pending<'_, (usize, M)>;
    fn finish(&mut self) -> Pending<'_, ()>;
    fn fail(self: Box<Self>, failure: Arc<Failure>) -> Pin<Box<dyn Future<Output = ()> + Send>>;
}

/// What a peer did, before any check.
pub(super) enum Heard {
    Frame(Draft),
    Finished,
}

/// A [`Frame`] whose payload may yet turn out not to be JSON.
pub(super) struct Draft {
    pub label: Cow<'static, str>,
    pub payload: Option<String>,
}

impl From<Frame> for Draft {
    fn from(Frame { label, payload }: Frame) -> Self {
        Self { label, payload: payload.map(|json| Box::<str>::from(json).into()) }
    }
}

impl Draft {
    /// Parses the payload, which `sender` wrote.
    pub fn check(self, sender: Role) -> Result<Frame, Failure> {
        let Self { label, payload } = self;
        let payload = payload.map(RawValue::from_string).transpose().map_err(|error| {
            let detail = format_args!("the payload of its {label:.80} is malformed: {error}");
            Failure::new(sender, Cause::Violation, detail)
        })?;
        Ok(Frame { label, payload })
    }
}

pub(super) struct Remote<T> {
    pub transport: T,
    role: Role,
    /// By role: what it did next, if that is known and no state has taken it yet.
    heads: Vec<Option<Heard>>,
    /// The peers to ask the transport about. Kept for its allocation.
    silent: Vec<Role>,
}

impl<T: Transport> Remote<T> {
    pub fn new(transport: T, role: Role) -> Self {
        Self { transport, role, heads: role.all().map(|_| None).collect(), silent: Vec::new() }
    }

    /// The frame at the head of a queue that `state` can receive, if there is one yet.
    fn take(&mut self, state: &State) -> Result<Option<(usize, Draft)>, Failure> {
        self.silent.clear();
        let mut early = None;
        for &(peer, _) in &state.peers {
            let label = match &self.heads[peer.index()] {
                Some(Heard::Frame(frame)) => &frame.label,
                Some(Heard::Finished) => continue,
                None => {
                    self.silent.push(peer);
                    continue;
                }
            };
            let fits = |step: &Move| {
                step.label == *label
                    && step.peer == peer.name()
                    && step.direction == Direction::Receive
            };
            if let Some(step) = state.moves.iter().position(fits) {
                let Some(Heard::Frame(frame)) = self.heads[peer.index()].take() else {
                    unreachable!("the head was just seen to be a frame");
                };
                return Ok(Some((step, frame)));
            }
            if !self.role.contract().states.iter().flatten().any(fits) {
                return Err(self.out_of_turn(peer, state));
            }
            early.get_or_insert(peer);
        }
        // An early frame or a finished peer is fine, but only while someone else may still send.
        match early.or(state.peers.first().map(|&(peer, _)| peer)) {
            Some(peer) if self.silent.is_empty() => Err(self.out_of_turn(peer, state)),
            _ => Ok(None),
        }
    }

    /// A `Frame` holds checked JSON, so making one parses its payload once more than is needed.
    /// This transport can do without.
    #[cfg(feature = "net")]
    fn as_peers(transport: &mut T) -> Option<&mut super::net::Peers> {
        <dyn std::any::Any>::downcast_mut(transport)
    }

    /// What one of the silent peers does next.
    async fn hear(&mut self, state: &'static State) -> Result<(Role, Heard), Failure> {
        #[cfg(feature = "net")]
        if let Some(peers) = Self::as_peers(&mut self.transport) {
            return peers.hear(&self.silent).await;
        }
        Ok(match self.transport.recv(Waiting::new(&self.silent, state.moves)).await? {
            Incoming::Frame(peer, frame) => (peer, Heard::Frame(frame.into())),
            Incoming::Finished(peer) => (peer, Heard::Finished),
        })
    }

    fn out_of_turn(&self, peer: Role, state: &State) -> Failure {
        let did = match &self.heads[peer.index()] {
            Some(Heard::Frame(frame)) => format!("sent {:.80}", frame.label),
            _ => "finished".into(),
        };
        let name = |step: &Move| format!("{} from {}", step.label, step.peer);
        let expected: Vec<_> = state.moves.iter().map(name).collect();
        let (role, expected) = (self.role, expected.join(" or "));
        Failure::new(
            peer,
            Cause::Violation,
            format_args!("it {did} while {role} expected {expected}"),
        )
    }
}

impl<T: Transport, M: Codec + Send + 'static> Link<M> for Remote<T> {
    fn send(&mut self, step: &'static Step, message: M) -> Pending<'_, ()> {
        let Move { label, payload, .. } = step.spec;
        let payload = (!payload.is_empty()).then(|| message.encode()).transpose();
        Box::pin(async move {
            let payload = payload.map_err(|error| {
                let detail = format_args!("its {label} cannot be written as JSON: {error}");
                Failure::new(self.role, Cause::Failed, detail)
            })?;
            let draft = Draft { label: label.into(), payload };
            #[cfg(feature = "net")]
            if let Some(peers) = Self::as_peers(&mut self.transport) {
                return Ok(peers.tell(step.peer, draft).await?);
            }
            Ok(self.transport.send(step.peer, draft.check(self.role)?).await?)
        })
    }

    fn recv(&mut self, state: &'static State) -> Pending<'_, (usize, M)> {
        Box::pin(async move {
            let (index, frame) = loop {
                if let Some(taken) = self.take(state)? {
                    break taken;
                }
                let (peer, heard) = self.hear(state).await?;
                if !self.silent.contains(&peer) {
                    let detail = format_args!("its transport reported on {peer} unasked");
                    return Err(Failure::new(self.role, Cause::Failed, detail).into());
                }
                self.heads[peer.index()] = Some(heard);
            };
            let step = &state.steps[index];
            let json = frame.payload.as_deref().unwrap_or("null");
            let message = M::decode(step.kind, json).map_err(|error| {
                let (label, payload) = (&frame.label, &step.spec.payload.text);
                let detail = format_args!("its payload does not fit {label}({payload}): {error}");
                Failure::new(step.peer, Cause::Violation, detail)
            })?;
            Ok((index, message))
        })
    }

    fn finish(&mut self) -> Pending<'_, ()> {
        Box::pin(async move {
            for (peer, head) in self.role.all().zip(&self.heads) {
                if let Some(Heard::Frame(frame)) = head {
                    let detail = format_args!("it sent {:.80} out of turn", frame.label);
                    return Err(Failure::new(peer, Cause::Violation, detail).into());
                }
            }
            Ok(self.transport.finish().await?)
        })
    }

    fn fail(
        mut self: Box<Self>,
        failure: Arc<Failure>,
    ) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        Box::pin(
            async move { _ = tokio::time::timeout(FAREWELL, self.transport.fail(&failure)).await },
        )
    }
}
