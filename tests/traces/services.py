"""Langfuse and LangSmith on loopback, as their API definitions describe them."""

import base64
import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

PAGE = 2
GROUPS = {
    "io": ("input", "output"),
    "basic": ("userId", "sessionId", "environment"),
    "trace_context": ("tags",),
}


def window(rows, key, start, end):
    start, end = datetime.fromisoformat(start), datetime.fromisoformat(end or "2999-01-01T00:00Z")
    return sorted(
        (r for r in rows if start <= datetime.fromisoformat(r[key]) < end), key=lambda r: r[key], reverse=True
    )


def paged(rows, cursor):
    at = int(cursor or 0)
    return rows[at : at + PAGE], str(at + PAGE) if at + PAGE < len(rows) else None


class Service(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.rows, self.requests, self.faults, self.old = [], [], {}, False
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def answer(self, path, query):
        match path, self.old:
            case "/api/public/v2/observations", False:
                rows = window(self.rows, "startTime", query["fromStartTime"], query["toStartTime"])
                rows, cursor = paged(
                    [r for r in rows if query.get("traceId") in (None, r["traceId"])], query.get("cursor")
                )
                hidden = [
                    key for group, keys in GROUPS.items() if group not in query["fields"] for key in keys
                ]
                return {
                    "data": [{k: v for k, v in r.items() if k not in hidden} for r in rows],
                    "meta": {"cursor": cursor},
                }
            case "/api/public/traces", True:
                rows = window(self.rows, "timestamp", query["fromTimestamp"], query["toTimestamp"])
                listed = [
                    r | {"observations": ["id"]} for r in paged(rows, (int(query["page"]) - 1) * PAGE)[0]
                ]
                return {"data": listed, "meta": {"totalPages": -(-len(rows) // PAGE)}}
            case _, True if path.startswith("/api/public/traces/"):
                return next(row for row in self.rows if path.endswith(row["id"]))
            case "/api/v1/sessions", _:
                return [{"id": "p1", "name": "shop"}] * (query["name"] == "shop")
            case "/api/v2/runs/query", False if query["project_ids"] == ["p1"]:
                rows = window(self.rows, "start_time", query["min_start_time"], query["max_start_time"])
                rows, cursor = paged(
                    [r for r in rows if query.get("trace_id") in (None, r["trace_id"])], query.get("cursor")
                )
                return {
                    "items": [{k: v for k, v in r.items() if k.upper() in query["selects"]} for r in rows],
                    "next_cursor": cursor,
                }
            case "/api/v1/runs/query", True if query["session"] == ["p1"]:
                rows, cursor = paged(
                    window(self.rows, "start_time", query["start_time"], None), query.get("cursor")
                )
                return {"runs": rows, "cursors": {"next": cursor}}
        return None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.respond({key: values[0] for key, values in parse_qs(urlsplit(self.path).query).items()})

    def do_POST(self):
        self.respond(json.loads(self.rfile.read(int(self.headers["content-length"]))))

    def respond(self, query):
        self.server.requests.append(query)
        basic = "Basic " + base64.b64encode(b"public:secret").decode()
        if self.headers["authorization"] != basic and self.headers["x-api-key"] != "secret":
            self.send(401, {}, {})
        elif fault := self.server.faults.get(len(self.server.requests)):
            self.send(*fault)
        else:
            reply = self.server.answer(urlsplit(self.path).path, query)
            self.send(404 if reply is None else 200, {}, reply)

    def send(self, status, headers, reply):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass
