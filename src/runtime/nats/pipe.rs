//! A reliable byte stream between two roles, through the server.
//!
//! Bytes travel through JetStream in numbered chunks. The sender repeats a chunk until the server
//! has stored it, the server repeats it until the receiver has acknowledged it, and the receiver
//! takes only the next number. So nothing is lost, doubled or reordered.
//!
//! Beside that, each end publishes [`Pulse`]s, which are not stored. They find the peer, show that
//! it is alive, and say how far it may send. Each holds all that the earlier ones did, so any may be
//! lost.

use std::fmt::{Display, Write};
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::consumer::{AckPolicy, push};
use async_nats::jetstream::message::PublishMessage;
use async_nats::{Client, Message, Subject, Subscriber};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, DuplexStream};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, timeout};
use tokio::{join, select};

use super::Settings;
use super::inlet::{self, Feed, Inlet};
use crate::runtime::{Cause, Failure, Role};

const CHUNK_BYTES: usize = 64 << 10;
/// How many chunks may be on their way or unread.
const WINDOW: usize = 16;
const NUMBER_HEADER: &str = "Mpst-Chunk";
/// How long the server waits for an acknowledgement before it delivers a chunk again.
const REDELIVERY: Duration = Duration::from_secs(1);
/// How much later than us a peer may find a restarted server. async-nats retries every 4 s at worst.
const RECONNECTION: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Pulse {
    /// The sender's end. It is new each time, so nothing left by an earlier run is taken for its own.
    id: String,
    /// The first end that the sender heard from. It talks to no other.
    peer: Option<String>,
    /// How many of the sender's chunks the server has stored.
    sent: u64,
    /// How many chunks the sender has room for, counting from the first.
    credit: u64,
}

struct Pipe {
    settings: Settings,
    client: Client,
    /// As a subject token.
    session: String,
    role: Role,
    peer: Role,
    id: String,
    feed: Feed,
    sent: AtomicU64,
    /// The peer's latest pulse, once the two ends have chosen each other.
    heard: watch::Sender<Option<Pulse>>,
}

/// Gives what comes from `peer`, what goes to it, and the task between them. The task ends once
/// either role has dropped its side.
pub(super) fn start(
    settings: &Settings,
    session: &str,
    role: Role,
    peer: Role,
) -> (Inlet, DuplexStream, JoinHandle<()>) {
    let client = settings.jetstream.client();
    let id = client.new_inbox().rsplit('.').take(1).collect();
    let (feed, inlet) = inlet::new(WINDOW);
    let (outlet, outgoing) = tokio::io::duplex(CHUNK_BYTES);
    let (settings, session) = (settings.clone(), token(session));
    let (sent, heard) = (AtomicU64::new(0), watch::Sender::new(None));
    let pipe = Pipe { settings, client, session, role, peer, id, feed, sent, heard };
    (inlet, outlet, tokio::spawn(pipe.run(outgoing)))
}

impl Pipe {
    async fn run(self, outgoing: DuplexStream) {
        let carry = async {
            let (pulses, chunks) = self
                .subscribe()
                .await
                .map_err(|error| self.cut_off(format_args!("gave it no consumer: {error}")))?;
            select! {
                ended = self.listen(pulses, chunks) => ended,
                ended = self.speak(outgoing) => ended,
            }
        };
        let last = carry.await.map(|()| Vec::new()).map_err(io::Error::other);
        _ = join!(self.feed.chunks.send(last), self.clear_up());
    }

    async fn clear_up(&self) -> Result<(), async_nats::Error> {
        let stream = self.settings.jetstream.get_stream_no_info(&self.settings.stream).await?;
        stream.delete_consumer(&self.id).await?;
        // The server can keep a chunk that is acknowledged just as its consumer goes, or just before
        // the server is killed.
        stream.purge().filter(self.lines(self.peer, self.role, &self.id)).await?;
        Ok(())
    }

    async fn subscribe(&self) -> Result<(Subscriber, Subscriber), async_nats::Error> {
        let Settings { jetstream, stream, outage, .. } = &self.settings;
        let deliver_subject = self.client.new_inbox();
        let chunks = self.client.subscribe(deliver_subject.clone()).await?;
        let consumer = push::Config {
            durable_name: Some(self.id.clone()),
            deliver_subject,
            filter_subject: self.lines(self.peer, self.role, &self.id),
            ack_policy: AckPolicy::Explicit,
            ack_wait: REDELIVERY,
            inactive_threshold: *outage + RECONNECTION,
            ..Default::default()
        };
        jetstream.create_consumer_on_stream(consumer, stream).await?;
        Ok((self.client.subscribe(self.subject("pulse", self.peer, self.role)).await?, chunks))
    }

