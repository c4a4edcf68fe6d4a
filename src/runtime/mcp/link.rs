//! The traffic that goes on whatever the role's code is doing.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::{Fault, Streams};
use crate::rpc::{Class, Id, Line, Lines, Message, Rules, Side, Traffic, code, write};
use crate::runtime::Json;

/// How many messages may wait in each direction.
pub const CAPACITY: usize = 64;

/// Messages to write. `None` closes the stream.
pub type Outgoing = Receiver<Option<String>>;
type Answer = Pin<Box<dyn Future<Output = Result<Json, Fault>> + Send>>;

/// Sends the calls that a `jsonrpc` block lists as `ambient`. Any other is refused unsent.
#[derive(Clone)]
pub struct Ambient(pub(super) Link);

#[derive(Default)]
pub struct Handlers {
    #[allow(clippy::type_complexity)]
    pub notification: Option<Box<dyn FnMut(&str, Json) + Send>>,
    pub request: Option<Box<dyn FnMut(String, Json) -> Answer + Send>>,
}

#[derive(Clone)]
pub struct Link {
    shared: Arc<Mutex<Shared>>,
    outgoing: Sender<Option<String>>,
}

#[derive(Default)]
pub struct Shared {
    pub timeout: Duration,
    pub meta: Map<String, Json>,
    pub wants_progress: bool,
    /// Present while the server is being read.
    rules: Option<Arc<Rules>>,
    requests: u64,
    /// Where the reply to each open request goes.
    open: HashMap<Id, Sender<Received>>,
    pub awaited: Option<Id>,
}

/// A reply, or a governed call.
pub struct Received {
    pub traffic: Traffic,
    pub id: Option<Id>,
    pub body: Option<Box<RawValue>>,
}

/// The server cannot be reached any more.
pub struct Gone;

struct Reader {
    link: Link,
    rules: Arc<Rules>,
    handlers: Handlers,
    governed: Sender<Received>,
}

/// What a line from the server leads to.
enum Job {
    Deliver(Sender<Received>, Received),
    Answer(Id, Answer),
}

impl Ambient {
    /// Sends a request, and waits for its result. `null` stands for no params.
    pub async fn request(&self, method: &str, params: Json) -> Result<Json, Fault> {
        self.check(&Traffic::Request(method.into()), &params)?;
        let (route, mut replies) = mpsc::channel(1);
        let id = self.0.request(method, params, route).await?;
        // Runs however the wait ends, even if this future is dropped.
        let _withdrawal = Withdrawal(&self.0, &id);
        let limit = self.0.lock().timeout;
        let reply = timeout(limit, replies.recv()).await;
        let Received { traffic, body, .. } = reply.map_err(|_| too_late(limit))?.ok_or(Gone)?;
        let body = body.as_deref().map_or("null", RawValue::get);
        let unreadable = |error| Fault::new(code::INTERNAL_ERROR, format!("bad reply: {error}"));
        match traffic {
            Traffic::Result => serde_json::from_str(body).map_err(unreadable),
            _ => Err(serde_json::from_str(body).unwrap_or_else(unreadable)),
        }
    }

    /// Sends a notification. `null` stands for no params.
    pub async fn notify(&self, method: &str, params: Json) -> Result<(), Fault> {
        self.check(&Traffic::Notification(method.into()), &params)?;
        Ok(self.0.send(write::call(None, method, &params)).await?)
    }

    fn check(&self, traffic: &Traffic, params: &Json) -> Result<(), Fault> {
        let rules = self.0.lock().rules.clone().ok_or(Gone)?;
        match rules.classify(Side::Client, traffic, to_raw_value(params).ok().as_deref()) {
            Ok(Class::Ambient) => Ok(()),
            _ => Err(Fault::new(code::INVALID_REQUEST, format!("this {traffic} is not ambient"))),
        }
    }
}

struct Withdrawal<'a>(&'a Link, &'a Id);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.0.cancel(self.1, "the client has stopped waiting");
    }
}

impl Link {
    pub fn new() -> (Self, Outgoing) {
        let (outgoing, to_write) = mpsc::channel(CAPACITY);
        let shared = Shared { timeout: Duration::from_secs(60), ..Shared::default() };
        (Self { shared: Arc::new(Mutex::new(shared)), outgoing }, to_write)
    }

