"""An edit of the scope settings hides nothing, and invents nothing."""

import ssl

import pytest
import trustme
from loopback import page, redirect, robots, status, urlset

PAGES = [f"/p{n}" for n in range(12)]
SITE = {
    "/": page("/hub", "/a", "/b", "/c"),
    "/hub": page(*PAGES),
    **dict.fromkeys(["/a", "/b", "/c", "/p*", "/orphan"], page()),
    "/sitemap.xml": urlset("/orphan"),
}


@pytest.fixture
def known(project):
    project.run(SITE, retries=0, sitemap=True)
    return project


@pytest.mark.parametrize(
    "edit",
    [{"exclude": "/search"}, {"maxPages": 500}, {"robots": False}, {"matchType": "SAME_HOST"}],
    ids=str,
)
def test_pages_that_both_settings_admit_are_compared_and_guarded(known, edit):
    known.run({"/hub": page(), "/p*": None}, exit=1, **edit)
    known.run({"/p*": page()}, exit=1)
    changed = {"/": page("/hub", "/a", "/new", "/typo"), "/new": page(), "/b": None}
    known.run(SITE | changed | {"/a": page(title="New")})
    assert known.changes == [
        ("added", "/new"),
        ("gone", "/b"),
        ("newlyBroken", "/typo"),
        ("retitled", "/a"),
        ("unlinked", "/c"),
    ]


@pytest.mark.parametrize(
    ("edit", "undo", "dropped"),
    [
        ({"exclude": "/hub"}, {"exclude": None}, 13),
        ({"include": ["/a", "/b", "/c", "/o"]}, {"include": None}, 13),
        ({"maxHops": 1}, {"maxHops": None}, 12),
        ({"maxPages": 2}, {"maxPages": None}, 16),
        ({"sitemap": False}, {"sitemap": True}, 1),
        ({"baseUrl": "/hub", "sitemap": False}, {"baseUrl": "/", "sitemap": True}, 17),
    ],
    ids=str,
)
def test_pages_that_an_edit_drops_are_no_loss_but_many_are_an_event(known, edit, undo, dropped):
    known.run(**edit)
    summary = known.json("summary.json")
    assert (known.changes, summary["dropped"]) == ([], dropped)
    assert summary["happened"] == ["scope"] * (dropped > 1)
    known.run(**undo)
    assert (known.changes, len(known.pages)) == ([], 18)


def test_a_lower_limit_or_obeying_robots_costs_no_request_for_what_it_drops(project, site):
    project.run(
        SITE | {"/robots.txt": robots("User-agent: *\nDisallow: /hub\nDisallow: /p")}, robots=False
    )
    project.run(robots=True)
    assert (project.changes, set(site.asked)) == ([], {"/robots.txt", "/", "/a", "/b", "/c"})
    project.run(robots=False)
    project.run(maxPages=2)
    assert set(site.asked) == {"/", "/a"}


def at(origin, routes):
    return {origin + path: route for path, route in routes.items()}


@pytest.mark.parametrize(
    ("old", "new"),
    [("http://shop.test", "http://www.shop.test"), ("http://www.shop.test", "http://shop.test")],
)
def test_a_site_that_moves_is_matched_by_path_and_query(project, old, new):
    def canonical(origin):
        return page(f"{old}/b", "/dead", head=f"<link rel=canonical href={origin}/a>")

    project.run(at(old, SITE | {"/a": canonical(old)}), baseUrl=old + "/", retries=0)
    project.site.routes = {f"{old}/*": lambda request: redirect(request.url.replace(old, new))}
    moved = at(new, SITE | {"/a": canonical(new)})
    project.run(moved | at(new, {"/hub": page(), "/p*": None}), baseUrl=new + "/", exit=1)
    project.wait(days=1)
    project.run(moved | at(new, {"/p1": status(404), "/p2": status(500), "/c": page(title="New")}))
    assert project.changes == [
        ("gone", f"{new}/p1"),
        ("retitled", f"{new}/c"),
        ("unverified", f"{new}/p2"),
    ]
    assert f"{new}/p2" in project.pages
    assert len(set(project.column("First Seen").values())) == 1
    assert "3 changes" in project.command("diff")
    project.run()
    assert project.changes == []


OLD, NEW = "http://shop.test", "http://www.shop.test"


def move(project, routes):
    project.run(at(OLD, SITE | {"/sitemap.xml": urlset(f"{OLD}/orphan")}), baseUrl=OLD + "/")
    project.site.routes = {f"{OLD}/*": lambda request: redirect(request.url.replace(OLD, NEW))}
    project.run(at(NEW, SITE | routes), baseUrl=NEW + "/")


def test_a_hub_and_a_sitemap_that_fail_during_a_move_keep_their_pages(project):
    project.configure(sitemap=True, retries=0)
    move(project, {"/hub": status(500), "/sitemap.xml": status(500)})
    assert (project.changes, len(project.pages)) == ([("unverified", f"{NEW}/hub")], 18)
    project.run()
    assert (project.changes, len(project.pages)) == ([], 18)


def test_pages_still_linked_at_the_old_origin_are_dropped_and_not_unlinked(project):
    project.configure(sitemap=True)
    hub = page(*(OLD + url for url in PAGES[1:]))
    move(project, {"/hub": hub, "/sitemap.xml": urlset(f"{OLD}/orphan"), "/p1": status(404)})
    assert project.changes == [("gone", f"{NEW}/p1"), ("unlinked", f"{NEW}/p0")]
    summary = project.json("summary.json")
    assert (summary["dropped"], "scope" in summary["happened"]) == (11, True)


def test_a_move_to_https_hides_no_loss(project, serve):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    secure = serve(SITE | {"/hub": page(), "/p*": status(404)}, tls=context)
    project.run(SITE)
    assert "12 of 17" in project.run(baseUrl=secure.origin + "/", verifyTls=False, exit=1)
    secure.routes |= SITE
    project.run()
    assert (project.changes, len(project.pages)) == ([], 17)
