"""The first run after an upgrade, where release 1.0.0 got other answers from the same site."""

import lzma
import time

from loopback import page

from . import cellar
from .format_1 import DATABASE


def restore(project):
    (project.output / DATABASE).parent.mkdir(parents=True)
    (project.output / DATABASE).write_bytes(lzma.decompress(cellar.STORED.read_bytes()))
    [(made_at,)] = project.sql("SELECT started_at FROM runs")
    project.wait(days=(made_at + 3600 - time.time()) / 86400)
    project.site.routes = dict(cellar.ROUTES)
    project.configure(**cellar.CONFIG)


def test_what_the_release_could_not_load_is_no_news_and_a_lost_language_no_outage(project):
    restore(project)
    project.run({f"{cellar.BASE}/": cellar.home("/new"), f"{cellar.BASE}/new": page(title="New")})
    assert len([url for url in project.pages if "/behind/" in url]) == 5
    assert project.errors == {}
    assert project.titles[f"{cellar.BASE}/wine/1"] == "Wine 1"
    changes = [(kind, url.removeprefix(cellar.BASE)) for kind, url in project.changes]
    assert [each for each in changes if each[1] not in cellar.WINES] == [("added", "/new")]
    assert {kind for kind, url in changes if url in cellar.WINES} == {"edited", "retitled"}


def test_a_notice_on_those_pages_is_still_an_outage(project):
    restore(project)
    notice = page(title="Maintenance", text="Back soon")
    assert "will not publish itself" in project.run({f"{cellar.BASE}/wine/*": notice}, exit=1)