    pub fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts the tasks that read and write. They end when the set is dropped.
    pub fn start(
        &self,
        Streams { mut input, mut output, mut outgoing, max_line }: Streams,
        handlers: Handlers,
        rules: Arc<Rules>,
        governed: Sender<Received>,
    ) -> JoinSet<()> {
        self.lock().rules = Some(rules.clone());
        let mut reader = Reader { link: self.clone(), rules, handlers, governed };
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            while let Some(Some(message)) = outgoing.recv().await {
                let mut line = Vec::new();
                write::line(&mut line, &message);
                if output.write_all(&line).await.and(output.flush().await).is_err() {
                    break;
                }
            }
            _ = output.shutdown().await;
        });
        tasks.spawn(async move {
            let (mut lines, mut buffer) = (Lines::new(max_line), vec![0; 64 << 10]);
            let (mut jobs, mut answering) = (Vec::new(), JoinSet::new());
            let mut is_open = true;
            while is_open {
                let length = input.read(&mut buffer).await.unwrap_or_default();
                is_open = length > 0;
                let each = |line: Line<'_>| jobs.extend(reader.line(line));
                if is_open {
                    lines.feed(&buffer[..length], each)
                } else {
                    lines.finish(each)
                }
                for job in jobs.drain(..) {
                    reader.link.run(job, &mut answering).await;
                }
            }
        });
        tasks
    }

    pub async fn send(&self, message: String) -> Result<(), Gone> {
        self.put(Some(message)).await
    }

    /// Closes the server's input, once all that went before has been written.
    pub async fn close(&self) {
        if self.put(None).await.is_ok() {
            let limit = self.lock().timeout;
            _ = timeout(limit, self.outgoing.closed()).await;
        }
    }

    /// Sends a request, whose reply will go to `route`.
    pub async fn request(
        &self,
        method: &str,
        mut params: Json,
        route: Sender<Received>,
    ) -> Result<Id, Gone> {
        let id = {
            let shared = &mut *self.lock();
            shared.rules.as_ref().ok_or(Gone)?;
            shared.requests += 1;
            shared.stamp(&mut params);
            shared.open.insert(shared.requests.into(), route);
            Id::from(shared.requests)
        };
        self.send(write::call(Some(&id), method, &params)).await.map(|()| id)
    }

    /// Withdraws a request, unless its reply has come. Says whether it did.
    pub fn cancel(&self, id: &Id, reason: &str) -> bool {
        let was_open = self.lock().open.remove(id).is_some();
        if was_open {
            // A server with a full queue is not reading, and would not see it.
            _ = self.outgoing.try_send(Some(write::cancel(id, reason)));
        }
        was_open
    }

    async fn put(&self, message: Option<String>) -> Result<(), Gone> {
        let limit = self.lock().timeout;
        self.outgoing.send_timeout(message, limit).await.map_err(|_| Gone)
    }

    async fn run(&self, job: Job, answering: &mut JoinSet<()>) {
        match job {
            // Whoever asked may have left.
            Job::Deliver(route, received) => _ = route.send(received).await,
            Job::Answer(id, answer) => {
                if answering.len() >= CAPACITY {
                    answering.join_next().await;
                }
                let link = self.clone();
                answering.spawn(async move {
                    let reply = match answer.await {
                        Ok(result) => write::result(&id, &result),
                        Err(fault) => write::error(Some(&id), &json!(fault)),
                    };
                    _ = link.send(reply).await;
                });
            }
        }
    }
}

impl Shared {
    /// Adds the `_meta` entries that `params` lacks.
    pub fn stamp(&self, params: &mut Json) {
        let token = self.wants_progress.then(|| ("progressToken".into(), self.requests.into()));
        for (key, value) in self.meta.clone().into_iter().chain(token) {
            if (params.is_null() || params.is_object())
                && let meta @ (Json::Null | Json::Object(_)) = &mut params["_meta"]
                && meta[&key].is_null()
            {
                meta[key] = value;
            }
        }
    }
}

impl Reader {
    fn line(&mut self, line: Line<'_>) -> Option<Job> {
        let Message { traffic, id, body, .. } = match Message::read(line) {
            Ok(message) => message,
            // Servers do print banners and logs among their messages.
            Err(malformed) => {
                let id = malformed.answers(self.link.lock().awaited.as_ref())?;
                let reason = format!("the reply cannot be read, as {}", malformed.reason);
                let route = self.link.lock().open.remove(&id)?;
                return Some(Job::Deliver(route, Fault::new(code::INTERNAL_ERROR, reason).into()));
            }
        };
        let received = || Received {
            traffic: traffic.clone(),
            id: id.clone(),
            body: body.map(ToOwned::to_owned),
        };
        let Some(method) = traffic.method() else {
            return Some(Job::Deliver(self.link.lock().open.remove(id.as_ref()?)?, received()));
        };
        let class = self.rules.classify(Side::Server, &traffic, body);
        if class != Ok(Class::Ambient) && class != Ok(Class::Governed(Vec::new())) {
            return Some(Job::Deliver(self.governed.clone(), received()));
        }
        let params =
            body.and_then(|body| serde_json::from_str(body.get()).ok()).unwrap_or_default();
        let Some(id) = id else {
            self.handlers.notification.as_mut()?(method, params);
            return None;
        };
        let answer: Answer = match &mut self.handlers.request {
            _ if method == "ping" => Box::pin(async { Ok(json!({})) }),
            Some(handler) if class == Ok(Class::Ambient) => handler(method.into(), params),
            _ => Box::pin(async { Err(Fault::new(code::METHOD_NOT_FOUND, "Method not found")) }),
        };
        Some(Job::Answer(id, answer))
    }
}

/// However reading ends, a panic in a callback included, nobody is left waiting for a reply.
impl Drop for Reader {
    fn drop(&mut self) {
        let mut shared = self.link.lock();
        shared.rules = None;
        shared.open.clear();
    }
}

pub fn too_late(limit: Duration) -> Fault {
    Fault::new(code::TIMED_OUT, format!("no reply came within {limit:?}"))
}

impl From<Gone> for Fault {
    fn from(Gone: Gone) -> Self {
        Self::new(code::INTERNAL_ERROR, "the server is not connected")
    }
}

impl From<Fault> for Received {
    fn from(fault: Fault) -> Self {
        Self { traffic: Traffic::Error, id: None, body: to_raw_value(&fault).ok() }
    }
}
