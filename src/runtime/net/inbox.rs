//! What a role's peers have said and the role has not yet taken.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Duration;

use crate::runtime::remote::{Draft, Heard};
use crate::runtime::wire::{Line, Opening};
use crate::runtime::{Cause, Failure, Role};

/// How many bytes are read ahead from a peer, once the protocol's queue bound is met.
const READ_AHEAD: usize = 64 << 10;

/// A peer, and lines for it.
type Owed = (String, Vec<Line>);

pub(super) struct Inbox {
    role: Role,
    /// Until the session begins.
    opening: Option<Opening<'static>>,
    /// The first one.
    pub failure: Option<Failure>,
    /// The role's task, if it waits for any of this to change.
    pub waiting: Option<Waker>,
    /// By role.
    pub lanes: Vec<Lane>,
    queue_bound: usize,
    /// Which peer is asked first. It moves on, so that a talkative peer cannot drown another.
    turn: usize,
}

#[derive(Default)]
pub(super) struct Lane {
    frames: VecDeque<Draft>,
    bytes: usize,
    status: Status,
    /// Whether the role has sent to this peer since it last received from it.
    unanswered: bool,
    /// The reader's task, if it waits for room.
    pub reader: Option<Waker>,
    /// Why the peer has not joined yet.
    pub note: String,
}

/// What a peer's reader should do.
#[derive(PartialEq)]
pub(super) enum Next {
    Read,
    Wait,
    Stop,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Status {
    #[default]
    Open,
    Ended,
    Broken,
}

impl Inbox {
    pub fn new(role: Role, opening: Opening<'static>) -> Self {
        Self {
            role,
            opening: Some(opening),
            failure: None,
            waiting: None,
            lanes: role.all().map(|_| Lane::default()).collect(),
            queue_bound: role.protocol().queue_bound,
            turn: 0,
        }
    }

    /// Takes a peer's next line.
    pub fn deliver(&mut self, peer: Role, line: Line) -> Result<Next, Failure> {
        let line = match &mut self.opening {
            Some(opening) => opening.receive(peer.name(), line)?,
            None => Some(line),
        };
        match line {
            Some(Line::Frame(frame)) => self.push(peer, frame.into()),
            Some(Line::End) => {
                self.lanes[peer.index()].status = Status::Ended;
                Ok(Next::Stop)
            }
            Some(Line::Failed(failure)) => Err(*failure),
            Some(Line::Hello(_)) => {
                Err(Failure::new(peer, Cause::Violation, "it said hello twice"))
            }
            // News travels by several paths, so it can still come once it is no longer needed.
            Some(Line::Contracts(_) | Line::Joined(_)) | None => Ok(Next::Read),
        }
    }

    /// Takes a peer's next line, a message.
    pub fn push(&mut self, peer: Role, frame: Draft) -> Result<Next, Failure> {
        if let Some(opening) = &self.opening {
            opening.may_speak(peer.name())?;
        }
        let lane = &mut self.lanes[peer.index()];
        lane.bytes += size(&frame);
        lane.frames.push_back(frame);
        Ok(if self.has_room(peer) { Next::Read } else { Next::Wait })
    }

    /// Records that nothing more will come from `peer`.
    pub fn lose(&mut self, peer: Role, failure: Failure) {
        self.lanes[peer.index()].status = Status::Broken;
        self.failure.get_or_insert(failure);
    }

    /// The next lines of the opening exchange, and whether it is then over. `None` if it must wait.
    pub fn open(&mut self) -> Option<(Vec<Owed>, Result<bool, Failure>)> {
        let opening = self.opening.as_mut()?;
        let (lines, verdict) = (opening.outgoing(), opening.verdict());
        match (&verdict, &self.failure) {
            (Ok(true), _) => self.opening = None,
            (Ok(false), Some(failure)) => return Some((Vec::new(), Err(failure.clone()))),
            (Ok(false), None) if lines.is_empty() => return None,
            _ => {}
        }
        Some((lines, verdict))
    }

    /// Who is to blame when the opening exchange has run out of `patience`.
    pub fn lateness(&self, patience: Duration) -> Failure {
        let late = match self.opening.as_ref().map(Opening::obstacle) {
            Some(Err(refusal)) => return refusal,
            Some(Ok(late)) => late,
            None => self.role.name(),
        };
        let mut detail = format!("it did not join {} within {patience:?}", self.role);
        if let Some(peer) = self.role.peer(late) {
            detail = format!("{detail}: {}", self.lanes[peer.index()].note);
        }
        Failure::new(late, Cause::TimedOut, detail)
    }

    pub fn has_room(&self, peer: Role) -> bool {
        let lane = &self.lanes[peer.index()];
        lane.bytes < READ_AHEAD || lane.frames.len() < self.queue_bound
    }

    /// What a peer sent before the session failed is still handed over.
    pub fn take(&mut self, peers: &[Role]) -> Option<Result<(Role, Heard), Failure>> {
        let (before, after) = peers.split_at(self.turn.checked_rem(peers.len()).unwrap_or(0));
        for &peer in after.iter().chain(before) {
            let lane = &mut self.lanes[peer.index()];
            if let Some(frame) = lane.frames.pop_front() {
                lane.bytes -= size(&frame);
                lane.unanswered = false;
                if (lane.bytes <= READ_AHEAD / 2 || lane.frames.len() < self.queue_bound)
                    && let Some(reader) = lane.reader.take()
                {
                    reader.wake();
                }
                self.turn = self.turn.wrapping_add(1);
                return Some(Ok((peer, Heard::Frame(frame))));
            }
            if lane.status == Status::Ended {
                return Some(Ok((peer, Heard::Finished)));
            }
        }
        self.failure.clone().map(Err)
    }

    /// Records a send to `peer`, unless there is no point in one.
    pub fn sending(&mut self, peer: Role) -> Result<(), Failure> {
        self.lanes[peer.index()].unanswered = true;
        self.obstacle(peer).map_or(Ok(()), Err)
    }

    /// Why `peer` will not read what it is sent.
    pub fn obstacle(&self, peer: Role) -> Option<Failure> {
        let early = || Failure::new(peer, Cause::Violation, "it finished with a message to come");
        let ended = self.lanes[peer.index()].status == Status::Ended;
        self.failure.clone().or_else(|| ended.then(early))
    }

    /// For a role at `End`: whether every peer has what it was sent, and has sent nothing extra.
    /// The loss of a peer that had the last word no longer matters.
    pub fn settled(&self) -> Option<Result<(), Failure>> {
        let mut settled = Some(Ok(()));
        for &peer in self.role.peers() {
            let lane = &self.lanes[peer.index()];
            if let Some(frame) = lane.frames.front() {
                let detail = format_args!("it sent {:.80} out of turn", frame.label);
                return Some(Err(Failure::new(peer, Cause::Violation, detail)));
            }
            match lane.status {
                Status::Open => settled = None,
                Status::Broken if lane.unanswered => return self.failure.clone().map(Err),
                Status::Broken | Status::Ended => {}
            }
        }
        settled
    }
}

fn size(frame: &Draft) -> usize {
    let payload = frame.payload.as_deref().map_or(0, str::len);
    size_of::<Draft>() + frame.label.len() + payload
}
