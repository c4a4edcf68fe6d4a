//! Turns the role's frames into JSON-RPC messages, and back.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::mpsc::{self, Receiver, WeakSender};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use super::Connection;
use super::link::{CAPACITY, Gone, Received, too_late};
use crate::rpc::{Id, Rules, Side, Traffic, code, write};
use crate::runtime::{Cause, Failure, Frame, Incoming, Json, Role, Transport, Waiting};

/// How long a server has to exit once its input is closed, after a success and after a failure.
const PATIENCE: Duration = Duration::from_secs(2);
const HASTE: Duration = Duration::from_millis(500);

pub struct Session {
    client: Role,
    server: Role,
    rules: Arc<Rules>,
    governed: Receiver<Received>,
    /// Weak, so that `governed` ends when the server does.
    route: WeakSender<Received>,
    /// When the open request was sent.
    asked: Instant,
    /// The server's governed request that the role has yet to answer.
    owed: Option<Id>,
    _tasks: JoinSet<()>,
}

impl Transport for Connection {
    async fn open(&mut self, client: Role) -> Result<(), Failure> {
        let refuse = |detail| Failure::new(client, Cause::Failed, detail);
        let rules = client.jsonrpc().and_then(|json| Rules::deserialize(json).ok());
        let rules = Arc::new(rules.ok_or_else(|| refuse("its protocol has no `jsonrpc` block"))?);
        let server = client.all().nth(1).filter(|&server| server != client);
        let server = server.ok_or_else(|| refuse("only the first role is a JSON-RPC client"))?;
        let (streams, handlers) =
            self.unopened.take().ok_or_else(|| refuse("it is open already"))?;
        let (sender, governed) = mpsc::channel(CAPACITY);
        let route = sender.downgrade();
        let _tasks = self.link.start(streams, handlers, rules.clone(), sender);
        let asked = Instant::now();
        self.session =
            Some(Session { client, server, rules, governed, route, asked, owed: None, _tasks });
        Ok(())
    }

    async fn send(&mut self, _: Role, frame: Frame) -> Result<(), Failure> {
        let (link, session) = (&self.link, self.session.as_mut().expect("`open` comes first"));
        let (traffic, body) = (session.compose(&frame, |params| link.lock().stamp(params)))
            .map_err(|detail| Failure::new(session.client, Cause::Failed, detail))?;
        let sent = match (traffic, session.owed.as_ref()) {
            (Traffic::Request(method), _) => {
                session.asked = Instant::now();
                match session.route.upgrade() {
                    Some(route) => link.request(&method, body, route).await,
                    None => Err(Gone),
                }
                .map(|id| link.lock().awaited = Some(id))
            }
            (Traffic::Notification(method), _) => {
                link.send(write::call(None, &method, &body)).await
            }
            (Traffic::Result, Some(id)) => link.send(write::result(id, &body)).await,
            (Traffic::Error, Some(id)) => link.send(write::error(Some(id), &body)).await,
            (Traffic::Result | Traffic::Error, None) => unreachable!("a reply follows a request"),
            (Traffic::Eof, _) => {
                link.close().await;
                Ok(())
            }
        };
        match sent {
            Ok(()) => Ok(()),
            Err(Gone) => Err(self.disconnected().await),
        }
    }

    async fn recv(&mut self, waiting: Waiting<'_>) -> Result<Incoming, Failure> {
        let (link, session) = (&self.link, self.session.as_mut().expect("`open` comes first"));
        let limit = link.lock().timeout;
        let awaited = link.lock().awaited.clone();
        let left = awaited
            .as_ref()
            .map_or(Duration::MAX, |_| limit.saturating_sub(session.asked.elapsed()));
        let (received, cause) = match (timeout(left, session.governed.recv()).await, awaited) {
            (Ok(received), _) => (received, Cause::Violation),
            (Err(_), Some(id)) if link.cancel(&id, "the client's time limit has passed") => {
                (Some(too_late(limit).into()), Cause::TimedOut)
            }
            (Err(_), _) => (session.governed.recv().await, Cause::Violation),
        };
        let Received { traffic, id, body } =
            received.unwrap_or(Received { traffic: Traffic::Eof, id: None, body: None });
        match traffic {
            Traffic::Request(_) => session.owed = id,
            Traffic::Result | Traffic::Error => link.lock().awaited = None,
            Traffic::Notification(_) | Traffic::Eof => {}
        }

        let server = session.server;
        let labels = session.rules.labels(Side::Server, &traffic, body.as_deref());
        let labels = labels.map_err(|doubt| {
            Failure::new(server, Cause::Violation, format_args!("in its {traffic}, {doubt}"))
        })?;
        match waiting.moves.iter().find(|step| labels.contains(&step.label.as_str())) {
            Some(step) => {
                let payload = body.filter(|_| !step.payload.is_empty());
                Ok(Incoming::Frame(server, Frame { label: step.label.as_str().into(), payload }))
            }
            None if traffic == Traffic::Eof => Err(self.disconnected().await),
            None => {
                let body = body.as_deref().map_or("", RawValue::get);
                let detail =
                    format_args!("the protocol has no branch here for {traffic} {body:.300}");
                Err(Failure::new(server, cause, detail))
            }
        }
    }

    async fn finish(&mut self) -> Result<(), Failure> {
        self.stop(PATIENCE).await;
        Ok(())
    }

    async fn fail(&mut self, _: &Failure) {
        let awaited = self.link.lock().awaited.take();
        if let Some(id) = awaited {
            self.link.cancel(&id, "the client's session has failed");
        }
        self.stop(HASTE).await;
    }
}

impl Connection {
    async fn stop(&mut self, patience: Duration) {
        _ = timeout(patience, self.link.close()).await;
        if let Some(process) = self.process.take() {
            process.stop(patience).await;
        }
    }

    async fn disconnected(&mut self) -> Failure {
        let exit = match &mut self.process {
            Some(process) => timeout(HASTE, process.wait()).await.ok().flatten(),
            None => None,
        };
        let detail = exit.map_or_else(
            || "it has closed its output, or does not read".into(),
            |status| format!("it has exited ({status})"),
        );
        let server = self.session.as_ref().expect("`open` comes first").server;
        Failure::new(server, Cause::Disconnected, detail)
    }
}

impl Session {
    /// The message for a frame, by the first pattern of its label that the payload fits. It is one
    /// that a guard would give the same label.
    fn compose(&self, frame: &Frame, stamp: impl Fn(&mut Json)) -> Result<(Traffic, Json), String> {
        let label = &*frame.label;
        let json = frame.payload.as_deref().map_or("null", RawValue::get);
        let payload: Json = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let mut doubt = format!("its {label} does not fit the `where` tests of that label");
        for rule in self.rules.of(Side::Client, label) {
            let start = match rule.traffic {
                Traffic::Result if frame.payload.is_none() => json!({}),
                Traffic::Error if frame.payload.is_none() => {
                    write::fault(code::INTERNAL_ERROR, label)
                }
                _ => payload.clone(),
            };
            let Some(body) = rule.complete(start) else { continue };
            let mut seen = body.clone();
            if let Traffic::Request(_) = rule.traffic {
                stamp(&mut seen);
            }
            let seen = to_raw_value(&seen).map_err(|error| error.to_string())?;
            match self.rules.labels(Side::Client, &rule.traffic, Some(&seen))?.as_slice() {
                labels if labels.contains(&label) => return Ok((rule.traffic.clone(), body)),
                labels => {
                    doubt = format!("the payload of its {label} makes it {}", labels.join(" or "))
                }
            }
        }
        Err(doubt)
    }
}
