//! The editor's messages, in order. A thread of its own reads them, so that the editor never waits
//! for a check, and a request that was cancelled while it waited costs none.

use std::collections::{HashSet, VecDeque};
use std::io::{self, ErrorKind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use lsp_server::{Message, RequestId};
use serde::Deserialize;

pub struct Inbox {
    arrivals: Receiver<io::Result<Message>>,
    waiting: VecDeque<io::Result<Message>>,
    /// The ids that waiting messages cancel.
    cancelled: HashSet<RequestId>,
}

impl Inbox {
    pub fn open() -> Self {
        let (sender, arrivals) = channel();
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            while let Some(message) = Message::read(&mut input).transpose() {
                let is_last =
                    message.as_ref().is_err_and(|error| error.kind() != ErrorKind::InvalidData);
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
            self.cancelled.remove(&id);
        }
        for later in self.arrivals.try_iter() {
            self.cancelled.extend(cancels(&later));
            self.waiting.push_back(later);
        }
        Ok(message)
    }

    pub fn is_cancelled(&self, id: &RequestId) -> bool {
        self.cancelled.contains(id)
    }
}

fn cancels(message: &io::Result<Message>) -> Option<RequestId> {
    match message {
        Ok(Message::Notification(note)) if note.method == "$/cancelRequest" => {
            RequestId::deserialize(&note.params["id"]).ok()
        }
        _ => None,
    }
}
