"""`crawlarr links` and `urls`."""

import csv
import os
import subprocess

from loopback import Reply, page, redirect
from project import COMMAND, environment

HOME = """<link rel=stylesheet href=/s.css><link rel=next href=/2>
<link rel=canonical href=/2><a href=/ad rel="Sponsored,nofollow">=Tea, "hot"</a>
<a href=/both>Plain</a><a href=/both rel="nofollow help">Again</a>
<a href=/spelt rel=ugc>One way</a><a href=spelt>Another</a>
<a href=/old#top>Old</a><a href=/2#lost></a><a href=#here>Here</a>
<a href=http://other.test/ rel=noopener>Away</a>"""


def rows(project, *arguments):
    header, *found = csv.reader(project.command("links", *arguments).splitlines())
    assert header == ["From", "To", "Link Text", "Rel", "Status"]
    return [tuple(map(project.short, row)) for row in found]


def test_links_and_urls(project, site):
    routes = {
        "/": Reply(HOME, headers={"Link": "</de>; rel=alternate; hreflang=de"}),
        "/old": redirect("/2"),
        "/2": page("/ad", "/2"),
        "/s.css": Reply("", type="text/css"),
    }
    project.run(routes, assets=True)
    of_home = [
        ("/", "/2", "", "canonical next", "200"),
        ("/", "/ad", '\'=Tea, "hot"', "nofollow sponsored", "404"),
        ("/", "/both", "Plain", "help", "404"),
        ("/", "/de", "", "alternate", "404"),
        ("/", "/old", "Old", "", "301"),
        ("/", "/s.css", "", "stylesheet", "200"),
        ("/", "/spelt", "One way", "", "404"),
        ("/", "http://other.test/", "Away", "noopener", ""),
    ]
    assert rows(project) == [*of_home, ("/2", "/ad", "", "", "404")]
    assert rows(project, "--from", site.origin) == of_home
    assert [row[0] for row in rows(project, "--to", "/ad?utm_source=x")] == ["/", "/2"]
    assert rows(project, "--to", "/old", "--from", "/2") == []
    assert [row[:2] for row in rows(project, "--to", "/2#lost")] == [("/", "/2#lost")]
    assert [row[:2] for row in rows(project, "--to", "/#here")] == [("/", "/#here")]
    assert rows(project, "--to", "/2#other") == []
    assert f"did not meet {site.origin}/typo" in project.command("links", "--to", "/typo")
    assert "only http(s)" in project.command("links", "--to", "mailto:a@b.test", exit=2)
    assert project.command("urls").split() == [site.origin + path for path in project.pages]


def test_a_closed_pipe_ends_it_quietly(project):
    project.run({"/": page(*(f"http://other.test/{n}" for n in range(2000)))})
    for command in ("links", "urls"):  # one fails as it writes, and one as it flushes
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as closed:
            options = {"cwd": project.folder, "env": environment(), "stderr": subprocess.PIPE}
            done = subprocess.run([*COMMAND, command], stdout=closed, **options)
        assert (done.returncode, done.stderr) == (1, b"")
