//! Sessions that go well, on each kind of byte stream.

use std::io;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use mpst::runtime::net::{Listener, Peers};
use mpst::runtime::{Role, Transport, conformance, memory};
use tokio::io::{AsyncWrite, BufStream, DuplexStream, duplex};
use tokio::process::Command;
use tokio::sync::Barrier;
use tokio::task::JoinSet;
use tokio::time::{Sleep, sleep};
use tokio::{join, try_join};

use crate::protocols::handoff::messages::{Memory, Task};
use crate::protocols::handoff::{lead, source, target};
use crate::support::*;

/// The second and third roles listen in `folder`, and `reach` gives a role a way to one of them.
fn over_unix(
    session: &str,
    [_, b, c]: [Role; 3],
    folder: &Path,
    reach: impl Fn(Peers, Role, &Path) -> Peers,
) -> [Peers; 3] {
    let [(at_b, b_path), (at_c, c_path)] = [b, c].map(|role| {
        let (listener, path) = (Listener::new(role), folder.join(format!("{session} {role}")));
        listener.bind_unix(&path).unwrap();
        (listener.only(session), path)
    });
    [reach(reach(Peers::new(session), b, &b_path), c, &c_path), reach(at_b, c, &c_path), at_c]
}

fn directly(peers: Peers, peer: Role, socket: &Path) -> Peers {
    peers.unix(peer, socket)
}

/// The child joins its standard streams to the socket.
fn through_a_child(peers: Peers, peer: Role, socket: &Path) -> Peers {
    const RELAY: &str = "
import os, socket, sys, threading
peer = socket.socket(socket.AF_UNIX)
peer.connect(sys.argv[1])
def copy(read, write):
    try:
        while data := read(65536): write(data)
    finally: os._exit(0)
def write(data): sys.stdout.buffer.write(data); sys.stdout.buffer.flush()
threading.Thread(target=copy, args=(peer.recv, write)).start()
copy(sys.stdin.buffer.read1, peer.sendall)";
    let mut command = Command::new("python3");
    command.args(["-S", "-c", RELAY]).arg(socket);
    peers.child(peer, command)
}

/// Like TLS, these hold bytes back until they are flushed. And they hold less than a line.
fn over_own_streams(session: &str, [a, b, c]: [Role; 3]) -> [Peers; 3] {
    let pair = || <[_; 2]>::from(duplex(64)).map(BufStream::new);
    let ([ab, ba], listener) = (pair(), Listener::new(c));
    let dial = |from: Role| {
        let listener = listener.clone();
        move || {
            let [near, far] = pair();
            listener.serve_from(from, far);
            async { Ok(near) }
        }
    };
    [
        Peers::new(session).stream(b, ab).dial(c, dial(a)),
        Peers::new(session).stream(a, ba).dial(c, dial(b)),
        listener.session(session),
    ]
}

#[tokio::test]
async fn tcp_conforms() {
    conformance::check(async |session, roles| over_tcp(&session, roles).await).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn unix_sockets_conform() {
    let folder = tempfile::tempdir().unwrap();
    conformance::check(async |session, roles| over_unix(&session, roles, folder.path(), directly))
        .await;
}

#[tokio::test]
async fn child_processes_conform() {
    let folder = tempfile::tempdir().unwrap();
    conformance::check(async |id, roles| over_unix(&id, roles, folder.path(), through_a_child))
        .await;
}

#[tokio::test]
async fn streams_of_ones_own_conform() {
    conformance::check(async |session, roles| over_own_streams(&session, roles)).await;
}

/// The sender has 12 MiB to send, and would need no time for it.
pub async fn assert_a_slow_consumer_holds_back<T: Transport>(ends: [T; 3]) {
    let slowly = async |n| {
        if n < 64 {
            sleep(Duration::from_millis(10)).await;
        }
    };
    let lead = stream(ends, (192, 64 << 10), slowly).await;
    assert!(lead < 128, "the sender got {lead} messages ahead");
}

#[tokio::test]
async fn a_slow_consumer_holds_its_producer_back() {
    let (folder, roles) = (tempfile::tempdir().unwrap(), conformance::ROLES);
    assert_a_slow_consumer_holds_back(memory::session(roles)).await;
    assert_a_slow_consumer_holds_back(over_tcp("tcp", roles).await).await;
    assert_a_slow_consumer_holds_back(over_unix("unix", roles, folder.path(), directly)).await;
    assert_a_slow_consumer_holds_back(over_unix("child", roles, folder.path(), through_a_child))
        .await;
}

#[tokio::test]
async fn roles_start_in_any_order() {
    let run = async |order: [u64; 3]| {
        let ports = [Port::new(), Port::new()];
        let addresses = ports.each_ref().map(|port| port.address().to_string());
        let start = async |role: Role| {
            sleep(Duration::from_millis(50 * order[role.index()])).await;
            play(role, crate::processes::over_tcp(role, &addresses).await, "refund").await
        };
        let (report, ..) =
            try_join!(start(lead::ROLE), start(source::ROLE), start(target::ROLE)).unwrap();
        assert_eq!(report, REPORT);
    };
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        soon(run(order)).await;
    }
}

