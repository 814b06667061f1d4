"""The daemon's /healthz and /metrics."""

import json
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

import structlog
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crawlarr.errors import CrawlarrError
from crawlarr.history.kinds import KINDS
from crawlarr.model.enums import RunState, Severity, SiteVerdict
from crawlarr.model.progress import Progress
from crawlarr.reports.status import Status

log = structlog.get_logger()


@dataclass(frozen=True)
class SiteView:
    """One site, as the endpoints show it."""

    label: str
    running: bool
    due: float
    status: Status | None
    runs: dict[RunState, int]
    progress: Progress | None


@dataclass(frozen=True)
class View:
    """The daemon at one moment."""

    healthy: bool
    config_ok: bool
    sites: list[SiteView]


def _count(name: str) -> Callable[[Status], float | None]:
    return lambda status: status.counts.get(name)


_OF_STATUS: dict[str, tuple[str, Callable[[Status], float | None]]] = {
    "last_run_success": (
        "Whether the latest run was published",
        lambda s: s.failures_in_a_row == 0,
    ),
    "last_success_timestamp_seconds": (
        "When a run was last published",
        lambda s: s.sure_success_at or 0,
    ),
    "last_success_duration_seconds": ("How long that run took", lambda s: s.last_success_seconds),
    "urls": ("Lines in links.txt", _count("urls")),
    "pages": ("Rows in sitemap.csv", _count("pages")),
    "broken_links": ("Linked URLs that are broken", _count("brokenLinks")),
    "unverified_urls": ("URLs that gave no sure answer", _count("unverified")),
}
_LABELLED: dict[str, tuple[str, str, Callable[[Status], dict[str, int]]]] = {
    "verdict": (
        "1 for the published run's verdict",
        "verdict",
        lambda s: {each: each is s.verdict for each in SiteVerdict},
    ),
    "findings": (
        "Its findings that are neither muted nor fixed",
        "severity",
        lambda s: {each: s.findings.get(each, 0) for each in Severity},
    ),
    "changes": (
        "Its changes that are not muted",
        "kind",
        lambda s: {each: s.changes.get(each, 0) for each in KINDS},
    ),
}
_OF_PROGRESS: dict[str, tuple[str, Callable[[Progress], int]]] = {
    "progress_done_urls": ("URLs that the current run has done", lambda p: p.done),
    "progress_queued_urls": ("URLs that it has queued", lambda p: p.queued),
    "progress_error_urls": ("URLs that gave it an error", lambda p: p.errors),
}


class _Metrics(Collector):
    """Turns a View into Prometheus metrics."""

    def __init__(self, view: Callable[[], View]) -> None:
        self._view = view

    def collect(self) -> Iterator[Metric]:
        view = self._view()
        yield GaugeMetricFamily(
            "crawlarr_config_ok", "Whether the last edit was good", view.config_ok
        )
        runs = CounterMetricFamily(
            "crawlarr_runs", "Runs since the start", labels=["site", "state"]
        )
        running = GaugeMetricFamily(
            "crawlarr_running", "Whether a run is under way", labels=["site"]
        )
        due = GaugeMetricFamily(
            "crawlarr_next_run_timestamp_seconds", "When it is due", labels=["site"]
        )
        for site in view.sites:
            running.add_metric([site.label], site.running)
            due.add_metric([site.label], site.due)
            for state in (RunState.PUBLISHED, RunState.HELD, RunState.FAILED):
                runs.add_metric([site.label, state], site.runs.get(state, 0))
        yield from (runs, running, due)
        for name, (meaning, read) in _OF_STATUS.items():
            gauge = GaugeMetricFamily(f"crawlarr_{name}", meaning, labels=["site"])
            for site in view.sites:
                if site.status and (value := read(site.status)) is not None:
                    gauge.add_metric([site.label], value)
            yield gauge
        for name, (meaning, label, read_all) in _LABELLED.items():
            gauge = GaugeMetricFamily(f"crawlarr_{name}", meaning, labels=["site", label])
            for site in view.sites:
                if site.status and site.status.verdict:
                    for key, number in read_all(site.status).items():
                        gauge.add_metric([site.label, key], number)
            yield gauge
        for name, (meaning, count) in _OF_PROGRESS.items():
            gauge = GaugeMetricFamily(f"crawlarr_{name}", meaning, labels=["site"])
            for site in view.sites:
                gauge.add_metric([site.label], count(site.progress) if site.progress else 0)
            yield gauge


class _Handler(BaseHTTPRequestHandler):
    """Answers one request."""

    server: "Endpoints"
    timeout = 10

    def do_GET(self) -> None:
        status, kind, body = 404, "text/plain", b"There are /healthz and /metrics.\n"
        if (path := self.path.partition("?")[0]) == "/metrics":
            status, kind, body = 200, CONTENT_TYPE_LATEST, generate_latest(self.server.registry)
        elif path == "/healthz":
            view = self.server.view()
            states = {
                s.label: "running" if s.running else s.status and s.status.state for s in view.sites
            }
            status, kind = 200 if view.healthy else 503, "application/json"
            body = json.dumps({"healthy": view.healthy, "sites": states}).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Probes would drown the log."""


class Endpoints(socketserver.ThreadingTCPServer):
    """The server at `listen`, in a thread of its own."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, address: str, view: Callable[[], View]) -> None:
        self.address, self.view = address, view
        self.registry = CollectorRegistry()
        self.registry.register(_Metrics(view))
        ProcessCollector(registry=self.registry)
        host, _, port = address.rpartition(":")
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host.strip("[]"), int(port)), _Handler)
        except (OSError, TypeError) as error:
            cause = getattr(error, "strerror", error)
            raise CrawlarrError(
                f"cannot listen on {address}: {cause}. Set `listen` to another"
            ) from None
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client that hangs up is no news
            log.error("a fault in Crawlarr itself; please report it", exc_info=True)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
