"""What changed, and what must not pass for a change."""

from xml.etree import ElementTree

import pytest
from loopback import DROP, Reply, index, page, redirect, robots, status, urlset

SMALL = {
    "/": page("/hub", "/x", "/y"),
    "/hub": page("/behind", title="Hub"),
    "/behind": page(),
    "/x": page(),
    "/y": page(),
}


@pytest.fixture
def known(project):
    project.run(SMALL, retries=0)
    return project


def canonical(url):
    return f"<link rel=canonical href={url}>"


def test_a_failure_that_passes_on_the_second_look_is_no_change(known):
    known.run(
        {
            "/hub": [status(500), SMALL["/hub"]],
            "/x": [status(404), page()],
            "/y": [status(403), page()],
        }
    )
    assert (known.changes, known.errors, known.column("Hops")["/behind"]) == ([], {}, "2")


def test_an_unverified_page_keeps_its_row_and_links_for_seven_days(known):
    known.run({"/hub": DROP})
    assert (known.changes, known.titles["/hub"]) == ([("unverified", "/hub")], "Hub")
    assert (known.column("Status")["/hub"], known.column("Status")["/behind"]) == ("", "200")
    known.wait(days=6)
    known.run()
    assert (known.changes, len(known.pages)) == ([], 5)
    known.wait(days=1)
    known.run()
    assert known.pages == ["/", "/x", "/y"]
    known.run({"/hub": None})
    assert known.changes == [("gone", "/hub")]


def test_a_page_that_robots_txt_now_forbids_loses_only_its_row(known, site):
    known.run({"/robots.txt": robots("User-agent: *\nDisallow: /hub")})
    assert known.changes == [("robots", "/robots.txt"), ("unverified", "/hub")]
    assert (known.pages, "/hub" in site.asked) == (["/", "/behind", "/x", "/y"], False)
    known.run({"/robots.txt": None})
    assert known.changes == [("fixed", "/hub"), ("robots", "/robots.txt")]


def test_a_redirect_that_robots_txt_now_forbids_keeps_its_target_for_seven_days(project):
    project.run({"/": page("/old"), "/old": redirect("/new"), "/new": page()})
    project.run({"/robots.txt": robots("User-agent: *\nDisallow: /old")})
    project.wait(days=6)
    project.run()
    assert (project.changes, project.pages) == ([], ["/", "/new"])
    project.wait(days=2)
    project.run()
    assert project.changes == [("unlinked", "/new")]


def test_a_page_that_breaks_off_changes_nothing(known):
    known.run(
        {
            "/hub": Reply(
                raw=b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
                b"Content-Length: 99\r\n\r\n<title>H"
            )
        }
    )
    assert (known.changes, len(known.pages)) == ([], 5)
    known.run(SMALL)
    assert known.changes == []


def test_a_redirect_that_cannot_be_checked_still_leads_to_its_target(project):
    project.run({"/": page("/old"), "/old": redirect("/new"), "/new": page()}, retries=0)
    project.run({"/old": status(500)})
    assert (project.changes, project.pages) == ([], ["/", "/new"])


@pytest.mark.parametrize("login", ["/login", "/login?next={}"])
def test_a_login_wall_is_unverified_not_moved(known, login):
    walled = ["/behind", "/hub", "/x"]
    known.run(
        {url: redirect(login.format(url), 302) for url in walled} | {"/login*": page()},
        maxShrink="100%",
    )
    assert [change for change in known.changes if change[0] != "added"] == [
        ("unverified", url) for url in walled
    ]
    assert set(walled) < set(known.pages)
    known.run()
    assert known.changes == []


def test_a_wall_stays_one_for_its_last_pages(known):
    known.run(
        {url: redirect("/login", 302) for url in ("/behind", "/x", "/y")} | {"/login": page()},
        maxShrink="100%",
    )
    known.run({"/x": page()})
    assert (known.changes, "/y" in known.pages) == ([("fixed", "/x")], True)


@pytest.mark.parametrize(("walled", "exit"), [(["/", "/x", "/y"], 0), (list(SMALL), 1)])
def test_a_wall_at_base_url_is_for_the_guard_to_weigh(known, walled, exit):
    known.run({url: redirect("/en/", 302) for url in walled} | {"/en/": page("/hub")}, exit=exit)
    if exit:
        known.command("accept")
    known.run()
    assert ("/en/" in known.pages, known.changes) == (True, [])


def test_a_new_link_is_reported_when_it_first_proves_broken(project):
    project.run({"/": page("/old"), "/*": status(500), "/robots.txt": robots("")}, retries=0)
    project.run({"/": page("/old", "/new")})
    project.run()
    assert project.changes == []
    project.run({"/*": None})
    assert project.changes == [("newlyBroken", "/new")]
    project.run({"/new": status(500)})
    project.run({"/new": None})
    assert project.changes == []


def test_the_robots_setting_is_no_change_of_the_site(known):
    known.run({"/robots.txt": robots("User-agent: *\nDisallow: /hub")})
    known.run(robots=False)
    assert (known.changes, len(known.pages)) == ([], 5)
    known.run(robots=True)
    assert (known.changes, known.links) == ([], ["/", "/x", "/y"])
    known.run()
    assert known.changes == []


