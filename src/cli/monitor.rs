//! `mpst monitor`

use std::fmt::Write;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use mpst::diagnostic::{count, list};
use mpst::monitor::{Finding, Log};
use mpst::report::{Place, plain};
use mpst::rpc::Lines;
use mpst::source::Sources;
use serde_json::json;

use super::input::{self, Input};
use super::{Failure, Outcome, output};

/// Check recorded or live traffic against a protocol
#[derive(clap::Args)]
#[command(after_help = r#"The log has a JSON object on each line, for each message sent:
  {"session": "42", "from": "Source", "to": "Target", "label": "Offer", "payload": {"goal": "refund"}}
`session` and `payload` are optional.

Examples:
  mpst monitor handoff.proto trace.jsonl
  tail -n +1 -f trace.jsonl | mpst monitor handoff.proto --format jsonl"#)]
pub struct Args {
    /// A protocol file, or `-` for standard input
    file: PathBuf,
    /// The log, or `-` for standard input
    #[arg(default_value = "-")]
    log: PathBuf,
    /// The protocol to follow, if the file has several
    #[arg(long)]
    protocol: Option<String>,
    /// How to write findings; each is written as soon as it is found
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    input: Input,
    /// Bytes in a line of the log
    #[arg(long, value_name = "N", default_value_t = Lines::LIMIT, help_heading = "Limits")]
    max_line: usize,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For a person, on standard error
    #[default]
    Human,
    /// One JSON document
    Json,
    /// One JSON object on each line
    Jsonl,
}

struct Reporter<'a> {
    format: Format,
    log: &'a Path,
    sources: &'a Sources,
    found: usize,
}

impl Args {
    pub fn run(self) -> Outcome {
        let is_piped = input::is_stdin(&self.log);
        if is_piped && input::is_stdin(&self.file) {
            let message = "the protocol and the log cannot both come from standard input";
            return Err(Failure::Trouble(message.into()));
        }
        let analysis = self.input.analyse_once(&self.file)?;
        let protocol = input::one_verified(analysis, self.protocol.as_deref())?;
        let name = if is_piped { Path::new("stdin") } else { &self.log };
        let unreadable = |error| Failure::io("read", name, error);
        let mut source: Box<dyn Read> = match is_piped {
            true => Box::new(io::stdin().lock()),
            false => Box::new(File::open(name).map_err(unreadable)?),
        };

        let mut log = Log::new(protocol, self.max_line);
        let mut reporter =
            Reporter { format: self.format, log: name, sources: analysis.sources(), found: 0 };
        let mut buffer = vec![0; 64 << 10];
        loop {
            let findings = match source.read(&mut buffer) {
                Ok(0) => break,
                Ok(length) => log.feed(&buffer[..length]),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(unreadable(error)),
            };
            reporter.report(&findings)?;
        }
        reporter.report(&log.finish())?;
        reporter.conclude(&log)
    }
}

impl Reporter<'_> {
    const OPENING: &'static str = "{\"diagnostics\":[";

    fn report(&mut self, findings: &[Finding<'_>]) -> Outcome {
        if findings.is_empty() {
            return Ok(());
        }
        let mut text = String::new();
        for finding in findings {
            let before = if self.found == 0 { Self::OPENING } else { "," };
            self.found += 1;
            text += &match self.format {
                Format::Human => self.human(finding),
                Format::Json => format!("{before}{}\n", self.json(finding)),
                Format::Jsonl => format!("{}\n", self.json(finding)),
            };
        }
        if self.format == Format::Human {
            output::tell(&plain(&text));
            return Ok(());
        }
        // A live log may never end, so stop when nobody reads the findings any more.
        let mut is_read = false;
        output::write(|out| {
            out.write_all(text.as_bytes()).and_then(|()| out.flush()).map(|()| is_read = true)
        })?;
        if is_read { Ok(()) } else { Err(Failure::Findings) }
    }

    fn conclude(&self, log: &Log<'_>) -> Outcome {
        let (messages, sessions) = (log.messages(), log.sessions());
        match self.format {
            Format::Human => output::say(format_args!(
                "{} in {}: {}",
                count(messages, "message"),
                count(sessions, "session"),
                count(self.found, "finding")
            )),
            Format::Json => {
                let before = if self.found == 0 { Self::OPENING } else { "" };
                output::print(&format!(
                    "{before}],\"messages\":{messages},\"sessions\":{sessions}}}\n"
                ))?;
            }
            Format::Jsonl => {}
        }
        if self.found == 0 { Ok(()) } else { Err(Failure::Findings) }
    }

    fn human(&self, finding: &Finding<'_>) -> String {
        let Finding { code, message, line, session, span, allowed } = finding;
        let session =
            session.as_ref().map(|id| format!(" in session {id:.80}")).unwrap_or_default();
        let log = self.log.display();
        let mut text = output::one_line(format_args!("{log}:{line}: {code}{session}: {message}"));
        if let Some(Place { file, line, column, .. }) = span.map(|at| Place::new(at, self.sources))
        {
            _ = write!(text, "\n  protocol: {}:{line}:{column}", output::one_line(file));
        }
        if !allowed.is_empty() {
            _ = write!(text, "\n  allowed:  {}", list(allowed, "or"));
        }
        text + "\n"
    }

    fn json(&self, finding: &Finding<'_>) -> serde_json::Value {
        json!({
            "severity": "error",
            "code": finding.code,
            "message": finding.message,
            "file": self.log.display().to_string(),
            "line": finding.line,
            "column": 1,
            "session": finding.session,
            "protocol": finding.span.map(|span| Place::new(span, self.sources)),
            "allowed": finding.allowed,
        })
    }
}
