"""What other hosts, and other sites of the process, must not do to a run."""

import asyncio
import resource
import socket
import sqlite3
import threading

import pytest
import uvloop
from loopback import page, robots

from crawlarr.config.loader import Sources, load
from crawlarr.errors import CrawlarrError
from crawlarr.fetch.http import HttpTransport
from crawlarr.fetch.transport import Request, Want
from crawlarr.store.database import explaining_errors
from crawlarr.web.scope import Scope

SHOP = "http://shop.test/"


def with_open_files(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def test_sites_with_more_hosts_than_the_process_has_files(project, site):
    hosts = [f"http://h{n}.test/" for n in range(200)]
    site.routes |= {SHOP: page(*hosts), "http://h*": robots("")}
    sites = [{"name": name, "baseUrl": SHOP} for name in "abc"]
    (project.folder / "config.yaml").write_text(
        f"{{proxy: '{site.origin}', delay: 0, retries: 0, checkExternal: true, sites: {sites}}}"
    )
    project.installed("run", preexec_fn=with_open_files(200))
    assert [project.rows(f"{name}/broken.csv") for name in "abc"] == [[], [], []]
    assert {site.asked[host] for host in hosts} == {3}


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_running_out_of_files_is_no_answer_of_a_url(project, site, host):
    async def fetch():
        transport, limits = transport_of(project), resource.getrlimit(resource.RLIMIT_NOFILE)
        await transport.fetch(Request(site.origin, Want.NO_BODY))
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        try:
            await transport.fetch(Request(f"http://{host}:{site.port}/", Want.NO_BODY))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            await transport.close()

    site.routes["/"] = page(raw=b"HTTP/1.0 200 OK\r\n\r\n")
    with pytest.raises(CrawlarrError, match="ulimit -n"):
        uvloop.run(fetch())


def transport_of(project):
    project.configure(allowPrivateHosts=True)
    site = load(Sources(project.folder / "config.yaml", environment={})).sites[0]
    return HttpTransport(site, Scope(site.base_url, site.match_type))


def test_look_ups_that_hang_hold_up_no_other(project, serve, monkeypatch):
    hanging, well = [serve() for _ in range(12)], serve({"/": page()})
    hang, mended = threading.Barrier(len(hanging) + 1), threading.Event()

    def getaddrinfo(host, port, *_, **__):
        if port != well.port:
            hang.wait(30)
            mended.wait()
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    async def statuses(servers):
        transport = transport_of(project)
        requests = [Request(f"http://localhost:{each.port}/", Want.NO_BODY) for each in servers]
        try:
            return [r.status for r in await asyncio.gather(*map(transport.fetch, requests))]
        finally:
            await transport.close()

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    other_site = threading.Thread(target=lambda: uvloop.run(statuses(hanging)))
    other_site.start()
    try:
        hang.wait(30)
        assert uvloop.run(statuses([well])) == [200]
    finally:
        mended.set()
        other_site.join()


def test_running_out_of_files_is_not_blamed_on_the_databases_owner(tmp_path):
    path, limits = tmp_path / "crawlarr.db", resource.getrlimit(resource.RLIMIT_NOFILE)

    def connect():
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        try:
            sqlite3.connect(path)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    with pytest.raises(CrawlarrError, match="ulimit -n"), explaining_errors(path):
        connect()
