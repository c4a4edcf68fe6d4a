//! The language server.
//!
//! One thread reads messages, and another does the rest in order. An edit only marks files as
//! stale. They are checked when the editor falls silent or asks about one, so a burst of edits
//! costs one check.

mod diagnostics;
mod hover;
mod inbox;
mod lines;
mod names;
mod outline;
mod uri;
mod view;

mod workspace;

use std::io::{self, ErrorKind};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use inbox::Inbox;
use lines::{Position, Range};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use mpst::Options;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use view::View;
use workspace::{Change, Workspace};

/// The silence that ends a burst of edits.
const LULL: Duration = Duration::from_millis(3);
/// The editor sends each edit, and not the whole file again.
const INCREMENTAL: u8 = 2;
const PUBLISH: &str = "textDocument/publishDiagnostics";

/// Whether the editor said `shutdown` before it left.
pub enum Ending {
    Orderly,
    Abrupt,
}

/// Serves the editor on standard input and output until it leaves.
pub fn serve(options: Options) -> io::Result<Ending> {
    let mut server =
        Server { phase: Phase::New, capabilities: Value::Null, workspace: Workspace::new(options) };
    match server.run() {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
        _ if server.phase == Phase::ShutDown => Ok(Ending::Orderly),
        _ => Ok(Ending::Abrupt),
    }
}

struct Server {
    phase: Phase,
    /// What the editor can do.
    capabilities: Value,
    workspace: Workspace,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    New,
    Serving,
    ShutDown,
}

/// Why a message cannot be served.
struct Error(ErrorCode, String);

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self(ErrorCode::InvalidParams, error.to_string())
    }
}

