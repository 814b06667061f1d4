"""MediaWiki, DokuWiki and cgit: a crawl does them no harm, and its advice ends their traps."""

import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

pytestmark = pytest.mark.real

CONTROL = Path(__file__).parent / "wikis/control"
CACHES = ("objectcache", "l10n_cache", "module_deps")
ARTICLES = {
    "mediawiki": [f"/index.php/Tea_{number}" for number in range(1, 31)],
    "dokuwiki": [f"/doku.php?id=tea:note{number}" for number in range(1, 21)],
}


def three_free_ports():
    for port in range(18120, 19000, 3):
        with suppress(OSError), ExitStack() as held:
            for offset in range(3):
                held.enter_context(socket.create_server(("127.0.0.1", port + offset)))
            return port
    raise AssertionError("no three ports in a row are free")


class Wikis:
    """The three running sites."""

    def __init__(self, folder):
        self.folder, self.port = folder, three_free_ports()

    def control(self, command):
        subprocess.check_call([CONTROL, self.folder, str(self.port), command])

    def origin(self, name):
        return f"http://127.0.0.1:{self.port + ['mediawiki', 'dokuwiki', 'cgit'].index(name)}"

    def state(self):
        """All that authors made or would meet, without what the servers cache."""
        kept = ("doku/data/pages", "doku/data/attic", "doku/data/locks", "doku/data/media", "repo")
        files = (file for name in kept for file in (self.folder / name).rglob("*"))
        state = {file: file.read_bytes() for file in files if file.is_file()}
        with closing(sqlite3.connect(self.folder / "mwdb/my_wiki.sqlite")) as db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            for (table,) in tables:
                if table not in CACHES:
                    state[table] = db.execute(f"SELECT * FROM '{table}'").fetchall()
        return state


@pytest.fixture(scope="module")
def wikis(tmp_path_factory):
    sites = Wikis(tmp_path_factory.mktemp("wikis"))
    try:
        sites.control("up")
        yield sites
    finally:
        sites.control("stop")


@pytest.mark.parametrize("name", ARTICLES)
def test_one_paste_of_the_advice_ends_the_trap_and_keeps_every_article(project, wikis, name):
    before, origin = wikis.state(), wikis.origin(name)
    said = project.run(baseUrl=origin + "/", maxPages=400, concurrency=2)
    patterns = project.json("summary.json")["suggestedExcludes"]
    assert wikis.state() == before
    assert 0 < len(patterns) <= 12
    assert "Raise it" not in said
    project.run(exclude=patterns, maxPages=100_000)
    print(name, patterns, len(project.links), "URLs")
    assert len(project.links) < 250
    assert {origin + article for article in ARTICLES[name]} <= set(project.pages)


def test_a_crawl_of_cgit_changes_nothing(project, wikis):
    before = wikis.state()
    project.run(baseUrl=wikis.origin("cgit") + "/", concurrency=2)
    assert len(project.pages) > 400
    assert wikis.state() == before
