"""The audit's memory: new, open, fixed and muted, and what follows from them."""

import json

import pytest
from loopback import Reply, page, redirect, status, urlset

from crawlarr.audit import RULES

BAD_JSON = '<script type="application/ld+json">{"name": "Tea",}</script>'
ONLY_ERRORS = {name: "off" for name, rule in RULES.items() if rule.severity != "error"}
OTHERS = [f"/p{n}" for n in range(12)]  # so that the guard lets a lost page pass


@pytest.fixture(autouse=True)
def receiver(project, site, serve):
    hook = serve({"/": Reply()})
    site.routes |= {path: page(title=path, text=f"All about {path}") for path in OTHERS}
    project.configure(rules=ONLY_ERRORS, retries=0, notify={"webhook": hook.origin + "/"})
    return hook


def home(*links, **options):
    return page(*OTHERS, *links, title="Home", **options)


def states(project):
    return {(row["Rule"], row["URL"]): row["State"] for row in project.rows("findings.csv")}


def messages(receiver):
    arrived = [json.loads(request.body) for request in receiver.seen]
    receiver.forget()
    return arrived


def test_a_finding_is_new_then_open_then_fixed_for_one_run(project, receiver):
    project.run({"/": home("/a"), "/a": page()})
    assert (states(project), project.json("summary.json")["verdict"]) == ({}, "ok")

    project.run({"/a": page(head=BAD_JSON)})
    assert states(project) == {("jsonld-invalid", "/a"): "new"}
    since = project.findings("jsonld-invalid")["/a"]["Since"]
    [message] = messages(receiver)
    assert (message["events"], message["verdict"]) == (["newError"], "error")
    assert "Invalid JSON-LD" in message["title"]
    assert "/a: It is no valid JSON" in message["text"]

    project.wait(days=1)
    project.run({"/a": page(head=BAD_JSON.replace("Tea", "Leaf"))})
    row = project.findings("jsonld-invalid")["/a"]
    assert (row["State"], row["Since"], "Leaf" in row["Detail"]) == ("open", since, True)
    assert project.json("summary.json")["findings"] == {"error": 1, "warning": 0, "notice": 0}

    project.run({"/a": page()})
    assert states(project) == {("jsonld-invalid", "/a"): "fixed"}
    assert project.json("summary.json")["verdict"] == "ok"
    project.run()
    assert (states(project), messages(receiver)) == ({}, [])


def test_a_first_run_has_only_new_findings_and_sends_nothing(project, receiver):
    said = project.run({"/": home("/dead")}, failOn=["newError"], exit=3)
    assert (states(project), messages(receiver)) == ({("broken-link", "/dead"): "new"}, [])
    assert f"/dead: 404 (on {project.site.origin}/)" in said
    project.run()


@pytest.mark.parametrize("outage", [status(403), Reply(raw=b"")])
def test_a_finding_stays_while_its_url_cannot_be_checked(project, receiver, outage):
    canonical = page(head="<link rel=canonical href=/lost>")
    project.run({"/": home("/dead", "/a", "/b"), "/a": canonical, "/b": page(head=BAD_JSON)})
    standing = dict.fromkeys(states(project), "open")
    assert len(standing) == 3
    project.run(dict.fromkeys(("/dead", "/lost", "/b"), outage))
    assert states(project) == standing
    project.wait(days=8)  # past the time for which its last content stands in
    project.run()
    assert states(project) == standing
    project.run({"/dead": None, "/lost": None, "/b": page(head=BAD_JSON)})
    assert states(project) == standing
    assert not any("newError" in message["events"] for message in messages(receiver))


def test_one_cause_is_one_line_of_a_message(project, receiver):
    routes = {"/": home("/a", "/old"), "/a": page(), "/old": redirect("/a")}
    project.run(routes | {"/sitemap.xml": urlset("/a")}, sitemap=True)
    project.run({"/a": None})
    assert set(states(project).values()) == {"new"}
    [message] = messages(receiver)
    assert (message["events"], message["newErrors"]) == (["gone", "newError"], {})
    assert message["text"].count("/a") == 1


