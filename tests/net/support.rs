//! Roles, servers and processes for the tests.

use std::net::SocketAddr;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use mpst::runtime::nats::async_nats::{self, jetstream};
use mpst::runtime::net::{Listener, Peers};
use mpst::runtime::{Error, Frame, Incoming, Role, Transport, Waiting};
use serde_json::value::to_raw_value;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::process::{Child, Command};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::agents;
use crate::protocols::handoff::messages::Task;
use crate::protocols::handoff::{lead, source, target};

pub const HANDOFF: [Role; 3] = [lead::ROLE, source::ROLE, target::ROLE];
pub const REPORT: &str = "Target owns it: refunding, as the customer has a receipt";

/// Plays a role of the handoff. Only Lead has a report.
pub async fn play(role: Role, transport: impl Transport, goal: &str) -> Result<String, Error> {
    match role.name() {
        "Lead" => {
            let task = Task { id: 1, goal: goal.into() };
            let endpoint = lead::Endpoint::connect(transport).await?;
            return endpoint.run(async |s| agents::lead(s, task).await).await;
        }
        "Source" => source::Endpoint::connect(transport).await?.run(agents::source).await?,
        _ => target::Endpoint::connect(transport).await?.run(agents::target).await?,
    }
    Ok(String::new())
}

/// Turns a hang into a failure. The limit is far longer than anything should take.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    timeout(Duration::from_secs(45), future).await.expect("it hangs")
}

/// Polls until `is_done`.
pub async fn eventually(mut is_done: impl AsyncFnMut() -> bool) {
    soon(async {
        while !is_done().await {
            sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

/// A loopback address that nothing listens at yet. While this lasts, no other test is given it.
pub struct Port(TcpSocket);

impl Port {
    pub fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }
}

pub async fn listen(role: Role) -> (Listener, SocketAddr) {
    let listener = Listener::new(role);
    let address = listener.bind_tcp("127.0.0.1:0").await.unwrap();
    (listener, address)
}

/// A session in which each role dials those of its peers that come after it.
pub async fn over_tcp<const N: usize>(session: &str, roles: [Role; N]) -> [Peers; N] {
    let mut ends = Vec::new();
    let mut addresses = Vec::<(Role, SocketAddr)>::new();
    for role in roles.into_iter().rev() {
        let (listener, address) = listen(role).await;
        let later = addresses.iter().filter(|(peer, _)| role.peer(peer.name()).is_some());
        ends.insert(0, later.fold(listener.only(session), |end, (peer, at)| end.tcp(peer, at)));
        addresses.push((role, address));
    }
    ends.try_into().unwrap()
}

/// Sends `count` numbers with `padding` bytes each from the first role to the second, which calls
/// `each` before it reads one. Gives how far ahead the sender ever got.
pub async fn stream<T: Transport>(
    ends: [T; 3],
    (count, padding): (usize, usize),
    mut each: impl AsyncFnMut(usize),
) -> usize {
    let ([mut a, mut b, mut c], roles) = (ends, mpst::runtime::conformance::ROLES);
    tokio::try_join!(a.open(roles[0]), b.open(roles[1]), c.open(roles[2])).unwrap();
    let (padding, sent) = ("x".repeat(padding), std::cell::Cell::new(0));
    let produce = async {
        for n in 0..count {
            let payload = Some(to_raw_value(&(n, &padding)).unwrap());
            a.send(roles[1], Frame { label: "Data".into(), payload }).await.unwrap();
            sent.set(n + 1);
        }
        a.finish().await.unwrap();
    };
    let consume = async {
        let mut lead = 0;
        for n in 0.. {
            each(n).await;
            lead = lead.max(sent.get().saturating_sub(n));
            let Incoming::Frame(_, frame) = b.recv(Waiting::new(&roles[..1], &[])).await.unwrap()
            else {
                assert_eq!(n, count, "messages were lost");
                break;
            };
            let payload = frame.payload.unwrap();
            assert_eq!(serde_json::from_str::<(_, &str)>(payload.get()).unwrap(), (n, &*padding));
        }
        tokio::try_join!(b.finish(), c.finish()).unwrap();
        lead
    };
    tokio::join!(produce, consume).1
}

/// What [`this_test`] was given, in the process that it started.
pub fn part() -> Option<Vec<String>> {
    env::var("MPST_TEST_PART").ok().map(|part| serde_json::from_str(&part).unwrap())
}

/// Runs the current test again, in a new process, to play a [`part`]. `script` is a shell command
/// in which `"$@"` is that process.
pub fn this_test(script: &str, part: &[&str]) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script, "sh"]).arg(env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--include-ignored"]);
    command
        .args(["--nocapture", "--quiet"])
        .env("MPST_TEST_PART", serde_json::json!(part).to_string());
    command
}

/// Starts a process whose output is kept, and which does not outlive the test.
pub fn start(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
}

/// What a process printed: on standard output if it succeeded, and else on standard error.
pub async fn outcome(child: Child) -> Result<String, String> {
    let output = soon(child.wait_with_output()).await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap().trim().to_owned();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// What comes through a pipe until it closes.
pub async fn all_of(pipe: std::io::PipeReader) -> String {
    soon(tokio::task::spawn_blocking(|| std::io::read_to_string(pipe))).await.unwrap().unwrap()
}

/// A NATS server with JetStream, on loopback and in a temporary folder.
pub struct Server {
    process: Child,
    port: Port,
    store: tempfile::TempDir,
}

impl Server {
    pub async fn start() -> Self {
        let (port, store) = (Port::new(), tempfile::tempdir().unwrap());
        let server = Self { process: Self::spawn(&port, &store), port, store };
        eventually(async || async_nats::connect(server.address()).await.is_ok()).await;
        server
    }

    pub fn address(&self) -> String {
        self.port.address().to_string()
    }

    pub async fn connect(&self) -> jetstream::Context {
        jetstream::new(async_nats::connect(self.address()).await.unwrap())
    }

    /// A client whose connection, when told to, loses what comes for a while and then breaks.
    pub async fn connect_badly(&self) -> (jetstream::Context, Arc<Notify>) {
        let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, server) = (relay.local_addr().unwrap().to_string(), self.address());
        let cut = Arc::new(Notify::new());
        let told = cut.clone();
        tokio::spawn(async move {
            while let Ok((mut near, _)) = relay.accept().await {
                let mut far = TcpStream::connect(&server).await.unwrap();
                tokio::select! {
                    biased;
                    () = told.notified() => sleep(Duration::from_millis(500)).await,
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                }
            }
        });
        (jetstream::new(async_nats::connect(address).await.unwrap()), cut)
    }

    /// With SIGKILL.
    pub async fn kill(&mut self) {
        self.process.kill().await.unwrap();
    }

    pub fn restart(&mut self) {
        self.process = Self::spawn(&self.port, &self.store);
    }

    /// How many messages and consumers the stream holds.
    pub async fn remains(&self) -> (u64, usize) {
        let stream = self.connect().await.get_stream("mpst").await.unwrap();
        (stream.cached_info().state.messages, stream.cached_info().state.consumer_count)
    }

    fn spawn(port: &Port, store: &tempfile::TempDir) -> Child {
        let mut command = Command::new("nats-server");
        command.args(["--addr", "127.0.0.1", "--port", &port.address().port().to_string()]);
        command.args(["--jetstream", "--store_dir"]).arg(store.path());
        command.stderr(Stdio::null()).kill_on_drop(true).spawn().expect("nats-server is on PATH")
    }
}
