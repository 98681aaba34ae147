"""A loopback stand-in for "Get an issue" in GitHub's REST API, as its documentation describes it."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

TOKEN = "a-token-for-tests"


class GitHub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = {}  # by path: status, headers and body
        self.requests = []  # path, headers and the status given
        self.remaining, self.reset = 60, 0
        self.retired = []  # versions of the API; a request that names none gets the oldest that is left

    def issue(self, number, state, path=None, repository="acme/runtime", **fields):
        kind = "pull" if "pull_request" in fields else "issues"
        body = {"number": number, "state": state, "html_url": f"https://github.com/{repository}/{kind}/{number}"}
        self.answers[path or f"/repos/{repository}/issues/{number}"] = (200, {}, body | fields)

    def answer(self, number, status, headers=None, message=""):
        self.answers[f"/repos/acme/runtime/issues/{number}"] = (status, headers or {}, {"message": message})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = self._answer()
        content = json.dumps(body).encode()
        if status == 200:
            headers = {"ETag": f'W/"{hashlib.sha256(content).hexdigest()}"'}
            if self.headers["If-None-Match"] == headers["ETag"]:
                status, content = 304, b""
        server = self.server
        server.remaining = max(0, server.remaining - 1)
        server.requests.append((self.path, self.headers, status))
        self.send_response(status)
        for name, value in {"x-ratelimit-remaining": server.remaining, "x-ratelimit-reset": server.reset}.items():
            self.send_header(name, value)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _answer(self):
        if self.headers["Authorization"] not in (None, f"Bearer {TOKEN}"):
            return 401, {}, {"message": "Bad credentials"}
        if self.headers["X-GitHub-Api-Version"] in self.server.retired:
            return 410, {}, {"message": "Gone"}
        if not self.server.remaining:
            return 403, {}, {"message": "API rate limit exceeded"}
        return self.server.answers.get(self.path, (404, {}, {"message": "Not Found"}))

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with GitHub() as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