impl Server {
    fn run(&mut self) -> io::Result<()> {
        let mut inbox = Inbox::open();
        loop {
            let is_behind = self.phase == Phase::Serving && self.workspace.is_behind();
            let message = match inbox.next(if is_behind { LULL } else { Duration::MAX }) {
                Ok(Err(error)) if error.kind() == ErrorKind::InvalidData => {
                    send(self.lose_track())?;
                    continue;
                }
                Ok(message) => message?,
                Err(RecvTimeoutError::Timeout) => {
                    self.workspace.next_to_publish().map_or(Ok(()), publish)?;
                    continue;
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            };
            match message {
                Message::Request(Request { id, method, params }) => {
                    let outcome = match inbox.is_cancelled(&id) {
                        true => Err(Error(ErrorCode::RequestCanceled, "it was cancelled".into())),
                        false => self.answer(&method, params),
                    };
                    send(match outcome {
                        Ok(result) => Response { id, response_result: Ok(result) },
                        Err(Error(code, why)) => Response::new_err(id, code as i32, why),
                    })?;
                }
                Message::Notification(note) if note.method == "exit" => return Ok(()),
                Message::Notification(note) if self.phase == Phase::Serving => {
                    let reply = self.notice(&note.method, note.params);
                    reply.unwrap_or_else(|_| Some(self.lose_track())).map_or(Ok(()), send)?;
                }
                Message::Notification(_) | Message::Response(_) => {}
            }
        }
    }

    /// What could not be read may have been an edit, and formatting a text that has fallen behind
    /// would undo the person's work.
    fn lose_track(&mut self) -> Message {
        self.workspace.close_all();
        let message =
            "mpst could not read a message of the editor's; close and open your files again";
        notification("window/showMessage", json!({ "type": 1, "message": message }))
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, Error> {
        match (self.phase, method) {
            (Phase::New, "initialize") => {
                (self.phase, self.capabilities) = (Phase::Serving, params["capabilities"].clone());
                Ok(json!({
                    "serverInfo": { "name": "mpst", "version": env!("CARGO_PKG_VERSION") },
                    "capabilities": {
                        "positionEncoding": "utf-16",
                        "textDocumentSync": { "openClose": true, "change": INCREMENTAL, "save": true },
                        "hoverProvider": true,
                        "definitionProvider": true,
                        "documentSymbolProvider": true,
                        "documentFormattingProvider": true,
                        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
                    },
                }))
            }
            (Phase::New, _) => {
                Err(Error(ErrorCode::ServerNotInitialized, "`initialize` comes first".into()))
            }
            (Phase::ShutDown, _) | (_, "initialize") => {
                Err(Error(ErrorCode::InvalidRequest, format!("it is too late for `{method}`")))
            }
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok(Value::Null)
            }
            (_, "textDocument/hover") => {
                self.about(params, |view, At { position }| hover::hover(view, position))
            }
            (_, "textDocument/definition") => self.about(params, |view, At { position }| {
                Some(view.location(names::definition(view, position)?))
            }),
            (_, "textDocument/documentSymbol") => {
                let symbols = &self.capabilities["textDocument"]["documentSymbol"];
                let is_nested = symbols["hierarchicalDocumentSymbolSupport"] == true;
                self.about(params, |view, Whole {}| Some(outline::symbols(view, is_nested)))
            }
            (_, "textDocument/codeAction") => {
                self.about(params, |view, Actions { range, context }| {
                    let is_wanted =
                        context.only.is_none_or(|only| only.iter().any(|kind| kind == "quickfix"));
                    is_wanted.then(|| diagnostics::fixes(view, range))
                })
            }
            (_, "textDocument/formatting") => self.about(params, |view, Whole {}| view.formatted()),
            _ => Err(Error(ErrorCode::MethodNotFound, format!("mpst has no `{method}`"))),
        }
    }

    /// Answers a question about a file. There is nothing to say about one that is not open.
    fn about<P: DeserializeOwned>(
        &mut self,
        params: Value,
        answer: impl FnOnce(&View, P) -> Option<Value>,
    ) -> Result<Value, Error> {
        let About { text_document: Named { uri }, rest } = serde_json::from_value(params)?;
        Ok(self.workspace.view(&uri).and_then(|view| answer(view, rest)).unwrap_or_default())
    }

    /// Takes in a notification, and gives what to send because of it.
    fn notice(&mut self, method: &str, mut params: Value) -> serde_json::Result<Option<Message>> {
        let document = params.get_mut("textDocument").map(Value::take).unwrap_or_default();
        match method {
            "initialized" => return Ok(self.watch_files()),
            "textDocument/didOpen" => {
                let Opened { uri, language_id, version, text } = serde_json::from_value(document)?;
                self.workspace.open(uri, &language_id, version, text);
            }
            "textDocument/didChange" => {
                let version = document["version"].as_i64();
                let Named { uri } = serde_json::from_value(document)?;
                let Edited { content_changes } = serde_json::from_value(params)?;
                self.workspace.edit(&uri, version, content_changes);
            }
            "textDocument/didSave" => self.workspace.save(&Named::deserialize(document)?.uri),
            "textDocument/didClose" => {
                let Named { uri } = serde_json::from_value(document)?;
                self.workspace.close(&uri);
                let params = json!({ "uri": uri, "diagnostics": [] });
                return Ok(Some(notification(PUBLISH, params)));
            }
            "workspace/didChangeWatchedFiles" => {
                let Watched { changes } = serde_json::from_value(params)?;
                changes.iter().for_each(|Named { uri }| self.workspace.touch(uri));
            }
            _ => {}
        }
        Ok(None)
    }

    /// Asks to hear when an import changes on disk, if the editor can tell.
    fn watch_files(&self) -> Option<Message> {
        let watching = &self.capabilities["workspace"]["didChangeWatchedFiles"];
        let registration = json!({
            "id": "imports",
            "method": "workspace/didChangeWatchedFiles",
            "registerOptions": { "watchers": [{ "globPattern": "**/*.{proto,mpst,scr,nuscr}" }] },
        });
        let params = json!({ "registrations": [registration] });
        (watching["dynamicRegistration"] == true)
            .then(|| Request::new(0.into(), "client/registerCapability".into(), params).into())
    }
}

fn publish(view: &View) -> io::Result<()> {
    let mut params = json!({ "uri": view.uri(), "diagnostics": diagnostics::all(view) });
    if let Some(version) = view.version {
        params["version"] = version.into();
    }
    send(notification(PUBLISH, params))
}

fn notification(method: &str, params: Value) -> Message {
    Notification { method: method.into(), params }.into()
}

fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

// Of each message's parameters, the part that is used.

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct About<P> {
    text_document: Named,
    #[serde(flatten)]
    rest: P,
}

#[derive(Deserialize)]
struct Named {
    uri: String,
}

#[derive(Deserialize)]
struct Whole {}

#[derive(Deserialize)]
struct At {
    position: Position,
}

#[derive(Deserialize)]
struct Actions {
    range: Range,
    #[serde(default)]
    context: Context,
}

#[derive(Default, Deserialize)]
struct Context {
    only: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opened {
    uri: String,
    #[serde(default)]
    language_id: String,
    version: Option<i64>,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Edited {
    content_changes: Vec<Change>,
}

#[derive(Deserialize)]
struct Watched {
    changes: Vec<Named>,
}