def test_whoever_wants_only_new_errors_hears_of_a_broken_link(project, receiver):
    project.config["notify"]["events"] = ["newError"]
    project.run({"/": home()})
    project.run({"/": home("/typo")})
    [message] = messages(receiver)
    assert "1 new error" in message["title"]
    assert "/typo" in message["text"]


@pytest.mark.parametrize("what", ["broken-link", ["broken", "newlyBroken"], []])
def test_a_muted_finding_counts_for_nothing(project, receiver, what):
    project.run({"/": home()}, mute=[{"what": what, "url": "/legacy/"}], failOn=["error", "broken"])
    project.run({"/": home("/legacy/x")})
    assert states(project) == {("broken-link", "/legacy/x"): "muted"}
    assert (project.json("summary.json")["verdict"], messages(receiver)) == ("ok", [])
    project.run(mute=[], exit=3)
    assert (states(project), messages(receiver)) == ({("broken-link", "/legacy/x"): "open"}, [])


def test_what_a_setting_reveals_is_not_new_and_what_it_hides_is_not_fixed(project, receiver):
    routes = {"/": home("/a", "/shop/"), "/a": page(head=BAD_JSON), "/shop/": page("/dead")}
    project.run(routes, rules=ONLY_ERRORS | {"jsonld-invalid": "off"}, exclude=["/shop/"])
    project.run(rules=ONLY_ERRORS, exclude=[])
    assert states(project) == {("jsonld-invalid", "/a"): "open", ("broken-link", "/dead"): "open"}
    project.run(rules=ONLY_ERRORS | {"jsonld-invalid": "off"}, exclude=["/shop/"])
    assert (states(project), messages(receiver)) == ({}, [])


def test_findings_follow_a_site_to_www(project, site):
    for host in ("http://tea.test", "http://www.tea.test"):
        site.routes |= {f"{host}/": page("/dead", "/a"), f"{host}/a": page()}
    project.run(baseUrl="http://tea.test/")
    project.run(baseUrl="http://www.tea.test/")
    assert states(project) == {("broken-link", "http://www.tea.test/dead"): "open"}


def test_a_held_run_leaves_no_trace_in_the_findings(project, site):
    project.run({"/": home("/dead")})
    pages = {path: site.routes[path] for path in OTHERS}
    project.run(dict.fromkeys(OTHERS) | {"/dead": page()}, exit=1)
    project.run(pages | {"/dead": None})
    assert states(project) == {("broken-link", "/dead"): "open"}
    project.run(dict.fromkeys(OTHERS), exit=1)
    project.command("accept")
    assert states(project) == {("broken-link", path): "new" for path in OTHERS} | {
        ("broken-link", "/dead"): "open"
    }


def test_a_site_that_turns_noindex_is_one_error_and_fixes_nothing(project, site, receiver):
    project.run(
        {"/": home("/a"), "/a": page(title="")}, rules=ONLY_ERRORS | {"title-missing": "warning"}
    )
    hidden = {"X-Robots-Tag": "noindex"}
    project.run({path: reply.but(headers=hidden) for path, reply in site.routes.items()})
    assert states(project) == {("site-noindex", "/"): "new", ("title-missing", "/a"): "open"}
    [message] = messages(receiver)
    assert "The site says noindex" in message["title"]
    project.run()
    assert (project.json("summary.json")["verdict"], messages(receiver)) == ("error", [])


def test_a_change_among_the_default_events_is_a_warning_for_one_run(project):
    project.run({"/": home("/go"), "/go": redirect("/p1")})
    verdicts = []
    for _ in range(2):
        project.run({"/go": redirect("/p2")})
        verdicts.append(project.json("summary.json")["verdict"])
    assert verdicts == ["warning", "ok"]


