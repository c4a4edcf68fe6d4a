"""A JSON-RPC server that does whatever a tool's name says, and repeats its input on stderr."""

import json
import os
import signal
import subprocess
import sys
import time


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for line in sys.stdin:
    print("got", line[:200].strip(), file=sys.stderr, flush=True)
    message = json.loads(line)
    tool, result = message.get("params", {}).get("name"), {}
    if "id" not in message or tool == "ignore":
        continue
    if tool == "die":
        sys.exit(7)
    if tool == "junk":
        sys.stdout.buffer.write(b"Listening!\n\xff\xfe\n{\n[]\n")
    if tool == "stall":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        result = [os.getpid(), subprocess.Popen(["sleep", "600"]).pid]
    send(id=message["id"], result=result)
    if tool == "stall":
        time.sleep(600)
