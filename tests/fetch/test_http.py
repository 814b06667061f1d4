"""Servers that misbehave."""

import gzip
import time

import pytest
from loopback import DROP, Reply, page, status

from crawlarr import limits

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


def test_a_challenge_by_aws_is_unverified_whatever_its_status(project):
    kinds = {"/a": (202, "challenge"), "/b": (405, "captcha"), "/c": (404, "Challenge")}
    routes = {url: status(code, x_amzn_waf_action=kind) for url, (code, kind) in kinds.items()}
    project.run({"/": page(*kinds), **routes})
    assert (project.pages, project.errors) == (["/"], dict.fromkeys(kinds, "a bot challenge"))
