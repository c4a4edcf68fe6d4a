//! The interface between a session and whatever carries its messages.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Failure, Role};
use crate::contract::Move;

/// Carries one role's messages in one session.
///
/// A transport moves [`Frame`]s, and need not understand them. The runtime encodes payloads, checks
/// each incoming frame against the role's state, holds back those meant for a later state, and
/// passes the first failure on to the other peers.
///
/// The runtime calls [`open`](Self::open), then [`send`](Self::send) and [`recv`](Self::recv) one at
/// a time, then [`finish`](Self::finish) or [`fail`](Self::fail). After any error, and after any
/// future other than that of `recv` is dropped, it calls only `fail`.
///
/// # What a transport promises
///
/// - Frames from one role to another arrive once and in order.
/// - Memory is bounded: `send` waits when the peer is not reading. But it accepts the protocol's
///   [`queue_bound`](crate::contract::Protocol::queue_bound) of unread frames for each peer, and
///   frames that wait for one peer never hold up another's.
/// - A frame travels without any further call by its sender, which may be busy for minutes.
/// - A transport that is dropped before `finish` counts as failed. No failure is ever reported
///   as [`Incoming::Finished`].
///
/// [`conformance::check`](super::conformance::check) tests all of this, and
/// [`memory`](super::memory) is a short transport to start from.
pub trait Transport: Send + 'static {
    /// Joins the session as `role`, and reaches [its peers](Role::peers). It may wait for them.
    ///
    /// This is the place to refuse a peer that follows another protocol. One whose
    /// [hash](Role::protocol_hash) differs may still be safe: see
    /// [`departure`](crate::contract::departure).
    fn open(&mut self, role: Role) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Sends a frame to a peer.
    fn send(&mut self, to: Role, frame: Frame) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Waits for the next thing that any of `waiting.peers` did, leaving other peers' frames queued.
    ///
    /// It must report a failure of one of those peers, and may report that of any other.
    ///
    /// It must be cancel-safe: dropping the future loses nothing.
    fn recv(
        &mut self,
        waiting: Waiting<'_>,
    ) -> impl Future<Output = Result<Incoming, Failure>> + Send;

    /// Tells the peers that the role has reached `End`. Once this returns, they will get everything
    /// that it sent, even if the process exits.
    fn finish(&mut self) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Tells the peers, as far as it can, that the session has failed. `failure` may be another
    /// role's, and is passed on unchanged. The runtime gives up on this call after two seconds.
    fn fail(&mut self, failure: &Failure) -> impl Future<Output = ()> + Send;

    /// The session's id, for traces. It is read after `open`.
    fn session(&self) -> Option<&str> {
        None
    }
}

/// One message, with its payload as JSON.
///
/// Named fields make an object, one unnamed value stands for itself, and several make an array.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frame {
    /// The label, as the protocol spells it.
    pub label: Cow<'static, str>,
    /// The payload, or `None` for a bare label. `None` and `null` are read alike.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<Box<RawValue>>,
}

/// What a role is waiting for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Waiting<'a> {
    /// The peers to listen to: at least one, and none that was reported as finished.
    pub peers: &'a [Role],
    /// The receives that the role's state offers. A transport whose peer speaks another format,
    /// such as JSON-RPC, picks the label of a message from these.
    pub moves: &'static [Move],
}

impl<'a> Waiting<'a> {
    /// For calling a transport directly, as its tests do.
    pub fn new(peers: &'a [Role], moves: &'static [Move]) -> Self {
        Self { peers, moves }
    }
}

/// What a peer did.
#[derive(Clone, Debug)]
pub enum Incoming {
    /// It sent this frame.
    Frame(Role, Frame),
    /// It reached `End`, and all its frames have been handed over.
    Finished(Role),
}