#[tokio::test]
async fn a_role_finishes_while_its_peers_are_busy() {
    let [mut a, mut b, mut c] = over_tcp("busy", conformance::ROLES).await;
    let roles = conformance::ROLES;
    try_join!(a.open(roles[0]), b.open(roles[1]), c.open(roles[2])).unwrap();
    for mut end in [a, b, c] {
        soon(end.finish()).await.unwrap();
    }
}

#[tokio::test]
async fn a_child_plays_a_role_on_its_standard_streams() {
    if let Some(part) = part() {
        let peers = Peers::new("piped").parent("Lead").tcp("Target", &part[0]);
        return eprint!("{:?}", play(source::ROLE, peers, "").await);
    }
    let (listener, address) = listen(target::ROLE).await;
    // The test harness writes to standard output too.
    let mut child = this_test(r#""$@" | grep --line-buffered '^{'"#, &[&address.to_string()]);
    let (said, stderr) = std::io::pipe().unwrap();
    child.stderr(stderr);
    let peers = Peers::new("piped").child("Source", child).tcp("Target", address);
    let (report, target) = join!(
        soon(play(lead::ROLE, peers, "refund")),
        soon(play(target::ROLE, listener.only("piped"), ""))
    );
    assert_eq!(report.unwrap(), REPORT);
    target.unwrap();
    assert_eq!(all_of(said).await, r#"Ok("")"#);
}

/// Passes on what it is given at once, and takes a while to say so.
struct SlowFlush(DuplexStream, Option<Pin<Box<Sleep>>>);

impl AsyncWrite for SlowFlush {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.1 = Some(Box::pin(sleep(Duration::from_millis(50))));
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.1.as_mut().map_or(Poll::Ready(()), |delay| delay.as_mut().poll(cx)).map(Ok)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

#[tokio::test]
async fn a_peer_may_finish_before_its_last_message_is_flushed() {
    let [lead, source, target] = over_tcp("s", HANDOFF).await;
    let ((up, from_source), (down, from_lead)) = (duplex(1000), duplex(1000));
    try_join!(
        play(lead::ROLE, lead.pipes("Source", from_source, down), "translate"),
        play(source::ROLE, source.pipes("Lead", from_lead, SlowFlush(up, None)), ""),
        play(target::ROLE, target, "")
    )
    .unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_sessions_at_once_do_not_cross() {
    const SESSIONS: usize = 1000;
    if part().is_none() {
        // Each session has six sockets, which is more than a process may usually open.
        let mut again = this_test(r#"ulimit -n 8192 && exec "$@""#, &[]);
        assert!(outcome(start(&mut again)).await.unwrap().contains("1 passed"));
        return;
    }
    let (sources, at_source) = listen(source::ROLE).await;
    let (targets, at_target) = listen(target::ROLE).await;
    let (all_open, mut roles) = (Arc::new(Barrier::new(SESSIONS)), JoinSet::new());
    for id in 0..SESSIONS as u64 {
        let peers = Peers::new(id.to_string()).tcp("Source", at_source).tcp("Target", at_target);
        roles.spawn(async move {
            let task = Task { id, goal: format!("goal {id}") };
            let endpoint = lead::Endpoint::connect(peers).await.unwrap();
            let report = endpoint.run(async |s| crate::agents::lead(s, task).await).await.unwrap();
            assert_eq!(report, format!("Target owns it: {id}, goal {id}, task {id}"));
        });
    }
    for _ in 0..SESSIONS {
        let peers = sources.accept().await.tcp("Target", at_target);
        roles.spawn(async { _ = play(source::ROLE, peers, "").await.unwrap() });
        let (peers, all_open) = (targets.accept().await, all_open.clone());
        roles.spawn(async move {
            let session = peers.id().to_owned();
            let endpoint = target::Endpoint::connect(peers).await.unwrap();
            let run = endpoint.run(async move |s| {
                let (goal, s) = s.recv_offer().await?;
                all_open.wait().await;
                let (Memory { task, .. }, s) = s.send_acknowledge().await?.recv_transfer().await?;
                let note = format!("{session}, {goal}, task {}", task.id);
                Ok(((), s.send_confirm().await?.send_progress(note).await?))
            });
            run.await.unwrap();
        });
    }
    assert_eq!(roles.join_all().await.len(), 3 * SESSIONS);
}
