//! What has to hold for any bytes at all, at each place where mpst reads them.

#[path = "../../examples/handoff/agents.rs"]
#[allow(dead_code)]
mod agents;
#[path = "../../examples/handoff/protocols/mod.rs"]
pub mod protocols;

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use mpst::codegen::{Modules, Selection};
use mpst::draw::{Format, Picture, View};
use mpst::guard::{Guard, Settings};
use mpst::limits::Limits;
use mpst::model::Protocol;
use mpst::monitor::Log;
use mpst::report::{self, Finding};
use mpst::rpc::Side;
use mpst::runtime::net::Peers;
use mpst::syntax::format::{Spelling, format_file};
use mpst::{Analysis, Options};
use serde_json::Value;

pub type Target = fn(&[u8]);

pub const ALL: [(&str, Target); 5] = [
    ("native", native),
    ("scribble", scribble),
    ("wire", wire),
    ("monitor", monitor),
    ("guard", guard),
];

/// Low limits, so that anything slow is a fault.
fn options() -> Options {
    let limits =
        Limits { expansion: 5_000, effort: 1_000_000, picture: 5_000, ..Limits::default() };
    Options { limits, ..Options::default() }
}

fn analyse(name: impl AsRef<Path>, text: impl Into<Vec<u8>>) -> Analysis {
    Analysis::new(name.as_ref(), text.into(), &HashMap::new(), &options())
}

/// Whether it passes, unless it ran into a limit.
fn verdict(analysis: &Analysis) -> Option<bool> {
    let is_decided = analysis.diagnostics().iter().all(|diagnostic| diagnostic.code != "limit");
    is_decided.then(|| analysis.verified().is_some())
}

#[track_caller]
fn assert_verdict(text: &str, expected: Option<bool>) {
    let again = analyse("fuzz.proto", text);
    let found = verdict(&again);
    assert!(expected.zip(found).is_none_or(|(a, b)| a == b), "{text}\n{:?}", again.diagnostics());
}

fn native(input: &[u8]) {
    let analysis = analyse("fuzz.proto", input);
    outputs(&analysis);
    let format =
        |text: &[u8]| format_file("fuzz.proto".as_ref(), text.into(), &options(), None).text;
    if let Ok(text) = format(input) {
        assert_eq!(format(text.as_bytes()).as_ref(), Ok(&text));
        assert_verdict(&text, verdict(&analysis));
    }
}

fn scribble(input: &[u8]) {
    let analysis = analyse("fuzz.scr", input);
    outputs(&analysis);
    let (path, files) = ("fuzz.scr".as_ref(), HashMap::new());
    let converted =
        mpst::syntax::convert(path, input.into(), &files, &options(), Spelling::Unicode);
    // Only Scribble allows a file that declares nothing.
    if let Some(text) = converted.text.ok().filter(|_| !analysis.trees()[0].items.is_empty()) {
        assert_verdict(&text, verdict(&analysis));
    }
}

/// Everything that is made from an analysis.
fn outputs(analysis: &Analysis) {
    let (diagnostics, sources) = (analysis.diagnostics(), analysis.sources());
    let drawn = report::human(diagnostics, sources, false);
    assert_eq!(report::plain(&drawn), drawn);
    let findings = Vec::from_iter(diagnostics.iter().map(|found| Finding::new(found, sources)));
    assert_eq!(report::github(&findings).lines().count(), findings.len());

    if let Some(mended) = diagnostics.iter().find(|diagnostic| !diagnostic.fix.is_empty()) {
        let source = &sources.files()[0];
        let text = mpst::repair::apply(source, &mended.fix);
        assert_ne!(verdict(&analyse(source.path(), &*text)), Some(false), "{text}");
    }

    let limits = options().limits;
    for protocol in analysis.verified().unwrap_or_default() {
        assert_verdict(&mpst::local::systems(&[protocol], |_| true), Some(true));
        let changes = mpst::breaking::compare(protocol, protocol, limits);
        assert!(changes.iter().all(|change| !change.status.is_breaking()));
        for view in [View::Sequence, View::States, View::Roles] {
            let svg =
                Picture { protocol, view, role: None, format: Format::Svg }.draw(analysis, &limits);
            assert!(svg.ok().is_none_or(|svg| svg.trim_end().ends_with("</svg>")));
        }
    }
    if let Ok(modules) = Modules::new(&[analysis], &Selection::default()) {
        assert!(modules.files().all(|file| !file.text().contains('\r')));
        assert!(modules.stubs("protocols").contains("fn main"));
    }
}

