"""`checkExternal`."""

from loopback import page, redirect, robots


def test_external_links_are_checked_politely_and_reported_once(project, site):
    out = "http://other.test"
    links = [f"{out}/{name}" for name in ("ok", "moved", "secret", "logout")]
    routes = {
        "http://shop.test/": page(*links),
        f"{out}/robots.txt": robots("User-agent: *\nDisallow: /secret"),
        f"{out}/ok": page("/deeper"),
        f"{out}/moved": redirect("/dead"),
    }
    project.run(routes, baseUrl="http://shop.test/")
    project.run(checkExternal=True)
    assert {url for url in site.asked if out in url} == {
        f"{out}/{name}" for name in ("robots.txt", "ok", "moved", "dead")
    }
    assert (project.column("Verdict", "broken.csv"), project.changes) == (
        {f"{out}/moved": "broken"},
        [],
    )
    project.run({f"{out}/ok": None, f"{out}/dead": page()})
    assert project.changes == [("fixed", f"{out}/moved"), ("newlyBroken", f"{out}/ok")]
    project.run()
    assert project.changes == []


def test_an_external_host_that_does_not_exist_is_broken(project):
    # An empty label is refused before any name server is asked.
    project.run({"/": page("http://a..b/")}, checkExternal=True)
    assert project.column("Verdict", "broken.csv") == {"http://a..b/": "broken"}
