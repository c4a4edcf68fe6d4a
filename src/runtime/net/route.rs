//! From a way to reach a peer to a connection on which both have spoken.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::sleep;

use super::connection::{Connection, ReadError, Reader, Writer};
use super::listener::Seat;
use crate::runtime::wire::Line;

pub(super) type Dialling = Pin<Box<dyn Future<Output = io::Result<Connection>> + Send>>;

pub(super) enum Route {
    Given(Connection),
    Dial(Box<dyn FnMut() -> Dialling + Send>),
    Listen(Seat),
}

impl Route {
    /// Says `hello`, and gives the peer's first line. `note` is told what the wait is for.
    ///
    /// The writer goes to `slot` at once, so that a peer which is slow to answer still hears why if
    /// the session fails meanwhile.
    pub async fn greet(
        self,
        hello: &[Line; 1],
        slot: &Mutex<Option<Writer>>,
        limit: usize,
        note: impl Fn(String),
    ) -> Result<(Reader, Line), ReadError> {
        let say_hello = async |writer| slot.lock().await.insert(writer).say(hello).await;
        let exchange = async |Connection { mut reader, writer }| {
            note("it has not answered the hello".into());
            // Both ends may write first, and a stream need not hold a whole line.
            let ((), answer) = tokio::join!(say_hello(writer), reader.read(limit));
            Ok((reader, answer?))
        };
        match self {
            Self::Given(connection) => exchange(connection).await,
            Self::Listen(seat) => {
                note("it has not connected".into());
                let (Connection { reader, writer }, theirs) = seat.filled().await;
                say_hello(writer).await;
                Ok((reader, Line::Hello(theirs)))
            }
            Self::Dial(mut dial) => {
                let mut pause = Duration::from_millis(5);
                note("it has not taken the connection".into());
                loop {
                    // A proxy takes the connection and then closes it, while the peer is not up.
                    let outcome = match dial().await {
                        Ok(connection) => exchange(connection).await,
                        Err(error) => Err(ReadError::Broken(error)),
                    };
                    match outcome {
                        Err(ReadError::Broken(error)) if may_pass(&error) => {
                            note(error.to_string())
                        }
                        outcome => return outcome,
                    }
                    sleep(pause).await;
                    pause = Duration::from_millis(250).min(pause * 2);
                }
            }
        }
    }
}

/// Waiting does not mend a malformed address or a bad certificate.
fn may_pass(error: &io::Error) -> bool {
    !matches!(
        error.kind(),
        ErrorKind::InvalidInput | ErrorKind::InvalidData | ErrorKind::PermissionDenied
    )
}