/// What Source, and after a line of `--` Lead, send to the handoff's Target. It always stops.
fn wire(input: &[u8]) {
    let split = input.windows(4).position(|window| window == b"\n--\n");
    let (source, lead) = split.map_or((input, &[][..]), |at| (&input[..=at], &input[at + 4..]));
    let [source, lead] = [source, lead].map(|bytes| std::io::Cursor::new(bytes.to_vec()));
    let session = async {
        let peers = Peers::new("s").max_line(1024);
        let peers =
            peers.pipes("Source", source, tokio::io::sink()).pipes("Lead", lead, tokio::io::sink());
        protocols::handoff::target::Endpoint::connect(peers).await?.run(agents::target).await
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    let outcome = runtime
        .unwrap()
        .block_on(async { tokio::time::timeout(Duration::from_secs(3600), session).await });
    let is_offered = String::from_utf8_lossy(input).contains("goal") || input.contains(&b'\\');
    assert!(outcome.expect("the session hangs").is_err() || is_offered);
}

fn only(analysis: &'static LazyLock<Analysis>) -> &'static Protocol {
    &analysis.verified().unwrap()[0]
}

/// A log gives the same findings however it is cut into reads.
fn monitor(input: &[u8]) {
    static HANDOFF: LazyLock<Analysis> =
        LazyLock::new(|| analyse("handoff.proto", include_str!("../../protocols/handoff.proto")));
    let [whole, cut] = [usize::MAX, 7].map(|size| {
        let mut log = Log::new(only(&HANDOFF), 512);
        let mut findings: Vec<_> = input.chunks(size).flat_map(|chunk| log.feed(chunk)).collect();
        findings.extend(log.finish());
        (findings.len(), log.messages(), log.sessions())
    });
    assert_eq!(whole, cut);
}

/// A line that starts with `<` is the server's, `!` is a timeout, and any other is the client's.
/// The server gets only JSON, and no deletion before a backup and some answer.
fn guard(input: &[u8]) {
    static POLICY: LazyLock<Analysis> = LazyLock::new(|| {
        analyse("policy.proto", include_str!("../../protocols/backup-first.proto"))
    });
    let settings = Settings { max_line: 512, trace: Some("s".into()), observe: false };
    let mut guard = Guard::new(only(&POLICY), settings).unwrap();
    let (mut is_backing_up, mut is_answered) = (false, false);
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        match line {
            [b'<', rest @ ..] => {
                is_answered |= is_backing_up;
                guard.feed(Side::Server, rest);
            }
            [b'!', ..] => guard.expire(),
            _ => guard.feed(Side::Client, line),
        }
        let passed = std::mem::take(&mut guard.output().to[Side::Server]);
        for message in serde_json::Deserializer::from_slice(&passed).into_iter::<Value>() {
            let message = message.unwrap();
            let calls =
                |tool| message["method"] == "tools/call" && message["params"]["name"] == tool;
            assert!(is_answered || !calls("delete_file"), "{message}");
            is_backing_up |= calls("backup");
        }
    }
    Side::BOTH.into_iter().for_each(|side| guard.end(side));
    guard.close("it is over");
    let mut log = Log::new(only(&POLICY), 512);
    assert!(log.feed(&guard.output().trace).is_empty(), "the guard took a step out of order");
}
