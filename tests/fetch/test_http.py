"""Servers that misbehave, TLS, proxies and what must stay private."""

import asyncio
import gzip
import resource
import ssl
import time
import zlib
from datetime import datetime

import pytest
import trustme
from loopback import DROP, Reply, page, redirect, status
from project import ANYWHERE, ROOT

from crawlarr import limits
from crawlarr.fetch.network import PrivateAddressError, PublicResolver

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
START = b"<title>Part</title><a href=/found></a>"


def stalled(*pieces):
    def send():
        yield from pieces
        time.sleep(20)

    return lambda _: Reply(raw=send())


@pytest.mark.parametrize(
    "answer",
    [
        Reply(raw=HEAD + b"Content-Length: 9999\r\n\r\n" + START),
        Reply(raw=HEAD + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n" % (len(START), START)),
        Reply(
            gzip.compress(START + bytes(range(256)))[:-100], headers={"Content-Encoding": "gzip"}
        ),
        stalled(HEAD + b"Content-Length: 9999\r\n\r\n" + START),
    ],
    ids=["short", "chunked", "gzip", "stalled"],
)
def test_a_page_that_arrived_in_part_gives_what_it_has(project, answer):
    project.run({"/": page("/part"), "/part": answer, "/found": page()}, retries=0, timeout="2s")
    assert project.titles == {"/": "Page", "/found": "Page", "/part": "Part"}
    assert "arrived in part" in project.errors["/part"]


def test_each_bad_answer_costs_only_its_url(project, site):
    bad = {
        "/drop": DROP,
        "/junk": Reply(raw=b"\0\1 junk\r\n\r\n"),
        "/silent": stalled(),
        "/chunk": stalled(HEAD + b"Transfer-Encoding: chunked\r\n\r\n", b"zz\r\n"),
        "/huge-header": page(headers={"X": "x" * (limits.HEADER_BYTES + 10)}),
        "/unasked-304": Reply(status=304),
        "/tomorrow": status(503, Retry_After=86400),
    }
    good = {
        "/long-headers": page(
            headers={f"X-{n}": "x" * (60_000 if n == 0 else 1) for n in range(300)}
        ),
        "/odd-headers": page(
            headers={
                "ETag": '"\xe9"',
                "Last-Modified": "x",
                "Set-Cookie": "a b=\xff",
                "Link": "<\xff>; rel=canonical",
            }
        ),
        "/old": Reply(raw=b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n<title>Page</title>"),
        "/video": stalled(b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n\r\n"),
        "/hints": Reply(raw=b"HTTP/1.1 103 Early\r\n\r\n" + HEAD + b"\r\n"),
    }
    project.run({"/": page(*bad, *good)} | bad | good, retries=0, timeout="2s")
    assert project.errors.keys() == bad.keys()
    assert set(good) < set(project.pages)
    assert project.errors["/silent"] == "timed out after 2s"
    assert "headers" in project.errors["/huge-header"]
    assert (site.asked["/drop"], site.asked["/tomorrow"]) == (2, 1)


def test_a_cookie_that_cannot_be_sent_back_spoils_no_other_page(project):
    cookies = {
        f"/c{n}": page("/after", headers={"Set-Cookie": value})
        for n, value in enumerate(["a=\xff\xfe", 'b="\\012"', "c=" + "x" * 9000])
    }
    project.run({"/": page(*cookies), "/after": page()} | cookies)
    assert (len(project.pages), project.errors) == (5, {})


def test_failures_are_retried_and_once_more_at_the_end(project, site):
    late = [status(500), DROP, status(408), page("/behind")]
    project.run(
        {
            "/": page("/late", "/a", "/no"),
            "/late": late,
            "/a": page("/b"),
            "/b": page("/behind"),
            "/behind": page(),
            "/no": status(403),
        }
    )
    assert project.column("Hops")["/behind"] == "2"
    assert (site.asked["/late"], site.asked["/no"], site.asked["/behind"]) == (4, 1, 1)


@pytest.mark.parametrize("fault", [DROP, status(502), page(headers={"cf-mitigated": "challenge"})])
def test_a_host_that_stops_answering_is_given_up(project, site, fault):
    many = [f"/p{n}" for n in range(300)]
    said = project.run({"/": page(*many), "/p*": fault}, retries=0)
    assert (len(project.links), project.pages) == (301, ["/"])
    assert len(site.seen) < 40
    assert list(project.errors.values()).count("not tried") > 260
    assert "can admit Crawlarr" in said


def test_one_dead_section_does_not_cost_the_rest(project):
    dead, alive = [f"/a{n}" for n in range(12)], [f"/b{n}" for n in range(60)]
    project.run({"/": page(*dead, *alive), "/a*": DROP, "/b*": page()}, retries=0, concurrency=1)
    assert project.pages == sorted(["/", *alive])


def test_throttling_suggests_a_delay(project):
    assert "Try `delay: 100ms`" in project.run({"/": [status(429, Retry_After="junk"), page()]})


def test_concurrency_is_a_cap(project, site):
    project.run({"/": page(*(f"/p{n}" for n in range(20))), "/p*": page(wait=0.05)}, concurrency=3)
    assert 1 < site.most_at_once <= 3


@pytest.fixture
def authority(project):
    made = trustme.CA()
    made.cert_pem.write_to_path(project.folder / "ca.pem")
    return made


def secure(authority, name="127.0.0.1", **options):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name, **options).configure_cert(context)
    return context


def test_tls(project, serve, authority):
    def start(*arguments, **options):
        return serve({"/": page()}, tls=secure(authority, *arguments, **options)).origin

    assert "certificate error" in (said := project.run(baseUrl=start(), exit=1))
    assert "caFile" in said
    project.run(caFile="ca.pem")
    assert "mismatch" in project.run(baseUrl=start("other.test"), exit=1)
    assert "expired" in project.run(baseUrl=start(not_after=datetime(2020, 1, 1)), exit=1)
    project.run(verifyTls=False)
    assert len(project.pages) == 1


def test_credentials_stay_on_their_host_and_on_https_and_are_never_kept(
    project, site, serve, authority
):
    other = serve({"/": page()}, host="127.0.0.2")
    home = serve(
        {"/": page("/down", other.origin), "/down": redirect(site.origin + "/")},
        tls=secure(authority),
    )
    site.routes["/"] = page()
    secrets = {"auth": {"username": "me", "password": "hush-1"}, "headers": {"X-Key": "hush-2"}}
    said = project.run(
        baseUrl=home.origin, caFile="ca.pem", matchType=ANYWHERE, debug=True, **secrets
    )
    assert len(project.pages) == 3
    assert all({"authorization", "x-key"} <= request.headers.keys() for request in home.seen)
    assert not any(
        {"authorization", "x-key"} & request.headers.keys() for request in site.seen + other.seen
    )
    stored = b"".join(path.read_bytes() for path in project.output.rglob("*") if path.is_file())
    assert b"hush" not in stored + said.encode()
    assert b"bWU6aHVzaC0x" not in stored + said.encode()


def test_the_environments_proxy_is_used_and_netrc_is_not(project, site):
    (project.folder / ".netrc").write_text("default login me password hush")
    proxy = site.origin.replace("//", "//u:p@")
    env = {"HOME": str(project.folder), "HTTP_PROXY": proxy}
    project.run({"http://shop.test/": page()}, baseUrl="http://shop.test/", proxy=None, env=env)
    headers = site.last("http://shop.test/").headers
    assert (headers["proxy-authorization"], "authorization" in headers) == ("Basic dTpw", False)
    project.run({"/": page()}, baseUrl="/", env=env | {"NO_PROXY": "127.0.0.1"})
    assert "proxy-authorization" not in site.last("/").headers


def test_a_public_site_cannot_lead_to_a_private_address(project, site, serve):
    inner = serve({"/": page()})
    spellings = [
        f"http://{host}:{inner.port}/" for host in ("2130706433", "localhost", "[::ffff:127.0.0.1]")
    ]
    routes = {
        "http://shop.test/": page(*spellings),
        "http://shop.test/robots.txt": Reply(f"Sitemap: {inner.origin}/map.xml"),
        "http://shop.test/sitemap.xml": redirect(f"{inner.origin}/map.xml"),
    }
    env = {"HTTP_PROXY": site.origin, "NO_PROXY": "127.0.0.1,localhost"}
    project.run(
        routes, baseUrl="http://shop.test/", proxy=None, matchType=ANYWHERE, sitemap=True, env=env
    )
    assert (list(project.skipped.values()), inner.seen) == (["private"] * 3, [])
    project.run(allowPrivateHosts=True, env=env)
    assert inner.origin + "/" in project.pages


def test_a_name_is_judged_by_the_address_that_it_resolves_to():
    async def resolve():
        await PublicResolver().resolve("localhost")

    with pytest.raises(PrivateAddressError):
        asyncio.run(resolve())


def gzip_bomb(start, filler):
    """Ten gigabytes in one gzip stream: a megabyte's block, repeated."""
    packer = zlib.compressobj(9, wbits=31)
    head = packer.compress(start) + packer.flush(zlib.Z_FULL_FLUSH)
    return head + (packer.compress(filler * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)) * 10_240


def test_bombs_fit_in_512_megabytes(project, site):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    site.routes |= {
        "/": page("/bomb"),
        "/bomb": Reply(gzip_bomb(START, b"x"), headers={"Content-Encoding": "gzip"}),
        "/a.xml.gz": Reply(gzip_bomb(b"<urlset><url><loc>/p1</loc></url><url><loc>", b" ")),
        "/b.xml": Reply(
            f'<!DOCTYPE urlset [<!ENTITY e0 "x">{entities}]>'
            "<urlset><url><loc>&e12;</loc></url><url><loc>/p2</loc></url></urlset>"
        ),
    }
    project.configure(sitemap=["/a.xml.gz", "/b.xml"])
    cap = 512 * limits.MB
    said = project.installed(
        "run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    )
    assert project.links == ["/", "/bomb", "/found", "/p1", "/p2"]
    assert "maxPageSize" in project.errors["/bomb"]
    assert "cut at 100 MB" in said


@pytest.mark.parametrize("kilobytes", [40, 150, 400])
def test_running_out_of_space_leaves_output_and_history_whole(project, site, kilobytes):
    project.run({"/": page("/a"), "/a": page()})
    before = project.published()
    site.routes |= {"/a": page(*(f"/p{n}" for n in range(300))), "/p*": page(title="=" * 1500)}
    cap = kilobytes * 1024
    said = project.installed(
        "run", exit=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (cap, cap))
    )
    assert "Free some space" in said
    assert (project.published(), project.sql("PRAGMA integrity_check")) == (before, [("ok",)])
    project.run()
    assert len(project.changes) == 300
    assert project.titles["/p0"].startswith("'=")


def test_the_manual_states_every_cap():
    manual = (ROOT / "docs/reference/limits.md").read_text()
    for name, value in vars(limits).items():
        if name.isupper() and name != "MB":
            assert f"{value:,}" in manual or f"{value / limits.MB:g} MB" in manual, name
