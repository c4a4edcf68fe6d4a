//! Values in process, and their JSON over a transport.

use std::cell::Cell;

use mpst::runtime::{Incoming, Transport, Waiting, memory};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::protocols::loan;
use crate::protocols::shapes::b::BareOrBothOrOther as Received;
use crate::protocols::shapes::messages::Route;
use crate::protocols::shapes::{a, b};

/// It is `Send`, and nothing else.
pub struct Handle(Box<Cell<u8>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point(i8, i8);

#[tokio::test]
async fn in_process_a_value_moves_and_needs_no_serde() {
    let (ends, handle) = (loan::in_process(), Handle(Box::default()));
    let address = handle.0.as_ptr().addr();
    let lender = tokio::spawn(ends.a.run(async |s| Ok(((), s.send_lend(handle, 3).await?))));
    let loan = tokio::spawn(ends.b.run(async |s| Ok(s.recv_lend().await?))).await.unwrap().unwrap();
    assert_eq!((loan.handle.0.as_ptr().addr(), loan.days), (address, 3));
    lender.await.unwrap().unwrap();
}

const FRAMES: [&str; 9] = [
    r#"{"label":"Bare"}"#,
    r#"{"label":"One","payload":340282366920938463463374607431768211455}"#,
    r#"{"label":"Pair","payload":[1,{"a":null}]}"#,
    r#"{"label":"Named","payload":{"fullName":"Ada"}}"#,
    r#"{"label":"Maybe","payload":{"limit":2}}"#,
    r#"{"label":"Maybe","payload":{}}"#,
    r#"{"label":"Both","payload":{"self":true,"at":[3,-4]}}"#,
    r#"{"label":"Route","payload":{"type":"a","next":{"type":"b","stops":{}},"stops":{"5":[6,7]}}}"#,
    r#"{"label":""}"#,
];

fn route() -> Route {
    let last = Route { type_: "b".into(), next: None, stops: [].into() };
    Route { type_: "a".into(), next: Some(Box::new(last)), stops: [(5, Point(6, 7))].into() }
}

#[tokio::test]
async fn each_shape_of_payload_is_written_as_documented() {
    let [ours, mut theirs] = memory::session([a::ROLE, b::ROLE]);
    let run = a::Endpoint::connect(ours).await.unwrap().run(async |s| {
        let s = s.send_bare().await?.send_one(u128::MAX).await?;
        let s = s.send_pair(1, json!({"a": null})).await?.send_named("Ada".into()).await?;
        let s = s.send_maybe(Some(2)).await?.send_maybe(None).await?;
        let s = s.send_both(true, Point(3, -4)).await?.send_route(route()).await?;
        Ok(((), s.send_empty().await?))
    });
    run.await.unwrap();
    let mut frames = Vec::new();
    while let Incoming::Frame(_, frame) = theirs.recv(Waiting::new(&[a::ROLE], &[])).await.unwrap()
    {
        frames.push(serde_json::to_string(&frame).unwrap());
    }
    assert_eq!(frames, FRAMES);
}

#[tokio::test]
async fn each_shape_of_payload_is_read_back() {
    let [mut theirs, ours] = memory::session([a::ROLE, b::ROLE]);
    for frame in FRAMES {
        theirs.send(b::ROLE, serde_json::from_str(frame).unwrap()).await.unwrap();
    }
    let run = b::Endpoint::connect(ours).await.unwrap().run(async |mut s| {
        let mut seen = Vec::new();
        loop {
            let (value, next) = match s.recv().await? {
                Received::Bare(s) => (String::new(), s),
                Received::One(value, s) => (value.to_string(), s),
                Received::Pair(pair, s) => (format!("{} {}", pair.0, pair.1), s),
                Received::Named(name, s) => (name, s),
                Received::Maybe(limit, s) => (format!("{limit:?}"), s),
                Received::Both(both, s) => (format!("{both:?}"), s),
                Received::Route(found, s) => ((found.clone() == route()).to_string(), s),
                Received::Empty(end) => return Ok((seen, end)),
            };
            seen.push(value);
            s = next;
        }
    });
    let (most, both) = (u128::MAX.to_string(), "Both { self_: true, at: Point(3, -4) }");
    let expected = ["", &most, r#"1 {"a":null}"#, "Ada", "Some(2)", "None", both, "true"];
    assert_eq!(run.await.unwrap(), expected);
}
