"""The API and the screens, asked while their site is being crawled."""

import json
import statistics
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
from sites import Generated, free_port, generated, running, wait_for

DAEMON = [Path(sys.executable).parent / "crawlarr", "daemon"]
KEY = "the-key-of-the-benchmark"
PAGES = 100_000
API = "/api/v1/sites/big"
PATHS = [
    "/api/v1/summary",
    "/api/v1/sites",
    f"{API}/runs",
    f"{API}/changes?offset=5000",
    f"{API}/changes?q=page+77&sort=-inlinks",
    f"{API}/findings",
    f"{API}/findings?severity=notice&sort=-url&offset=90000",
    f"{API}/findings?q=p/777",
    f"{API}/pages",
    f"{API}/pages?sort=-inlinks&offset=90000",
    f"{API}/pages?q=page+777",
    f"{API}/pages?q=page&status=2xx&sort=pageTitle&offset=90000",
    f"{API}/page?url=/p/777",
    "/",
    "/sites/big",
    "/sites/big/runs/2",
    "/sites/big/changes",
    "/sites/big/findings",
    "/sites/big/pages?q=page&sort=-inlinks",
    "/sites/big/page?url=/p/777",
    "/sites/big/feed.atom",
]


def ask(port, path, method="GET"):
    """The seconds that it took, and the body."""
    started, connection = time.perf_counter(), HTTPConnection("127.0.0.1", port)
    connection.request(method, path, headers={"X-Api-Key": KEY})
    answer = connection.getresponse()
    body = answer.read()
    connection.close()
    if answer.status >= 300:
        raise SystemExit(f"{path}: {answer.status} {body[:500]}")
    return time.perf_counter() - started, body


def megabytes(process):
    """Now, and at its peak."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    sizes = {line.split()[0]: line.split()[1] for line in lines if line.startswith("Vm")}
    return int(sizes["VmRSS:"]) / 1024, int(sizes["VmHWM:"]) / 1024


def crawl_alone(folder):
    """By a daemon that serves nothing. Gives its peak."""
    (status := folder / "output/big/status.json").unlink(missing_ok=True)  # so it is due
    with running(DAEMON, folder) as daemon:
        while not (status.exists() and json.loads(status.read_text())["finishedAt"]):
            time.sleep(0.5)
        return megabytes(daemon)[1]


def cpu_per_request(daemon, port, path, times=5):
    before = sum(psutil.Process(daemon.pid).cpu_times()[:2])
    for _ in range(times):
        ask(port, path)
    return (sum(psutil.Process(daemon.pid).cpu_times()[:2]) - before) / times


def dashboard(folder):
    """The API and the screens of a site of 100,000 pages, while it is being crawled"""
    with generated(Generated(PAGES, retitles=True)) as origin:

        def edit_site():
            """Every tenth page."""
            for first in range(7, PAGES, 1000):
                numbers = ",".join(map(str, range(first, first + 1000, 10)))
                build_opener(ProxyHandler({})).open(f"{origin}/edit/{numbers}").close()

        site = {"name": "big", "baseUrl": origin + "/p/0", "matchType": "SAME_HOST"}
        config = {"sites": [site], "delay": 0, "concurrency": 16, "schedule": "@yearly"}
        (folder / "config.json").write_text(json.dumps(config))
        crawl_alone(folder)
        edit_site()
        peak_alone = crawl_alone(folder)
        with running(DAEMON, folder) as daemon:
            time.sleep(10)
            idle_alone = megabytes(daemon)[0]

        port = free_port()
        (folder / "config.json").write_text(json.dumps(config | {"listen": port, "apiKey": KEY}))
        with running(DAEMON, folder) as daemon:
            wait_for(port)
            indexing = sum(ask(port, path)[0] for path in PATHS)
            cpu = {path: cpu_per_request(daemon, port, path) for path in PATHS}
            idle = megabytes(daemon)[0]
            edit_site()
            ask(port, f"{API}/run", "POST")
            seconds = {path: [] for path in PATHS}
            while json.loads(ask(port, API)[1])["state"] == "running":
                for path in PATHS:
                    seconds[path].append(ask(port, path)[0])
                    time.sleep(0.05)
            peak = megabytes(daemon)[1]

    print(f"{'median':>7} {'95%':>7} {'CPU':>7}  ms")
    for path, each in seconds.items():
        figures = (
            statistics.median(each),
            statistics.quantiles(each, n=20, method="inclusive")[-1],
            cpu[path],
        )
        print(*(f"{figure * 1000:7.0f}" for figure in figures), f" {path}")
    print(f"{len(each)} requests each; the first answers, with indexing, took {indexing:.1f} s")
    print(f"idle: {idle_alone:.0f} MB without the dashboard, {idle:.0f} MB with it")
    print(f"peak: {peak_alone:.0f} MB without the dashboard, {peak:.0f} MB with it")
