//! Results go to standard output, and what is meant for a person to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use mpst::diagnostic::{Diagnostic, count};
use mpst::report;
use mpst::source::Sources;
use serde::Serialize;

use super::{Failure, Outcome};

/// Writes a result. A reader that has gone away is no error, and leaves the exit status as it is.
pub fn write(contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match contents(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Trouble(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes text as a result. It is exact in a file or a pipe, and cannot steer a terminal.
pub fn print(text: &str) -> Outcome {
    let text = if io::stdout().is_terminal() {
        report::plain(&text.replace("\r\n", "\n")).into_owned().into()
    } else {
        std::borrow::Cow::from(text)
    };
    write(|out| out.write_all(text.as_bytes()))
}

/// Writes one line of JSON as a result.
pub fn print_json(value: &impl Serialize) -> Outcome {
    write(|out| {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        serde_json::to_writer(&mut out, value)?;
        writeln!(out).and_then(|()| out.flush())
    })
}

/// Tells the person one line.
pub fn say(line: impl Display) {
    tell(&format!("{}\n", report::plain(&one_line(line))));
}

/// A file's name or a peer's text must not start a line that a person, or CI, takes for ours.
pub fn one_line(text: impl Display) -> String {
    text.to_string().replace('\n', "\\n")
}

/// Tells the person text that is already safe for a terminal.
pub fn tell(text: &str) {
    // With standard error gone there is nobody left to tell.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Diagnostics as [`tell`] takes them.
pub fn draw(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    report::human(diagnostics, sources, is_wanted && io::stderr().is_terminal())
}

/// A line on the terminal that appears once work has taken a second, until it is dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start(files: usize) -> Self {
        Self(io::stderr().is_terminal().then(|| {
            let (ticks, ticked) = channel();
            let painter = std::thread::spawn(move || {
                let (start, mut done, mut shown) = (Instant::now(), 0, 0);
                loop {
                    match ticked.recv_timeout(Duration::from_millis(200)) {
                        Ok(()) => done += 1,
                        Err(RecvTimeoutError::Timeout) => {}
                        Err(RecvTimeoutError::Disconnected) => break,
                    }
                    let seconds = start.elapsed().as_secs();
                    if std::mem::replace(&mut shown, seconds) != seconds {
                        tell(&format!(
                            "\rchecking: {done} of {} done, {seconds} s",
                            count(files, "file")
                        ));
                    }
                }
                tell(if shown > 0 { "\r\x1b[K" } else { "" });
            });
            (ticks, painter)
        }))
    }

    /// Counts one file as done.
    pub fn tick(&self) {
        // The painter outlives its sender, so this cannot fail.
        let _ = self.0.as_ref().map(|(ticks, _)| ticks.send(()));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((ticks, painter)) = self.0.take() {
            drop(ticks);
            let _ = painter.join();
        }
    }
}
