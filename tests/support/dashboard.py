"""A client of a project's `serve` or daemon."""

import json
import socket
from dataclasses import dataclass
from http.client import HTTPConnection

from project import eventually

KEY = "a-long-key-for-the-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@dataclass
class Answer:
    status: int
    headers: dict
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


class Dashboard:
    """Starts the command. Requests carry the key, unless they bring headers of their own."""

    def __init__(self, project, command="serve", key=KEY, env=None, **settings):
        self.port, self.key = free_port(), key
        self.base = settings.get("urlBase", "")
        self.origin = f"http://127.0.0.1:{self.port}"
        project.configure(listen=self.port, apiKey=key or "none", **settings)
        self.process = project.start(command, env=env)
        eventually(lambda: self.process.poll() is not None or self.is_up())
        assert self.process.poll() is None, project.log

    def is_up(self):
        try:
            return self.ask("/healthz").status == 200
        except OSError:
            return False

    def ask(self, path, headers=None, method="GET", body=None):
        if headers is None:
            headers = {"X-Api-Key": self.key} if self.key else {}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read())
        finally:
            connection.close()

    def api(self, path, status=200, method="GET"):
        answer = self.ask(f"{self.base}/api/v1{path}", method=method)
        assert answer.status == status, answer.text
        return answer.json

    def site(self, path="", status=200, method="GET"):
        """Under the only site of a config without `sites`."""
        return self.api(f"/sites/127.0.0.1{path}", status, method)

    def sign_in(self):
        """The header that holds the session."""
        answer = self.ask(f"{self.base}/sign-in", {}, "POST", f"key={self.key}")
        assert answer.status == 303
        return {"Cookie": answer.headers["Set-Cookie"].partition(";")[0]}
