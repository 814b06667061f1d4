"""Rules on sitemaps that need more than one run."""

from datetime import UTC, datetime, timedelta

import pytest
from loopback import Reply, index, page, robots, status, urlset
from prose import prose


@pytest.fixture
def mapped(project):
    """A site whose sitemap is found at the usual address."""
    listed = urlset(project.site.origin + "/", project.site.origin + "/a")
    project.site.routes = {"/": page("/a"), "/a": page(), "/sitemap.xml": listed}
    project.configure(sitemap=True, retries=0)
    return project


def unreadable(project):
    rows = (row for row in project.rows("findings.csv") if row["Rule"] == "sitemap-unreadable")
    return {row["URL"]: row["State"] for row in rows}


@pytest.mark.parametrize("answer", [status(404), status(500), page()], ids=["404", "500", "HTML"])
def test_a_sitemap_that_was_there_is_missed_until_it_is_back(mapped, answer):
    listed = mapped.site.routes["/sitemap.xml"]
    mapped.run()
    for state in ("new", "open"):
        mapped.run({"/sitemap.xml": answer})
        assert unreadable(mapped) == {"/sitemap.xml": state}
        assert mapped.findings("not-in-sitemap") == {}
    mapped.run({"/sitemap.xml": listed})
    assert unreadable(mapped) == {"/sitemap.xml": "fixed"}


def test_a_sitemap_that_never_was_or_that_moved_is_not_missed(mapped):
    origin, listed = mapped.site.origin, mapped.site.routes["/sitemap.xml"]
    nights = [
        {"/sitemap.xml": None},
        {"/sitemap.xml": listed},
        {
            "/sitemap.xml": None,
            "/map.xml": listed,
            "/robots.txt": robots(f"Sitemap: {origin}/map.xml"),
        },
        {
            "/map.xml": index(f"{origin}/1.xml", f"{origin}/2.xml"),
            "/1.xml": listed,
            "/2.xml": listed,
        },
        {"/map.xml": index(f"{origin}/1.xml"), "/2.xml": None},
    ]
    for routes in nights:
        mapped.run(routes)
        assert (unreadable(mapped), mapped.findings("not-in-sitemap")) == ({}, {})


def test_only_content_belongs_in_the_sitemap(mapped):
    others = {
        "/b": page(),
        "/hidden": page(head="<meta name=robots content=noindex>"),
        "/copy": page(head="<link rel=canonical href=/a>"),
        "/list.pdf": Reply("%PDF", type="application/pdf"),
    }
    mapped.run(others | {"/a": page(*others, "/dead")})
    assert list(mapped.findings("not-in-sitemap")) == ["/b"]


def test_a_page_that_a_limit_kept_from_its_links_is_no_orphan(mapped):
    mapped.run({"/": page("/b"), "/b": page("/c"), "/c": page("/a")}, maxHops=1)
    assert ("/a" in mapped.pages, mapped.findings("orphan")) == (True, {})


def test_a_lastmod_is_wrong_from_an_edit_until_it_moves(project):
    def night(lastmods, edited):
        rows = (
            f"<url><loc>{project.site.origin}{p}</loc><lastmod>{d}</lastmod></url>"
            for p, d in lastmods.items()
        )
        routes = {path: page(text=prose(path + str(path in edited))) for path in lastmods}
        listed = Reply(f"<urlset>{''.join(rows)}</urlset>", type="application/xml")
        project.run(routes | {"/": page(*routes), "/sitemap.xml": listed}, sitemap=True)
        return {url: row["State"] for url, row in project.findings("lastmod-wrong").items()}

    today = datetime.now(UTC).date()
    dates = dict.fromkeys(("/stale", "/honest", "/untouched"), "2020-01-01")
    dates |= {"/today": today, "/tomorrow": today + timedelta(1), "/early": today + timedelta(5)}
    assert night(dates, []) == {"/early": "new"}
    edited, dates["/honest"] = ["/stale", "/honest", "/today"], today
    assert night(dates, edited) == {"/early": "open", "/stale": "new"}
    project.wait(days=6)
    assert night(dates, edited) == {"/stale": "open"}
    assert night(dates | {"/stale": today}, edited) == {}


CUT_SHORT = Reply(
    raw=b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\n<p>"
)


@pytest.mark.parametrize(
    "trouble",
    [{"/a": CUT_SHORT}, *({url: status(503)} for url in ("/a", "/pages.xml", "/sitemap.xml"))],
    ids=["page cut short", "page down", "sitemap down", "index down"],
)
def test_a_lastmod_is_not_blamed_when_an_edit_and_its_date_are_seen_apart(project, trouble):
    def night(text, day, instead):
        entry = f"<url><loc>{project.site.origin}/a</loc><lastmod>{day}</lastmod></url>"
        listed = Reply(f"<urlset>{entry}</urlset>", type="application/xml")
        routes = {"/": page("/a"), "/a": page(text=prose(text)), "/pages.xml": listed}
        routes["/sitemap.xml"] = index(project.site.origin + "/pages.xml")
        project.run(routes | instead, sitemap=True, retries=0, maxShrink="100%")
        assert project.findings("lastmod-wrong") == {}
        return project.changes

    night("old", "2020-01-01", {})
    changes = night("new", "2021-01-01", trouble) + night("new", "2021-01-01", {})
    assert changes.count(("edited", "/a")) == 1
