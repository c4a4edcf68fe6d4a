//! The chunks that a pipe has received, read as bytes.

use std::io::{self, Cursor};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::{Notify, mpsc};

pub(super) struct Inlet {
    chunks: mpsc::Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    taken: Arc<Notify>,
}

/// The pipe's side of an [`Inlet`].
pub(super) struct Feed {
    pub chunks: mpsc::Sender<io::Result<Vec<u8>>>,
    /// Rung when `chunks` has gained room.
    pub taken: Arc<Notify>,
}

pub(super) fn new(capacity: usize) -> (Feed, Inlet) {
    let ((sender, chunks), taken) = (mpsc::channel(capacity), Arc::new(Notify::new()));
    let feed = Feed { chunks: sender, taken: taken.clone() };
    (feed, Inlet { chunks, current: Cursor::default(), taken })
}

impl AsyncRead for Inlet {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            let chunk = ready!(self.chunks.poll_recv(cx)).transpose()?;
            self.current = Cursor::new(chunk.unwrap_or_default());
            self.taken.notify_one();
        }
        Pin::new(&mut self.current).poll_read(cx, buffer)
    }
}