@pytest.mark.parametrize(
    ("condition", "exit"),
    [("error", 0), ("warning", 3), ("title-missing", 3), ("orphan", 0), ("thin-content", 3)],
)
def test_fail_on_takes_severities_and_rules(project, condition, exit):
    routes = {"/": Reply("<a href=/p1>Tea</a>")}
    said = project.run(routes, rules={}, failOn=[condition], exit=exit)
    assert (f"failOn holds: {condition}" in said) == bool(exit)


def test_a_baseline_from_another_host_makes_its_findings_open(project):
    project.run({"/": home("/dead?page=2", "/mended")})
    known = (project.output / "findings.csv").read_text()
    known = known.replace(project.site.origin, "https://live.test")
    known = known.replace("new,https://live.test/mended", "fixed,https://live.test/mended")
    (project.folder / "known.csv").write_text(known)
    project.output = project.folder / "clean"
    project.run(baseline="known.csv", outputDir="clean", failOn=["newError"], exit=3)
    assert states(project) == {
        ("broken-link", "/dead?page=2"): "open",
        ("broken-link", "/mended"): "new",
    }


def test_an_unchanged_site_adds_no_rows_and_old_ones_are_pruned(project):
    project.run({"/": home("/dead")}, keepRuns=1)
    project.run()
    assert project.sql("SELECT since FROM findings") == [(1,)]
    project.run({"/": home()})
    assert states(project) == {("broken-link", "/dead"): "fixed"}
    project.run()
    assert project.sql("SELECT count(*) FROM findings") == [(0,)]


def test_what_goes_with_its_page_is_not_fixed(project):
    on = dict.fromkeys(("alt-missing", "broken-fragment", "link-to-redirect"), "warning")
    faulty = Reply("<title>Tea</title><img src=/tea.png>")
    routes = dict.fromkeys(("/gone", "/moved", "/hidden", "/mended"), faulty)
    routes |= {"/json": page(head=BAD_JSON), "/old": redirect("/gone"), "/crash": status(500)}
    project.run(routes | {"/": home(*routes, "/gone#part")}, rules=ONLY_ERRORS | on)
    assert len(states(project)) == 8
    later = {"/moved": redirect("/p1", 302), "/mended": page()}
    later["/hidden"] = faulty.but(headers={"X-Robots-Tag": "noindex"})
    project.run(later | dict.fromkeys(("/gone", "/json", "/crash")))
    assert states(project) == {("alt-missing", "/mended"): "fixed"} | {
        ("broken-link", url): "new" for url in ("/gone", "/json", "/old", "/crash")
    }


def test_an_error_can_be_fixed_on_a_site_that_says_noindex(project):
    hidden = "<meta name=robots content=noindex>"
    project.run({"/": home("/a", head=hidden), "/a": page(head=hidden + BAD_JSON)})
    project.run({"/a": page(head=hidden)})
    assert states(project) == {("site-noindex", "/"): "open", ("jsonld-invalid", "/a"): "fixed"}


def test_a_site_that_hides_and_drops_its_sitemap_is_one_error_and_fixes_nothing(
    project, site, receiver
):
    routes = {"/": home(), "/alone": page(title=""), "/sitemap.xml": urlset("/dead", "/alone")}
    project.run(routes, sitemap=True, rules=ONLY_ERRORS | {"title-missing": "warning"})
    before = dict(site.routes)
    standing = {("sitemap-dead", "/dead"): "open", ("title-missing", "/alone"): "open"}
    hidden = {
        path: reply.but(headers={"X-Robots-Tag": "noindex"}) for path, reply in before.items()
    }
    errors = [("site-noindex", "/"), ("sitemap-unreadable", "/sitemap.xml")]
    for state in ("new", "open"):
        project.run(hidden | {"/sitemap.xml": None})
        assert states(project) == standing | dict.fromkeys(errors, state)
    [message] = messages(receiver)
    assert message["newErrors"].keys() == {"site-noindex"}
    project.run(before)
    assert states(project) == standing | dict.fromkeys(errors, "fixed")
