"""The commands that read the history."""

import json

import pytest
from loopback import page, status


@pytest.fixture
def known(project):
    leaves = dict.fromkeys(["/behind", "/x", "/y"], page())
    project.run({"/": page("/hub", "/x", "/y"), "/hub": page("/behind"), **leaves}, retries=0)
    return project


def test_history_and_diff(known):
    assert "two runs" in known.command("diff", exit=1)
    known.run({"/": page("/hub", "/y", "/new"), "/new": page(), "/x": None})
    known.run({"/": status(404)}, exit=1)
    known.run({"/": page("/hub", "/y", "/new"), "/hub": page("/behind", title="Hub 2")})
    assert [run["state"] for run in json.loads(known.command("history", "--json"))] == [
        "published",
        "published",
        "failed",
        "published",
    ]
    assert "1 added, 1 gone" in known.command("history")
    assert (
        known.command("diff", "--csv").split()
        == (known.output / "changes.csv").read_text("utf-8-sig").split()
    )
    kinds = [line.split()[0] for line in known.command("diff", 1, 4).splitlines()[1:]]
    assert kinds == ["retitled", "added", "gone"]
    assert "choose from 1, 2, 4" in known.command("diff", 3, exit=2)


def test_explain(known, site):
    known.run(
        {"/behind": page("/cart", "/far"), "/far": page(), "/x": status(500)},
        exclude="/ca*",
        maxHops=2,
    )
    chain = "\n  -> ".join(site.origin + path for path in ("/", "/hub", "/behind"))
    assert chain in known.command("explain", "/behind?utm_source=x")
    assert "`exclude` pattern /ca*" in known.command("explain", site.origin + "/cart")
    assert "3 hops away, and maxHops is 2" in known.command("explain", "/far")
    assert "met no link" in known.command("explain", "/unknown")
    assert [line.split()[-1] for line in known.command("explain", "/x").splitlines()[-2:]] == [
        "200",
        "500",
    ]
    assert not site.asked["/unknown"]


def test_explain_gives_the_status_of_an_external_link(project):
    routes = {"http://shop.test/": page("http://other.test/x")}
    project.run(routes, baseUrl="http://shop.test/", checkExternal=True)
    said = project.command("explain", "http://other.test/x")
    assert ("it is broken (404)" in said, said.split()[-2:]) == (True, ["external;", "404"])
