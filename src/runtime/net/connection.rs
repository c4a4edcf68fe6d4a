//! Lines over one byte stream.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::runtime::remote::Draft;
use crate::runtime::wire::{Line, encode_frame};
use crate::runtime::{Cause, Failure};

/// What a buffer may keep of its size after a long line.
const KEPT: usize = 64 << 10;

pub(super) struct Connection {
    pub reader: Reader,
    pub writer: Writer,
}

pub(super) struct Reader {
    stream: BufReader<Pin<Box<dyn AsyncRead + Send>>>,
    line: Vec<u8>,
}

pub(super) struct Writer {
    stream: Pin<Box<dyn AsyncWrite + Send>>,
    /// Outlives a cancelled write, so that the next line never starts inside another.
    pending: Vec<u8>,
    written: usize,
    /// Whether a line that must be the last has been queued.
    closed: bool,
}

pub(super) enum ReadError {
    Broken(io::Error),
    /// What the peer sent in place of a line.
    Garbled(String),
}

impl Connection {
    pub fn new(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
    ) -> Self {
        Self {
            reader: Reader { stream: BufReader::new(Box::pin(reader)), line: Vec::new() },
            writer: Writer {
                stream: Box::pin(writer),
                pending: Vec::new(),
                written: 0,
                closed: false,
            },
        }
    }

    pub fn split(stream: impl AsyncRead + AsyncWrite + Send + 'static) -> Self {
        let (reader, writer) = tokio::io::split(stream);
        Self::new(reader, writer)
    }

    /// The kernel's keepalive notices a machine that has vanished, however busy the processes are.
    pub fn tcp(stream: TcpStream) -> io::Result<Self> {
        let probe = Duration::from_secs(5);
        let keepalive = TcpKeepalive::new().with_time(probe).with_interval(probe).with_retries(4);
        SockRef::from(&stream).set_tcp_keepalive(&keepalive)?;
        stream.set_nodelay(true)?;
        let (reader, writer) = stream.into_split();
        Ok(Self::new(reader, writer))
    }
}

impl Reader {
    /// The next line that is not blank. `limit` counts its line break.
    pub async fn read(&mut self, limit: usize) -> Result<Line, ReadError> {
        decode(self.read_bytes(limit).await?)
    }

    /// As [`read`](Self::read), before [`decode`].
    pub async fn read_bytes(&mut self, limit: usize) -> Result<&[u8], ReadError> {
        loop {
            self.line.clear();
            self.line.shrink_to(KEPT);
            let mut stream = (&mut self.stream).take(limit as u64);
            let length = stream.read_until(b'\n', &mut self.line).await;
            let length = length.map_err(ReadError::Broken)?;
            if !self.line.ends_with(b"\n") {
                return Err(if length == limit {
                    ReadError::Garbled(format!("a line over the limit of {limit} bytes"))
                } else {
                    let closed = "its connection closed";
                    ReadError::Broken(io::Error::new(io::ErrorKind::UnexpectedEof, closed))
                });
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(&self.line);
            }
        }
    }

    /// Waits for the stream to have more, and says whether the peer is leaving. Cancel-safe.
    pub async fn is_leaving(&mut self) -> bool {
        let next = self.stream.fill_buf().await.unwrap_or_default();
        next.is_empty() || next.starts_with(br#"{"failed""#)
    }
}

pub(super) fn decode(line: &[u8]) -> Result<Line, ReadError> {
    Line::decode(line).map_err(|error| {
        let start = String::from_utf8_lossy(line[..line.len().min(60)].trim_ascii_end());
        ReadError::Garbled(format!("a malformed line, {start:?}: {:.200}", error.to_string()))
    })
}

impl Writer {
    /// Adds a message for [`flush`](Self::flush), unless the last line has been said. It is left out
    /// if it is over `limit`, and the error is its length.
    pub fn queue(&mut self, Draft { label, payload }: &Draft, limit: usize) -> Result<(), usize> {
        let start = self.pending.len();
        if !self.closed {
            encode_frame(label, payload.as_deref(), &mut self.pending);
        }
        let length = self.pending.len() - start;
        if length > limit {
            self.pending.truncate(start);
            return Err(length);
        }
        Ok(())
    }

    /// Cancel-safe.
    pub async fn flush(&mut self) -> io::Result<()> {
        // `write_all_buf` would do, but it calls `writev`, which costs more than `send`.
        while self.written < self.pending.len() {
            match self.stream.write(&self.pending[self.written..]).await? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => self.written += count,
            }
        }
        self.written = 0;
        self.pending.clear();
        self.pending.shrink_to(KEPT);
        self.stream.flush().await
    }

    /// Writes lines. If the stream is broken, its reader will say so, and may know better why.
    pub async fn say(&mut self, lines: &[Line]) {
        if !self.closed {
            lines.iter().for_each(|line| line.encode(&mut self.pending));
            self.closed = matches!(lines, [.., Line::End | Line::Failed(_)]);
        }
        _ = self.flush().await;
    }
}

impl ReadError {
    /// A stream can name another culprit than `peer`, by failing with a [`Failure`].
    pub fn blame(self, peer: &str) -> Failure {
        match self {
            Self::Garbled(what) => Failure::new(peer, Cause::Violation, format!("it sent {what}")),
            Self::Broken(error) => (error.downcast())
                .unwrap_or_else(|error| Failure::new(peer, Cause::Disconnected, error)),
        }
    }
}
