"""The support agent as a web service. Any number of processes can serve it, and none keeps anything in memory.

    python examples/service.py MODEL conversations.db PORT     # with port 0 it picks one, and prints it
    curl -d '{"text": "My lamp arrived broken."}' http://127.0.0.1:PORT/ann

A real service would take the conversation's name from the signed-in customer, and not from the path.
"""

import json
import sqlite3
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
from support_agent import answer, open_window

SCHEMA = "CREATE TABLE IF NOT EXISTS turns (name, number, messages, state, PRIMARY KEY (name, number))"


def take_turn(client: anthropic.Anthropic, model: str, database: str, name: str, text: str) -> str:
    with closing(sqlite3.connect(database, timeout=30, isolation_level=None)) as db:
        db.execute(SCHEMA)
        turns = db.execute("SELECT messages, state FROM turns WHERE name = ? ORDER BY number", [name]).fetchall()
        messages = [message for stored, _ in turns for message in json.loads(stored)]
        known, window = len(messages), open_window(json.loads(turns[-1][1]) if turns else None)
        messages.append({"role": "user", "content": text})
        reply = answer(client, model, window, messages)
        # One row holds a turn and the state after it, so a crash stores both or neither.
        row = [name, len(turns), json.dumps(messages[known:]), json.dumps(window.state)]
        db.execute("INSERT INTO turns VALUES (?, ?, ?, ?)", row)
        return reply


def main(model: str, database: str, port: str) -> None:
    client = anthropic.Anthropic()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
            try:
                status, body = 200, {"reply": take_turn(client, model, database, self.path, text)}
            except sqlite3.IntegrityError:
                status, body = 409, {"error": "Another message in this conversation was answered first."}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", int(port)), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
