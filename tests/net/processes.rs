//! The handoff as three processes, of which one is killed.

use std::future::pending;
use std::process::exit;
use std::time::Duration;

use futures_util::future::join_all;
use mpst::runtime::nats::{Nats, async_nats};
use mpst::runtime::net::{Listener, Peers};
use mpst::runtime::{Failure, Frame, Incoming, Role, Transport, Waiting};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

/// For each branch: a goal that takes it, and its messages by sender and receiver.
const BRANCHES: [(&str, &[(usize, usize)]); 2] = [
    ("refund", &[(0, 1), (1, 2), (2, 1), (1, 2), (2, 1), (1, 0), (2, 0)]),
    ("translate", &[(0, 1), (1, 2), (2, 1), (1, 0), (1, 0)]),
];

/// Stops for good before one of a role's steps, and says so.
struct Stopping<T> {
    transport: T,
    steps_left: usize,
}

impl<T> Stopping<T> {
    async fn step(&mut self) {
        if self.steps_left == 0 {
            println!("stopped");
            pending::<()>().await;
        }
        self.steps_left -= 1;
    }
}

impl<T: Transport> Transport for Stopping<T> {
    async fn open(&mut self, role: Role) -> Result<(), Failure> {
        self.transport.open(role).await
    }

    async fn send(&mut self, to: Role, frame: Frame) -> Result<(), Failure> {
        self.step().await;
        self.transport.send(to, frame).await
    }

    async fn recv(&mut self, waiting: Waiting<'_>) -> Result<Incoming, Failure> {
        self.step().await;
        self.transport.recv(waiting).await
    }

    async fn finish(&mut self) -> Result<(), Failure> {
        self.transport.finish().await
    }

    async fn fail(&mut self, failure: &Failure) {
        self.transport.fail(failure).await;
    }
}

/// Lead dials Source and Target at `addresses`, and Source dials Target.
pub async fn over_tcp(role: Role, addresses: &[String]) -> Peers {
    let listener = Listener::new(role);
    if let Some(own) = role.index().checked_sub(1) {
        listener.bind_tcp(&addresses[own]).await.unwrap();
    }
    let later = HANDOFF[1..].iter().zip(addresses).skip(role.index());
    later.fold(listener.only("handoff"), |peers, (peer, address)| peers.tcp(peer, address))
}

/// Plays the part `[role, steps, goal, session, address…]`, and exits.
async fn agent(part: &[String]) -> ! {
    let [role, steps, goal, session, addresses @ ..] = part else { panic!("{part:?}") };
    let (role, steps_left) = (HANDOFF[role.parse::<usize>().unwrap()], steps.parse().unwrap());
    let played = if let [server] = addresses {
        let jetstream = async_nats::jetstream::new(async_nats::connect(server).await.unwrap());
        let nats = Nats::new(&jetstream, session).silence(Duration::from_secs(3));
        let transport = nats.outage(Duration::from_secs(5));
        play(role, Stopping { transport, steps_left }, goal).await
    } else {
        play(role, Stopping { transport: over_tcp(role, addresses).await, steps_left }, goal).await
    };
    exit(played.inspect_err(|error| eprintln!("{error}")).is_err().into())
}

/// The roles that can never reach their end once `victim` has stopped after so many `steps`.
fn dependants(messages: &[(usize, usize)], victim: usize, mut steps: usize) -> [bool; 3] {
    let mut is_stuck = [false; 3];
    for &(from, to) in messages {
        for role in [from, to] {
            is_stuck[role] |= is_stuck[from] || role == victim && steps == 0;
            steps = steps.saturating_sub((role == victim).into());
        }
    }
    is_stuck
}

/// Kills each role before each of its steps, in each branch. Without a `server` it uses TCP.
async fn kill_everywhere(server: Option<String>) {
    let kill = async |(goal, messages): (&str, &[(usize, usize)]), victim: usize, steps: usize| {
        let case = format!("{goal}: {} killed after {steps} steps", HANDOFF[victim]);
        let ports = [Port::new(), Port::new()];
        let tcp = || ports.iter().map(|port| port.address().to_string()).collect();
        let addresses: Vec<_> = server.clone().map_or_else(tcp, |server| vec![server]);
        let mut children = [0, 1, 2].map(|role| {
            let steps = if role == victim { steps } else { usize::MAX };
            let numbers = [role, steps].map(|number| number.to_string());
            let mut part = vec![&*numbers[0], &*numbers[1], goal, &case];
            part.extend(addresses.iter().map(String::as_str));
            start(&mut this_test(r#"exec "$@""#, &part))
        });
        let mut lines = BufReader::new(children[victim].stdout.take().unwrap()).lines();
        while soon(lines.next_line()).await.unwrap().expect(&case) != "stopped" {}
        children[victim].kill().await.unwrap();

        let depends = dependants(messages, victim, steps);
        for (role, child) in children.into_iter().enumerate().filter(|(role, _)| *role != victim) {
            let blame = format!(", because {} is disconnected: ", HANDOFF[victim]);
            match outcome(child).await {
                Ok(_) => assert!(!depends[role], "{case}, and {} succeeded", HANDOFF[role]),
                Err(error) => assert!(error.contains(&blame), "{case}: {error}"),
            }
        }
    };
    let mut cases = 0;
    for branch in BRANCHES {
        for victim in 0..3 {
            let steps = branch.1.iter().filter(|&&(from, to)| from == victim || to == victim);
            cases += join_all((0..steps.count()).map(|at| kill(branch, victim, at))).await.len();
        }
    }
    assert_eq!(cases, 24);
}

#[tokio::test]
async fn a_process_killed_at_any_step_is_named_over_tcp() {
    if let Some(part) = part() {
        agent(&part).await;
    }
    kill_everywhere(None).await;
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_process_killed_at_any_step_is_named_over_nats() {
    if let Some(part) = part() {
        agent(&part).await;
    }
    let server = Server::start().await;
    kill_everywhere(Some(server.address())).await;
    // The server clears up after those that could not.
    eventually(async || server.remains().await == (0, 0)).await;
}