@pytest.mark.parametrize(
    ("dropping", "keeping"),
    [({"ignoreParams": "s*"}, {"ignoreParams": None}), ({"keepQuery": False}, {"keepQuery": True})],
)
def test_a_query_setting_is_no_change_of_the_site(project, dropping, keeping):
    routes = {"/": page("/a", "/b"), "/a": redirect("/a?sid=1"), "/a?*": page(), "/b": page()}
    project.run(routes, **dropping)
    project.run({"/b": redirect("/")}, **keeping)
    assert project.changes == [("moved", "/b")]
    project.run(**dropping)
    assert project.changes == []


@pytest.mark.parametrize("header", ["X-Robots-Tag: noindex", "Link: </y>; rel=canonical"])
def test_headers_that_change_under_the_same_etag_are_noticed(known, site, header):
    def as_nginx(extra):
        def reply(request):
            if "if-none-match" in request.headers:
                return Reply(status=304, type=None, headers=extra)
            return page(headers={"etag": '"1"', **extra})

        return {"/x": reply}

    known.run(as_nginx({}))
    for extra in (dict([header.split(": ")]), {}):
        known.run(as_nginx(extra))
        assert known.changes == [("indexing", "/x")]
        known.run()
        assert (known.changes, site.asked["/x"], site.last("/x").status) == ([], 1, 304)


def test_two_temporary_redirects_are_moves(known):
    known.run({"/x": redirect("/", 302), "/y": redirect("/", 307)})
    assert known.changes == [("moved", "/x"), ("moved", "/y")]


def test_a_limit_is_no_change_of_the_site(project):
    routes = {"/": page("/b", "/m"), "/b": page(), "/m": page("/n"), "/n": page("/o"), "/o": page()}
    project.run(routes, maxPages=4)
    project.run({"/": page("/a1", "/a2", "/b", "/m"), "/a*": page()})
    assert project.changes == [("added", "/a1"), ("added", "/a2")]
    project.run({"/": page("/m"), "/b": None, "/a*": None}, maxShrink="100%")
    assert project.changes == [("gone", "/a1"), ("gone", "/a2"), ("gone", "/b")]
    assert project.pages == ["/", "/m", "/n", "/o"]


def test_a_duplicate_is_never_added_edited_or_unlinked(known):
    known.run({"/x": page("/x?v=1", "/x?v=2"), "/x?*": page(head=canonical("/x"))})
    assert known.changes == []
    known.run({"/x": page("/x?v=1"), "/x?*": page(head=canonical("/x"), text="New")})
    assert known.changes == []


def test_indexing(known):
    known.run({"/x": page(headers={"X-Robots-Tag": "noindex"}), "/y": page(head=canonical("/hub"))})
    assert [(row["Change"], row["After"]) for row in known.rows("changes.csv")] == [
        ("indexing", "noindex"),
        ("indexing", f"index, canonical {known.site.origin}/hub"),
    ]
    assert known.column("Indexable")["/x"] == "no"
    listed = [
        known.short(entry[0].text)
        for entry in ElementTree.parse(known.output / "sitemap.xml").getroot()
    ]
    assert listed == ["/", "/behind", "/hub"]


@pytest.mark.parametrize("outage", [status(500), page(), Reply("<sitemapindex><sitemap>")])
def test_a_sitemap_that_cannot_be_checked_keeps_its_entries(project, outage):
    routes = {
        "/": page(),
        "/sitemap.xml": index("/part.xml"),
        "/part.xml": urlset("/a"),
        "/a": page(),
    }
    project.run(routes, sitemap=True, retries=0)
    assert "stored entries are kept" in project.run({"/sitemap.xml": outage})
    assert (project.changes, project.pages) == ([], ["/", "/a"])
    project.run({"/sitemap.xml": None})
    assert project.changes == [("unlinked", "/a")]


@pytest.mark.parametrize(
    "validator", [{"ETag": 'W/"1"'}, {"Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT"}]
)
def test_incremental_runs_stay_right_after_a_change_of_config(project, site, validator):
    def statuses():
        return {request.status for request in site.seen if request.url == "/"}

    project.run(
        {"/": page("/a?v=1", "/b", head="<img src=/i>", headers=validator), "/*": page()},
        exclude="/b",
    )
    project.run(exclude=None)
    assert (statuses(), project.links) == ({304}, ["/", "/a?v=1", "/b"])
    project.run(ignoreParams="v", assets=True)
    assert project.links == ["/", "/a", "/b", "/i"]
    project.run(incremental=False)
    assert statuses() == {200}


@pytest.mark.parametrize(
    ("mending", "fixed"),
    [
        ({"/old": redirect("/")}, "/old"),
        ({"/dead": page()}, "/dead"),
        ({"/dead": redirect("/")}, "/dead"),
    ],
)
def test_a_mended_redirect_is_fixed_where_it_was_mended(project, mending, fixed):
    project.run({"/": page("/old"), "/old": redirect("/dead")})
    project.run(mending)
    assert project.changes == [("fixed", fixed)]
