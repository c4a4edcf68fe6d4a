//! The ways in which a session ends early.

use std::error::Error as StdError;
use std::fmt::{self, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Role;

type BoxError = Box<dyn StdError + Send + Sync>;

/// The result of a step, or of a whole run.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a role could not go on: where it stood, and the first thing that went wrong in its session.
pub struct Error(Box<Details>);

struct Details {
    role: Role,
    state: &'static str,
    failure: Arc<Failure>,
    own: Option<BoxError>,
}

/// The first thing that went wrong in a session. Every role that it stops reports the same one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The role that failed.
    pub role: String,
    /// The state it was in, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// How it failed.
    pub cause: Cause,
    /// Its error message or reason. May be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

/// How a role failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// Its code called `abort`.
    Aborted,
    /// Its code panicked.
    Panicked,
    /// Its endpoint, or the future that ran it, was dropped.
    Dropped,
    /// It ran out of time.
    TimedOut,
    /// It could not be reached, or its connection broke.
    Disconnected,
    /// It sent something malformed, oversized or out of turn, or stopped too soon.
    Violation,
    /// It was not let into the session.
    Refused,
    /// Its code returned an error. A cause that this version does not know is also read as this.
    #[serde(other)]
    Failed,
}

/// What a role's code fails with. `?` makes one from any error that is `Send + Sync`, and `.into()`
/// from a string.
///
/// Its message is sent to the peers. The error itself comes back from [`Error::downcast_ref`].
pub struct RoleError(pub(super) BoxError);

impl Error {
    pub(super) fn new(role: Role, state: &'static str, failure: Arc<Failure>) -> Self {
        Self(Box::new(Details { role, state, failure, own: None }))
    }

    pub(super) fn with_own(mut self, own: RoleError) -> Self {
        self.0.own = Some(own.0);
        self
    }

    /// The name of the role that this error stopped.
    pub fn role(&self) -> &'static str {
        self.0.role.name()
    }

    /// The name of the state that the role was in.
    pub fn state(&self) -> &'static str {
        self.0.state
    }

    /// Which role failed first, and why.
    pub fn failure(&self) -> &Failure {
        &self.0.failure
    }

    /// The error that the role's own code returned, if it returned an `E`.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        self.0.own.as_ref()?.downcast_ref()
    }
}

impl Failure {
    /// A failure of `role`, in an unknown state.
    pub fn new(role: impl fmt::Display, cause: Cause, detail: impl fmt::Display) -> Self {
        Self { role: role.to_string(), state: None, cause, detail: detail.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { role, state, failure, .. } = &*self.0;
        if failure.role != role.name() || failure.state.as_deref() != Some(state) {
            write!(f, "{role} cannot go on from {state}, because ")?;
        }
        failure.fmt(f)
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        // The role's own error is already part of the message, so the chain goes on below it.
        self.0.own.as_ref()?.source()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.cause {
            Cause::Failed => "failed",
            Cause::Aborted => "aborted",
            Cause::Panicked => "panicked",
            Cause::Dropped => "was dropped",
            Cause::TimedOut => "timed out",
            Cause::Disconnected => "is disconnected",
            Cause::Violation => "broke the protocol",
            Cause::Refused => "was refused",
        };
        write!(f, "{} {verb}", Inert(&self.role))?;
        if let Some(state) = &self.state {
            write!(f, " in {}", Inert(state))?;
        }
        if !self.detail.is_empty() {
            write!(f, ": {}", Inert(&self.detail))?;
        }
        Ok(())
    }
}

impl StdError for Failure {}

/// A peer's text, with the characters that would steer a terminal or forge a log line escaped.
struct Inert<'a>(&'a str);

impl fmt::Display for Inert<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    }
}

impl<E: Into<BoxError>> From<E> for RoleError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl fmt::Display for RoleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for RoleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}
