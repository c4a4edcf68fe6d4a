//! The trace that `mpst monitor` reads.

use mpst::runtime::Trace;

use crate::hand_off;
use crate::protocols::handoff::{self, Options};

/// The lines that `options` record for a declined handoff.
async fn traced(options: fn(Options, &Trace) -> Options) -> Vec<String> {
    let log = tempfile::NamedTempFile::new().unwrap();
    let trace = Trace::json_lines(log.reopen().unwrap());
    let ends = handoff::in_process_with(options(Options::new().session("42"), &trace));
    hand_off(ends, "nap").await.unwrap();
    std::fs::read_to_string(log.path()).unwrap().lines().map(String::from).collect()
}

#[tokio::test]
async fn a_trace_has_a_line_for_each_message_and_payloads_only_on_request() {
    let lines = traced(Options::trace).await;
    assert_eq!(lines.len(), 5);
    assert_eq!(lines[1], r#"{"session":"42","from":"Source","to":"Target","label":"Offer"}"#);
    let lines = traced(Options::trace_with_payloads).await;
    assert_eq!(
        lines[1],
        r#"{"session":"42","from":"Source","to":"Target","label":"Offer","payload":{"goal":"nap"}}"#
    );
    assert_eq!(lines[3], r#"{"session":"42","from":"Source","to":"Lead","label":"Failed"}"#);
}