    /// Publishes what the role writes. An empty chunk says that it has closed its side.
    async fn speak(&self, mut outgoing: DuplexStream) -> Result<(), Failure> {
        let mut heard = self.heard.subscribe();
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        for number in 0.. {
            select! {
                _ = heard.wait_for(|pulse| pulse.as_ref().is_some_and(|p| number < p.credit)) => {}
                // The role is leaving, so little more can come, and it must not wait.
                () = self.feed.chunks.closed() => {}
            }
            let subject = |pulse: &Pulse| self.lines(self.role, self.peer, &pulse.id);
            let Some(subject) = heard.borrow().as_ref().map(subject) else { break };
            // The server's limit counts the header too.
            let room = self.client.max_payload().saturating_sub(64).clamp(1, CHUNK_BYTES);
            chunk.clear();
            _ = (&mut outgoing).take(room as u64).read_buf(&mut chunk).await;
            self.store(subject.into(), number, &chunk).await?;
            self.sent.store(number + 1, Relaxed);
            if chunk.is_empty() {
                break;
            }
        }
        Ok(())
    }

    async fn store(&self, subject: Subject, number: u64, chunk: &[u8]) -> Result<(), Failure> {
        let message = PublishMessage::build().header(NUMBER_HEADER, number.to_string());
        let (message, start) = (message.payload(chunk.to_vec().into()), Instant::now());
        loop {
            let stored = async {
                self.settings.jetstream.send_publish(subject.clone(), message.clone()).await?.await
            };
            match stored.await {
                Ok(_) => return Ok(()),
                Err(error) if start.elapsed() > self.settings.outage => {
                    return Err(self.cut_off(format_args!("does not store its messages: {error}")));
                }
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    }

    /// Receives and sends pulses, and receives chunks, until the peer closes its side or is lost.
    async fn listen(&self, mut pulses: Subscriber, mut chunks: Subscriber) -> Result<(), Failure> {
        let mut clock = Clock::new(self);
        let mut ticks = interval(clock.period);
        // Time in which this process did not run is not held against the peer.
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut peer, mut received, mut granted) = (None, 0, 0);
        loop {
            let due = select! {
                Some(chunk) = chunks.next() => {
                    let is_last = chunk.payload.is_empty();
                    if self.accept(chunk, received).await {
                        if is_last {
                            return Ok(());
                        }
                        received += 1;
                        (clock.silent, clock.stuck) = (Duration::ZERO, Duration::ZERO);
                    }
                    false
                }
                Some(pulse) = pulses.next() => self.hear(&pulse, &mut peer, &mut clock)?,
                () = self.feed.taken.notified() => false,
                _ = ticks.tick() => {
                    let behind = self.heard.borrow().as_ref().is_some_and(|p| p.sent > received);
                    clock.tick(self, peer.is_some(), behind)?;
                    true
                }
            };
            let credit = received + self.feed.chunks.capacity() as u64;
            if due || credit >= granted + WINDOW as u64 / 2 {
                let (id, peer, sent) = (self.id.clone(), peer.clone(), self.sent.load(Relaxed));
                let pulse = serde_json::json!(Pulse { id, peer, sent, credit }).to_string();
                self.publish(self.subject("pulse", self.role, self.peer).into(), pulse).await;
                granted = credit;
            }
        }
    }

    /// Takes the chunk if it is number `next`. A later one is left to be delivered again.
    async fn accept(&self, chunk: Message, next: u64) -> bool {
        let number = chunk.headers.as_ref().and_then(|headers| headers.get(NUMBER_HEADER));
        let number = number.and_then(|number| number.as_str().parse::<u64>().ok());
        let full =
            |bytes| matches!(self.feed.chunks.try_send(Ok(bytes)), Err(TrySendError::Full(_)));
        if number > Some(next) || number == Some(next) && full(chunk.payload.into()) {
            return false;
        }
        if let Some(acknowledgement) = chunk.reply {
            self.publish(acknowledgement, String::new()).await;
        }
        number == Some(next)
    }

    /// Takes a pulse, and says whether it needs an answer.
    fn hear(
        &self,
        message: &Message,
        peer: &mut Option<String>,
        clock: &mut Clock,
    ) -> Result<bool, Failure> {
        let ours = |pulse: &Pulse| {
            pulse.id == token(&pulse.id) && peer.as_ref().is_none_or(|id| *id == pulse.id)
        };
        let Some(pulse) = serde_json::from_slice(&message.payload).ok().filter(ours) else {
            return Ok(false);
        };
        clock.silent = Duration::ZERO;
        let is_new = peer.replace(pulse.id.clone()).is_none();
        match &pulse.peer {
            None => return Ok(true),
            Some(chosen) if *chosen == self.id => _ = self.heard.send_replace(Some(pulse)),
            Some(_) => {
                let detail = format!("{} has another {} in this session", self.peer, self.role);
                return Err(Failure::new(self.role, Cause::Refused, detail));
            }
        }
        Ok(is_new)
    }

    /// Publishes something that will be repeated if it is lost.
    async fn publish(&self, subject: Subject, text: String) {
        if self.client.connection_state() == State::Connected {
            _ = timeout(REDELIVERY, self.client.publish(subject, text.into())).await;
        }
    }

    /// How often the client has connected to a server.
    fn connects(&self) -> u64 {
        self.client.statistics().connects.load(Relaxed)
    }

    fn lines(&self, from: Role, to: Role, receiver: &str) -> String {
        format!("{}.{receiver}", self.subject("lines", from, to))
    }

    fn subject(&self, kind: &str, from: Role, to: Role) -> String {
        let (from, to) = (token(from.name()), token(to.name()));
        format!("{}.{kind}.{}.{from}.{to}", self.settings.stream, self.session)
    }

    fn cut_off(&self, why: impl Display) -> Failure {
        Failure::new(self.role, Cause::Disconnected, format!("the NATS server {why}"))
    }
}

/// How long things have been wrong, counted in ticks.
#[derive(Default)]
struct Clock {
    period: Duration,
    /// Since the peer was last heard.
    silent: Duration,
    /// Since the peer has had a chunk stored that has not come.
    stuck: Duration,
    /// Since the server was last in reach.
    offline: Duration,
    /// What is left of the peer's time to reconnect.
    grace: Duration,
    connects: u64,
}

impl Clock {
    fn new(pipe: &Pipe) -> Self {
        // Never under a pulse a second, since the peer's limit may be shorter than ours.
        let period = pipe.settings.silence / 5;
        let period = period.clamp(Duration::from_millis(1), Duration::from_secs(1));
        Self { period, connects: pipe.connects(), ..Self::default() }
    }

