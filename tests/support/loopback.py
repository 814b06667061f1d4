"""A scriptable site on loopback. It is also a proxy for made-up hosts, and never connects out."""

import html
import socket
import socketserver
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace

NO_SUCH_PAGE = "/crawlarr-no-such-page-"


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    wait: float = 0
    raw: object = None  # bytes, or an iterable of them, sent in place of a proper answer

    def but(self, **changes):
        return replace(self, **changes)


@dataclass
class Seen:
    url: str
    headers: dict
    time: float
    method: str
    body: bytes
    status: int | None = None


DROP = Reply(raw=b"")


def page(*links, title="Page", text="", head="", **reply):
    anchors = "".join(f'<a href="{html.escape(link)}"></a>' for link in links)
    return Reply(
        f"<!DOCTYPE html><title>{html.escape(title)}</title>{head}<p>{text}{anchors}", **reply
    )


def redirect(to, status=301, **headers):
    return Reply(status=status, headers={"Location": to, **headers})


def status(code, **headers):
    return Reply("Sorry", code, headers={k.replace("_", "-"): v for k, v in headers.items()})


def urlset(*locations, root="urlset", item="url"):
    entries = "".join(f"<{item}><loc>{html.escape(loc)}</loc></{item}>" for loc in locations)
    return Reply(f"<{root}>{entries}</{root}>", type="application/xml")


def index(*locations):
    return urlset(*locations, root="sitemapindex", item="sitemap")


def robots(text):
    return Reply(text, type="text/plain")


def tunnel_to(server):
    """A route for CONNECT, which leads to that server whatever host is asked for."""

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def handle(client, *_):
        client.recv(65536)
        with socket.create_connection(server.server_address) as inner:
            client.sendall(b"HTTP/1.0 200 Connected\r\nno colon\r\n\r\n")
            threading.Thread(target=copy, args=(inner, client), daemon=True).start()
            copy(client, inner)

    return handle


class Site(socketserver.ThreadingTCPServer):
    """A route is a Reply, a function of the request, or a list of them given in turn.

    A key that ends in * covers every URL that starts so.
    """

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, routes=None, host="127.0.0.1", tls=None):
        super().__init__((host, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self.server_address[1]
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.port}"
        self.routes, self.seen, self._turns = dict(routes or {}), [], Counter()
        self.probes = []  # the requests for a page that cannot exist, which `seen` leaves out
        self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def forget(self):
        self.seen, self.probes, self._turns = [], [], Counter()

    @property
    def asked(self):
        return Counter(request.url for request in self.seen)

    def last(self, url):
        return [request for request in self.seen if request.url == url][-1]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def reply_to(self, request):
        route = self.routes.get(request.url)
        if route is None:
            prefixes = [k for k in self.routes if k[-1] == "*" and request.url.startswith(k[:-1])]
            route = self.routes[max(prefixes, key=len)] if prefixes else status(404)
        with self._lock:
            if isinstance(route, list):
                route = route[min(self._turns[request.url], len(route) - 1)]
            self._turns[request.url] += 1
            (self.probes if NO_SUCH_PAGE in request.url else self.seen).append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        reply = route(request) if callable(route) else route
        time.sleep(reply.wait)
        with self._lock:
            self._at_once -= 1
        for validator, condition in (
            ("ETag", "if-none-match"),
            ("Last-Modified", "if-modified-since"),
        ):
            if validator in reply.headers:
                if request.headers.get(condition) == reply.headers[validator]:
                    reply = Reply(status=304, type=None)
                break
        request.status = reply.status
        return reply


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        while line := self.rfile.readline():
            method, target, _ = line.decode("latin-1").split(" ")
            headers = {}
            while header := self.rfile.readline().decode("latin-1").strip():
                name, _, value = header.partition(":")
                headers[name.lower()] = value.strip()
            body = self.rfile.read(int(headers.get("content-length", 0)))
            url = target.removeprefix(self.server.origin)
            reply = self.server.reply_to(Seen(url, headers, time.monotonic(), method, body))
            if reply.raw is not None:
                for piece in [reply.raw] if isinstance(reply.raw, bytes) else reply.raw:
                    self.wfile.write(piece)
                return
            body = reply.body.encode() if isinstance(reply.body, str) else reply.body
            fields = {"Content-Type": reply.type, "Content-Length": len(body), **reply.headers}
            head = "".join(
                f"{name}: {value}\r\n" for name, value in fields.items() if value is not None
            )
            self.wfile.write(f"HTTP/1.1 {reply.status} X\r\n{head}\r\n".encode("latin-1") + body)
