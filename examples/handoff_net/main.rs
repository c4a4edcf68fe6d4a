//! One role of the handoff as a process of its own, with the same code as in `examples/handoff`.
//!
//! Start it three times, in any order, with `lead`, `source` and `target` for ROLE:
//!
//! ```sh
//! cargo run --example handoff_net --features nats -- ROLE job-1 tcp 127.0.0.1:7401 127.0.0.1:7402
//! cargo run --example handoff_net --features nats -- ROLE job-1 nats 127.0.0.1:4222
//! ```
//!
//! Over TCP, `target.py` can take the place of `target`.

#[path = "../handoff/agents.rs"]
mod agents;
#[path = "../handoff/protocols/mod.rs"]
mod protocols;

use std::error::Error;
use std::process::ExitCode;

use mpst::runtime::Transport;
use mpst::runtime::nats::{Nats, async_nats};
use mpst::runtime::net::{Listener, Peers};
use protocols::handoff::messages::Task;
use protocols::handoff::{lead, source, target};

const USAGE: &str =
    "usage: handoff_net lead|source|target SESSION tcp SOURCE_ADDRESS TARGET_ADDRESS
       handoff_net lead|source|target SESSION nats SERVER";

#[tokio::main]
async fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let outcome = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [role, session, "tcp", at_source, at_target] => {
            over_tcp(role, session, at_source, at_target).await
        }
        [role, session, "nats", server] => over_nats(role, session, server).await,
        _ => Err(USAGE.into()),
    };
    outcome
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Lead dials both of the others, and Source dials Target.
async fn over_tcp(
    role: &str,
    session: &str,
    at_source: &str,
    at_target: &str,
) -> Result<(), Box<dyn Error>> {
    let peers = match role {
        "lead" => Peers::new(session).tcp("Source", at_source).tcp("Target", at_target),
        "source" => {
            let listener = Listener::new(source::ROLE);
            listener.bind_tcp(at_source).await?;
            listener.only(session).tcp("Target", at_target)
        }
        "target" => {
            let listener = Listener::new(target::ROLE);
            listener.bind_tcp(at_target).await?;
            listener.only(session)
        }
        _ => return Err(USAGE.into()),
    };
    play(role, peers).await
}

async fn over_nats(role: &str, session: &str, server: &str) -> Result<(), Box<dyn Error>> {
    let jetstream = async_nats::jetstream::new(async_nats::connect(server).await?);
    play(role, Nats::new(&jetstream, session)).await
}

async fn play(role: &str, transport: impl Transport) -> Result<(), Box<dyn Error>> {
    match role {
        "lead" => {
            let task = Task { id: 1, goal: "refund order 42".into() };
            let endpoint = lead::Endpoint::connect(transport).await?;
            println!("{}", endpoint.run(async |s| agents::lead(s, task).await).await?);
        }
        "source" => source::Endpoint::connect(transport).await?.run(agents::source).await?,
        "target" => target::Endpoint::connect(transport).await?.run(agents::target).await?,
        _ => return Err(USAGE.into()),
    }
    Ok(())
}
