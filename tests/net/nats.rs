//! Sessions over a real NATS server.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use mpst::runtime::conformance::{self, ROLES};
use mpst::runtime::nats::Nats;
use mpst::runtime::nats::async_nats::jetstream::{Context, stream};
use mpst::runtime::{Cause, Failure, Frame, Transport, Waiting};
use tokio::time::sleep;
use tokio::{join, try_join};

use crate::streams::assert_a_slow_consumer_holds_back;
use crate::support::*;

/// A client for each role.
async fn clients(server: &Server) -> [Context; 3] {
    join!(server.connect(), server.connect(), server.connect()).into()
}

fn session(clients: &[Context; 3], id: &str) -> [Nats; 3] {
    clients.each_ref().map(|client| Nats::new(client, id))
}

async fn opened([mut a, mut b, mut c]: [Nats; 3]) -> [Nats; 3] {
    try_join!(a.open(ROLES[0]), b.open(ROLES[1]), c.open(ROLES[2])).unwrap();
    [a, b, c]
}

/// What B hears when it waits for A.
async fn failure_at(b: &mut Nats) -> Failure {
    soon(b.recv(Waiting::new(&ROLES[..1], &[]))).await.unwrap_err()
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn it_conforms_and_leaves_nothing_behind() {
    let server = Server::start().await;
    let clients = clients(&server).await;
    conformance::check(async |id, _| session(&clients, &id)).await;
    eventually(async || server.remains().await == (0, 0)).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_slow_consumer_holds_its_producer_back() {
    let server = Server::start().await;
    assert_a_slow_consumer_holds_back(session(&clients(&server).await, "slow")).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn sessions_with_any_ids_share_clients_and_are_gone_when_they_return() {
    let server = Server::start().await;
    let clients = clients(&server).await;
    let run = async |id: String| {
        let [lead, source, target] = session(&clients, &id);
        let [a, b, c] = HANDOFF;
        let all = try_join!(play(a, lead, "refund"), play(b, source, ""), play(c, target, ""));
        assert_eq!(all.unwrap().0, REPORT, "session {id:?}");
    };
    let odd = ["", "%", "a.b", "a%2Eb", "*", ">", "a b\r\n", "倉庫"].map(String::from);
    // The second round uses the same ids again.
    for _ in 0..2 {
        soon(join_all((0..40).map(|n| n.to_string()).chain(odd.clone()).map(run))).await;
        assert_eq!(server.remains().await, (0, 0));
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_message_may_be_larger_than_the_server_allows() {
    let server = Server::start().await;
    let clients = clients(&server).await;
    let size = 3 * clients[0].client().max_payload();
    soon(stream(session(&clients, "large"), (2, size), async |_| {})).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_role_may_join_late_and_be_busy_for_longer_than_the_silence() {
    let server = Server::start().await;
    let [a, b, mut c] = session(&clients(&server).await, "late");
    let [mut a, mut b] = [a, b].map(|end| end.silence(Duration::from_secs(2)));
    let late = async {
        sleep(Duration::from_secs(3)).await;
        c.open(ROLES[2]).await
    };
    try_join!(a.open(ROLES[0]), b.open(ROLES[1]), late).unwrap();
    sleep(Duration::from_secs(3)).await;
    try_join!(a.finish(), b.finish(), c.finish()).unwrap();
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn messages_arrive_once_and_in_order_through_restarts() {
    let mut server = Server::start().await;
    let ends = session(&clients(&server).await, "restart");
    let restart = async |n| {
        // The second outage is longer than a peer may be silent.
        if let Some((_, down)) = [(300, 0), (900, 6), (1500, 0)].iter().find(|(at, _)| *at == n) {
            server.kill().await;
            sleep(Duration::from_secs(*down)).await;
            server.restart();
        }
    };
    stream(ends, (2000, 8 << 10), restart).await;
    assert_eq!(server.remains().await, (0, 0));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn messages_arrive_once_and_in_order_through_redelivery() {
    let server = Server::start().await;
    let (watcher, (unlucky, cut)) = join!(server.connect(), server.connect_badly());
    let clients = [server.connect().await, unlucky, server.connect().await];
    let mut acks = watcher.client().subscribe("$JS.ACK.mpst.>").await.unwrap();
    let mut chunks = watcher.client().subscribe("mpst.lines.again.A.B.*").await.unwrap();
    // As a sender does when the server's answer is lost.
    let repeat = tokio::spawn(async move {
        while let Some(chunk) = chunks.next().await {
            if chunk.reply.is_some() {
                let (client, headers) = (watcher.client(), chunk.headers.unwrap());
                client.publish_with_headers(chunk.subject, headers, chunk.payload).await.unwrap();
            }
        }
    });
    // At the first cut, chunks are on their way to B.
    let interrupt = async |n| {
        if n % 200 == 0 {
            cut.notify_one();
        }
    };
    soon(stream(session(&clients, "again"), (1000, 8 << 10), interrupt)).await;
    repeat.abort();
    // The fifth token counts a message's deliveries.
    while soon(acks.next()).await.unwrap().subject.split('.').nth(4) == Some("1") {}
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn roles_may_create_the_stream_at_once() {
    let server = Server::start().await;
    let clients = clients(&server).await;
    for n in 0..8 {
        let [mut a, mut b, mut c] =
            opened(session(&clients, "first").map(|end| end.stream(format!("new{n}")))).await;
        try_join!(a.finish(), b.finish(), c.finish()).unwrap();
    }
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_server_that_stays_away_fails_the_session() {
    let mut server = Server::start().await;
    let ends = session(&clients(&server).await, "away");
    let [_a, mut b, _c] = opened(ends.map(|end| end.outage(Duration::from_secs(1)))).await;
    server.kill().await;
    assert_eq!(
        failure_at(&mut b).await.to_string(),
        "B is disconnected: the NATS server has been out of reach for 1s"
    );
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_lost_message_is_an_error() {
    let server = Server::start().await;
    let clients = clients(&server).await;
    let ends = session(&clients, "lost").map(|end| end.outage(Duration::from_secs(1)));
    let [mut a, mut b, _c] = opened(ends).await;
    let stream = clients[0].get_stream("mpst").await.unwrap();
    for name in stream.consumer_names().collect::<Vec<_>>().await {
        stream.delete_consumer(&name.unwrap()).await.unwrap();
    }
    a.send(ROLES[1], Frame { label: "Data".into(), payload: None }).await.unwrap();
    assert!(failure_at(&mut b).await.detail.ends_with("server has lost a message from A"));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_second_process_in_a_role_is_refused_and_disturbs_nothing() {
    let server = Server::start().await;
    let clients = clients(&server).await;
    let [mut a, mut b, mut c] = opened(session(&clients, "taken")).await;
    let mut twin = Nats::new(&clients[0], "taken");
    let refusal = soon(twin.open(ROLES[0])).await.unwrap_err();
    assert_eq!((&*refusal.role, refusal.cause), ("A", Cause::Refused));
    assert!(refusal.detail.ends_with("has another A in this session"));
    twin.fail(&refusal).await;
    try_join!(a.finish(), b.finish(), c.finish()).unwrap();
    assert_eq!(server.remains().await, (0, 0));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_stream_that_would_keep_messages_is_not_used() {
    let server = Server::start().await;
    let client = server.connect().await;
    client.create_stream(stream::Config::from("orders")).await.unwrap();
    let failure = Nats::new(&client, "s").stream("orders").open(ROLES[0]).await.unwrap_err();
    assert_eq!(
        failure.detail,
        "cannot use the JetStream stream orders: it must have interest retention and the subject orders.lines.>"
    );
}
