#!/usr/bin/env python3
"""Times the language server's answers on a large file, beside `mpst check` on the same file.

    cargo build --release && benches/lsp.py target/release/mpst [MESSAGES]
"""
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 9
BURST = 100


class Editor:
    def __init__(self, binary, path):
        self.server = subprocess.Popen([binary, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.document = {"uri": path.as_uri(), "version": 0}
        self.send("initialize", {"capabilities": {}}, id=0)
        self.receive()
        self.send("textDocument/didOpen", {"textDocument": {**self.document, "text": path.read_text("utf-8")}})
        self.await_diagnostics()

    def send(self, method, params, **rest):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **rest}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self):
        length = int(self.server.stdout.readline().split()[1])
        return json.loads(self.server.stdout.read(length + 2))

    def await_diagnostics(self):
        while (published := self.receive()["params"])["version"] != self.document["version"]:
            pass
        assert published["diagnostics"] == []

    def type(self, spaces, at):
        for _ in range(spaces):
            self.document["version"] += 1
            change = {"range": {"start": at, "end": at}, "text": " "}
            self.send("textDocument/didChange", {"textDocument": self.document, "contentChanges": [change]})
        self.await_diagnostics()

    def hover(self, at):
        self.send("textDocument/hover", {"textDocument": self.document, "position": at}, id=1)
        assert self.receive()["result"]


def main(binary, messages=100_000):
    messages = int(messages)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.proto")
        steps = (f"{'ABC'[i % 3]} → {'ABC'[(i + 1) % 3]}: m{i}.\n" for i in range(messages))
        path.write_text("".join(steps), "utf-8")
        editor = Editor(binary, path)
        end = {"line": messages, "character": 0}
        tasks = {
            "mpst check": lambda: subprocess.run([binary, "check", path], check=True, capture_output=True),
            "one edit": lambda: editor.type(1, end),
            f"{BURST} edits at once": lambda: editor.type(BURST, end),
            "hover on a role": lambda: editor.hover({"line": messages - 1, "character": 0}),
        }
        times = {name: [] for name in tasks}
        for _ in range(ROUNDS):
            for name, task in tasks.items():
                start = time.perf_counter()
                task()
                times[name].append(time.perf_counter() - start)
        editor.server.communicate()
    print(f"{messages:,} messages, median of {ROUNDS}")
    for name, seconds in times.items():
        median, check = statistics.median(seconds), statistics.median(times["mpst check"])
        print(f"{name:20}{1000 * median:9.1f} ms{median / check:7.2f}× check")


if __name__ == "__main__":
    main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 3 else sys.exit(__doc__)
