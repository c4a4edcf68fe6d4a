//! An editor's side of the protocol, against the real command.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::command::folder;

pub struct Editor {
    pub files: TempDir,
    server: Child,
    messages: Receiver<Value>,
    /// What came while something else was awaited.
    pub backlog: Vec<Value>,
    /// The last id or version that was given out.
    count: i64,
}

impl Editor {
    /// One that has said nothing yet.
    pub fn launch(files: &[(&str, &str)]) -> Self {
        let files = folder(files);
        let mut command = Command::new(env!("CARGO_BIN_EXE_mpst"));
        command.args(["lsp", "--stdio", "-I", "lib"]).current_dir(&files);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, messages)) =
            (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read(&mut output)).try_for_each(|it| sender.send(it))
        });
        Self { files, server, messages, backlog: Vec::new(), count: 0 }
    }

    pub fn start(files: &[(&str, &str)]) -> Self {
        let mut editor = Self::launch(files);
        let symbols = json!({ "documentSymbol": { "hierarchicalDocumentSymbolSupport": true } });
        editor.request("initialize", json!({ "capabilities": { "textDocument": symbols } }));
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        if name.contains(':') {
            return name.into();
        }
        let path = self.files.path().canonicalize().unwrap().join(name);
        format!("file://{}", path.display()).replace(' ', "%20").replace('é', "%C3%A9")
    }

    /// Gives its diagnostics.
    pub fn open(&mut self, name: &str, text: &str) -> Vec<Value> {
        self.count += 1;
        let document = json!({ "uri": self.uri(name), "languageId": "mpst", "version": self.count, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
        self.diagnostics(name)
    }

    /// Gives its diagnostics.
    pub fn edit(&mut self, name: &str, changes: Value) -> Vec<Value> {
        let message = self.change(name, changes);
        self.send(&[message]);
        self.diagnostics(name)
    }

    pub fn change(&mut self, name: &str, changes: Value) -> Value {
        self.count += 1;
        let document = json!({ "uri": self.uri(name), "version": self.count });
        let params = json!({ "textDocument": document, "contentChanges": changes });
        json!({ "method": "textDocument/didChange", "params": params })
    }

    /// The next that are published for this file.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        let uri = self.uri(name);
        let published = self.receive(|message| message["params"]["uri"] == uri);
        published["params"]["diagnostics"].as_array().unwrap().clone()
    }

    /// The result of `textDocument/{method}` for this file.
    pub fn ask(&mut self, method: &str, name: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({ "uri": self.uri(name) });
        let response = self.request(&format!("textDocument/{method}"), params);
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.count += 1;
        let id = self.count;
        self.send(&[json!({ "id": id, "method": method, "params": params })]);
        self.receive(|message| message["id"] == id)
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&[json!({ "method": method, "params": params })]);
    }

    /// In one write.
    pub fn send(&mut self, messages: &[Value]) {
        let frame = |message: &Value| {
            let mut message = message.clone();
            message["jsonrpc"] = "2.0".into();
            format!("Content-Length: {}\r\n\r\n{message}", message.to_string().len())
        };
        self.write(&String::from_iter(messages.iter().map(frame)));
    }

    pub fn write(&mut self, bytes: &str) {
        self.server.stdin.as_mut().unwrap().write_all(bytes.as_bytes()).unwrap();
    }

    pub fn receive(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.backlog.iter().position(&is_wanted) {
                return self.backlog.remove(index);
            }
            let message = self.messages.recv_timeout(Duration::from_secs(60));
            self.backlog.push(message.unwrap_or_else(|_| panic!("only {:#?}", self.backlog)));
        }
    }

    /// Closes the server's input, and gives its exit status.
    pub fn leave(&mut self) -> Option<i32> {
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.leave();
    }
}

fn read(output: &mut impl BufRead) -> Option<Value> {
    let header = output.lines().take(2).collect::<Result<String, _>>().ok()?;
    let length = header.strip_prefix("Content-Length: ")?.parse().ok()?;
    serde_json::from_reader(Read::take(output, length)).ok()
}
