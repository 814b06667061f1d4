"""The first run after an upgrade, where release 1.0.0 had listed URLs with session ids."""

import pytest
from loopback import page

from . import shop
from .format_1 import restore
from .test_default_excludes import as_if_crawled


@pytest.mark.parametrize("form", ["/forum?t={}&sid={}", "/forum/(S({1}))/{0}"])
def test_pages_without_their_ids_are_neither_new_nor_lost(project, site, form):
    restore(project, "published")
    as_if_crawled(project, [form.format(number, "a1" * 12) for number in range(40)])
    home = site.routes[f"{shop.BASE}/"]
    links = page(*(form.format(number, "b2" * 12) for number in range(40)))
    linked = home.but(body=home.body + links.body)
    project.run({f"{shop.BASE}/": linked, f"{shop.BASE}/forum*": page(text="A topic")})
    summary = project.json("summary.json")
    assert len([url for url in project.pages if "/forum" in url]) == 40
    assert [url for _, url in project.changes if "/forum" in url] == []
    assert (summary["dropped"], "scope" in summary["happened"]) == (0, False)


def test_pages_that_were_cut_off_behind_an_id_are_not_new(project, site):
    restore(project, "published")
    home = site.routes[f"{shop.BASE}/"]
    topics = [f"/about?PHPSESSID=a1;topic={number}" for number in (1, 2)]
    linked = home.but(body=home.body + page(*topics, "/offer?n=1", "/offer?n=2").body)
    routes = {f"{shop.BASE}{start}*": page(text="A topic") for start in ("/about?", "/offer")}
    project.run({f"{shop.BASE}/": linked, **routes})
    assert len([url for url in project.pages if "?topic=" in url]) == 2
    added = [url for kind, url in project.changes if kind == "added"]
    assert added == [f"{shop.BASE}/offer?n=1", f"{shop.BASE}/offer?n=2"]
