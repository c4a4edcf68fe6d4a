"""Plays Target in the handoff, by docs/wire-format.md and with the standard library alone.

usage: python3 target.py SESSION TARGET_ADDRESS
"""

import json
import socket
import sys
from pathlib import Path

CONTRACT = Path(__file__).parent / "../handoff/protocols/handoff/contract.json"
PROTOCOL = json.loads(CONTRACT.read_text(encoding="utf-8"))["protocol"]
MAX_LINE = 16 << 20
JOIN_SECONDS = 60


def target(lead, source):
    goal = source.receive("Offer")["goal"]
    if not goal.startswith("refund"):
        return source.say(label="Decline", payload={"reason": "Python handles only refunds"})
    source.say(label="Acknowledge")
    notes = source.receive("Transfer")["notes"]
    source.say(label="Confirm")
    lead.say(label="Progress", payload={"note": f"refunding in Python, as {notes[0]}"})


class Failed(Exception):
    def __init__(self, role, cause, detail="", **rest):
        super().__init__(f"{role}: {cause}: {detail}")
        self.failure = dict(role=role, cause=cause, detail=detail, **rest)


class Peer:
    def __init__(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.connection, self.lines, self.role = connection, connection.makefile("rb"), "the caller"

    def greet(self, session, expected):
        hello = self.expect("hello")["hello"]
        self.role = hello["from"]
        asked = (hello["wire"], hello["session"], hello["to"])
        if asked != (1, session, "Target") or self.role not in expected:
            raise Failed(self.role, "refused", f"this is Target in session {session}")
        ours = protocol_hash(PROTOCOL)
        self.say(hello={"wire": 1, "session": session, "protocol": PROTOCOL["name"],
                        "hash": ours, "from": "Target", "to": self.role})
        if hello["hash"] != ours:
            self.say(contracts=PROTOCOL)

    def say(self, **line):
        try:
            self.connection.sendall(json.dumps(line).encode() + b"\n")
        except OSError:
            pass  # The next read says why.

    def receive(self, label):
        line = self.expect("label")
        if line["label"] != label:
            raise Failed(self.role, "violation", f"it sent {line['label']} in place of {label}")
        return line.get("payload")

    def expect(self, key):
        try:
            text = self.lines.readline(MAX_LINE)
            if not text.endswith(b"\n") and len(text) < MAX_LINE:
                raise OSError("its connection closed")
            line = dict(json.loads(text))
        except OSError as error:
            raise Failed(self.role, "disconnected", str(error))
        except (TypeError, ValueError):
            raise Failed(self.role, "violation", "it sent a malformed line")
        if "failed" in line:
            raise Failed(**line["failed"])
        if "contracts" in line or "joined" in line:
            return self.expect(key)  # The Rust roles judge whether the versions fit.
        if key not in line:
            raise Failed(self.role, "violation", f"it sent no {key}")
        return line


def digest(texts):
    value = 0xCBF29CE484222325
    for byte in b"".join(str(text).encode() + b"\xff" for text in texts):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


def protocol_hash(protocol):
    return digest(sorted(digest(contract_texts(role)) for role in protocol["roles"]))


def contract_texts(contract):
    yield contract["role"]
    order = [0]
    for state in order:
        moves = contract["states"][state]
        yield len(moves)
        for move in sorted(moves, key=lambda m: (m["direction"] != "send", m["peer"], m["label"])):
            label, payload = move["label"], move.get("payload", {"text": ""})
            shown = "" if payload["text"] in ("", label) else f"({payload['text']})"
            if move["target"] not in order:
                order.append(move["target"])
            yield move["peer"] + ("!" if move["direction"] == "send" else "?") + label + shown
            yield from (payload["text"], payload.get("types", digest([])), order.index(move["target"]))


def main(session, address):
    host, port = address.rsplit(":", 1)
    peers, absent = [], {"Lead", "Source"}
    try:
        with socket.create_server((host, int(port))) as server:
            server.settimeout(JOIN_SECONDS)
            try:
                while len(peers) < len(absent):
                    peers.append(Peer(server.accept()[0]))
            except socket.timeout:
                raise Failed("Target", "timed_out", "its peers did not join")
        for peer in peers:
            peer.greet(session, absent)
            absent.remove(peer.role)
        target(*sorted(peers, key=lambda peer: peer.role))
        for peer in peers:
            peer.say(end=True)
        for peer in peers:
            peer.expect("end")
    except Failed as failed:
        for peer in peers:
            peer.say(failed=failed.failure)
        sys.exit(str(failed))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
