//! A server as a child process that cannot be left behind.

use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin};
use tokio::time::timeout;

/// How long a server has between SIGTERM and SIGKILL.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// A server that ends when this is dropped. On Unix so does all that it started, even if this
/// process is killed.
#[derive(Debug)]
pub struct Process {
    pub(super) child: Child,
    /// It leads the server's process group. A line on its input makes it terminate the group, and
    /// the end of its input makes it kill the group, itself included.
    keeper: Option<Child>,
}

impl Process {
    /// Starts `command`, and gives its standard input. It needs a tokio runtime.
    pub fn spawn(command: Command, output: impl Into<Stdio>) -> io::Result<(Self, ChildStdin)> {
        let mut command = tokio::process::Command::from(command);
        let keeper = keep(&mut command)?;
        let mut child = command.stdin(Stdio::piped()).stdout(output).kill_on_drop(true).spawn()?;
        let input = child.stdin.take().expect("it was asked for");
        Ok((Self { child, keeper }, input))
    }

    /// Waits for it to exit. Cancel-safe.
    pub async fn wait(&mut self) -> Option<ExitStatus> {
        self.child.wait().await.ok()
    }

    /// Gives it `patience` to exit, then terminates it, then kills it. The status is that of an
    /// exit of its own.
    pub async fn stop(mut self, patience: Duration) -> Option<ExitStatus> {
        let status = timeout(patience, self.wait()).await.ok().flatten();
        // None of this fails unless what it would end is already gone.
        if let Some(mut keeper) = self.keeper.take() {
            if let (None, Some(orders)) = (status, &mut keeper.stdin) {
                _ = orders.write_all(b"\n").await;
                _ = timeout(LAST_WORDS, self.wait()).await;
            }
            _ = timeout(LAST_WORDS, keeper.wait()).await;
        }
        _ = self.child.kill().await;
        status
    }
}

#[cfg(unix)]
fn keep(server: &mut tokio::process::Command) -> io::Result<Option<Child>> {
    const SCRIPT: &str = "trap '' TERM INT HUP; while read _; do kill -TERM 0; done; kill -KILL 0";
    let mut keeper = tokio::process::Command::new("/bin/sh");
    keeper.args(["-c", SCRIPT]).process_group(0);
    let keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let keeper = keeper.map_err(|error| io::Error::other(format!("/bin/sh is needed: {error}")))?;
    server.process_group(keeper.id().expect("it has not been waited for").cast_signed());
    Ok(Some(keeper))
}

#[cfg(not(unix))]
fn keep(_: &mut tokio::process::Command) -> io::Result<Option<Child>> {
    Ok(None)
}
