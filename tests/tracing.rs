//! The runtime's `tracing` events. A subscriber is global, so this test has a process to itself.
#![cfg(feature = "tracing")]

#[path = "../examples/handoff/agents.rs"]
mod agents;
#[path = "../examples/handoff/protocols/mod.rs"]
mod protocols;

use protocols::handoff;

#[tokio::test]
async fn each_step_end_and_failure_is_an_event() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
    subscriber.with_writer(log.reopen().unwrap()).init();

    let ends = handoff::in_process_with(handoff::Options::new().session("42"));
    let lead = ends.lead.run(async |s| agents::lead(s, Default::default()).await);
    tokio::try_join!(lead, ends.source.run(agents::source), ends.target.run(agents::target))
        .unwrap();
    drop(handoff::in_process().target);

    let log = std::fs::read_to_string(log.path()).unwrap();
    let count = |text| log.lines().filter(|line| line.contains(text)).count();
    assert_eq!([count(": send "), count(": receive "), count(": end ")], [5, 5, 3], "{log}");
    let offer = r#"session="42" role="Source" state="SendOffer" peer="Target" label="Offer""#;
    assert_eq!(
        (count(offer), count("WARN mpst: Target was dropped in AwaitOffer")),
        (1, 1),
        "{log}"
    );
}
