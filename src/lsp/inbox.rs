//! The editor's messages, in order. A thread of its own reads them, so that the editor never waits
//! for a check, and a request that was cancelled while it waited costs none.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::Value;

use super::wire::{self, Error, Message};

pub struct Inbox {
    arrivals: Receiver<io::Result<Message>>,
    waiting: VecDeque<io::Result<Message>>,
    /// The ids that waiting messages cancel.
    cancelled: HashSet<Value>,
}

impl Inbox {
    pub fn open() -> Self {
        let (sender, arrivals) = channel();
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            while let Some(message) = wire::read(&mut input).transpose() {
                let is_last = message.is_err();
                if sender.send(message).is_err() || is_last {
                    break;
                }
            }
        });
        Self { arrivals, waiting: VecDeque::new(), cancelled: HashSet::new() }
    }

    pub fn next(&mut self, patience: Duration) -> Result<io::Result<Message>, RecvTimeoutError> {
        let message = match self.waiting.pop_front() {
            Some(message) => message,
            None => self.arrivals.recv_timeout(patience)?,
        };
        if let Some(id) = cancels(&message) {
            self.cancelled.remove(id);
        }
        for later in self.arrivals.try_iter() {
            self.cancelled.extend(cancels(&later).cloned());
            self.waiting.push_back(later);
        }
        Ok(message.map(|message| match message {
            Message::Request { id, .. } if self.cancelled.contains(&id) => {
                Message::Refused { id, error: Error::new(wire::CANCELLED, "it was cancelled") }
            }
            other => other,
        }))
    }
}

fn cancels(message: &io::Result<Message>) -> Option<&Value> {
    match message {
        Ok(Message::Notification { method, params }) if method == "$/cancelRequest" => {
            params.get("id")
        }
        _ => None,
    }
}
