"""How a crawl gets and obeys robots.txt."""

import pytest
from loopback import Reply, page, redirect, robots, status
from project import run_in_process


def test_robots_txt_is_read_once_through_its_redirects(project, site):
    rules = robots("User-agent: *\nDisallow: /\n\nUser-agent: mybot\nDisallow: /b")
    project.run(
        {"/robots.txt": redirect("/rules"), "/rules": rules, "/": page("/a", "/b"), "/a": page()},
        userAgent="MyBot/2 (like Crawlarr)",
    )
    assert (project.links, project.skipped) == (["/", "/a"], {"/b": "robots"})
    assert site.asked == {"/robots.txt": 1, "/rules": 1, "/": 1, "/a": 1}


@pytest.mark.parametrize(
    ("answer", "exit"),
    [
        (status(401), 0),
        (redirect("/robots.txt"), 0),
        (status(429), 1),
        (Reply(raw=b"junk\r\n\r\n"), 1),
    ],
)
def test_robots_txt_without_rules_allows_all_or_nothing(project, site, answer, exit):
    project.run({"/robots.txt": answer, "/": page()}, retries=0, exit=exit)
    assert site.asked["/"] == 1 - exit


def test_a_long_crawl_delay_is_obeyed_with_a_warning(project, site):
    routes = {"/robots.txt": robots("User-agent: *\nCrawl-delay: 36"), "/": page()}
    assert "10.0 hours" in project.run(routes, maxDuration="2s", exit=1)
    assert "/" not in site.asked


@pytest.mark.parametrize(
    ("later", "asked"), [(robots("User-agent: *\nDisallow: /b"), "/c"), (status(503), "/b")]
)
def test_robots_txt_is_read_again_after_a_day(project, site, later, asked):
    def slow_page(_):
        project.wait(hours=25)
        return page("/b", "/next")

    site.routes = {
        "/robots.txt": [robots("User-agent: *\nDisallow: /c"), later],
        "/": slow_page,
        "/next": page("/c"),
        "/b": page(),
        "/c": page(),
    }
    run_in_process(project, retries=0)
    assert site.asked == {"/robots.txt": 2, "/": 1, "/next": 1, asked: 1}