    fn tick(&mut self, pipe: &Pipe, has_peer: bool, behind: bool) -> Result<(), Failure> {
        let Settings { silence, outage, .. } = pipe.settings;
        let online = pipe.client.connection_state() == State::Connected;
        let connects = pipe.connects();
        if connects != self.connects {
            (self.connects, self.grace) = (connects, RECONNECTION);
        }
        let count = |time: Duration, wrong| if wrong { time + self.period } else { Duration::ZERO };
        self.offline = count(self.offline, !online);
        self.stuck = count(self.stuck, online && behind);
        self.silent = count(self.silent, online && has_peer && self.grace.is_zero());
        self.grace = self.grace.saturating_sub(self.period);
        if self.offline > outage {
            Err(pipe.cut_off(format_args!("has been out of reach for {outage:?}")))
        } else if self.stuck > outage.max(RECONNECTION) {
            Err(pipe.cut_off(format_args!("has lost a message from {}", pipe.peer)))
        } else if self.silent > silence {
            let detail = format_args!("{} has not heard from it for {silence:?}", pipe.role);
            Err(Failure::new(pipe.peer, Cause::Disconnected, detail))
        } else {
            Ok(())
        }
    }
}

/// Any text as one token of a subject, different for each text.
fn token(text: &str) -> String {
    let mut token = String::from(if text.is_empty() { "%" } else { "" });
    for byte in text.bytes() {
        match byte {
            b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'-' | b'_' => token.push(byte.into()),
            _ => _ = write!(token, "%{byte:02X}"),
        }
    }
    token
}
