"""The key `mute`."""

import json
import time
from datetime import UTC, datetime

from loopback import page, status

PAGES = ["/news/a", "/news/b", "/shop/a"]


def muted(project):
    return {(row["Change"], row["URL"]) for row in project.rows("changes.csv") if row["Muted"]}


def test_what_is_muted_stays_in_the_file_and_counts_for_nothing(project, serve):
    receiver = serve({"/": page()})
    project.configure(
        mute=[{"what": "retitled", "url": "/news/"}, {"url": "/news/b"}],
        failOn=["retitled", "gone", "broken"],
        rules=dict.fromkeys(("link-unnamed", "title-duplicate", "content-duplicate"), "off"),
        notify={"webhook": receiver.origin, "events": ["retitled", "gone"]},
    )
    project.run({"/": page(*PAGES), "/*": page()})
    project.run({"/news/a": page(title="Hush"), "/news/b": status(404)})
    assert muted(project) == {("retitled", "/news/a"), ("gone", "/news/b")}
    summary = project.json("summary.json")
    assert (summary["changes"], summary["muted"], receiver.seen) == ({}, 2, [])
    assert "<h1>All is well</h1>" in (project.output / "report.html").read_text()

    project.run({"/news/a": page(title="Hush", text="Edit"), "/shop/a": page(title="Tea")}, exit=3)
    assert (len(project.changes), muted(project)) == (2, set())
    project.run({"/news/a": page(title="Hush!", text="Edit"), "/shop/a": page()}, exit=3)
    message = json.loads(receiver.last("/").body)
    assert (message["changes"], "Hush" in json.dumps(message)) == ({"retitled": 1}, False)


def test_broken_links_can_be_muted_by_their_target(project):
    mute = {"what": "broken", "url": "/old/"}
    project.run({"/": page("/old/a")}, failOn="broken", mute=mute)
    assert list(project.column("Verdict", "broken.csv")) == ["/old/a"]
    project.run({"/": page("/old/a", "/typo")}, exit=3)


def test_until_is_the_last_day_in_the_configured_timezone(project):
    noon = datetime(2040, 1, 31, 12, tzinfo=UTC)
    project.wait(seconds=noon.timestamp() - time.time())
    project.configure(mute={"until": "2040-01-31"}, timezone="Asia/Tokyo", failOn="retitled")
    project.run({"/": page()})
    project.run({"/": page(title="Nine in the evening")})
    project.wait(hours=4)
    project.run({"/": page(title="One in the morning")}, exit=3)
    assert muted(project) == set()
    assert "(muted)" in project.command("diff", "1", "2")


def test_a_row_for_several_pages_is_muted_only_if_all_are(project):
    def loading(host, pages):
        return dict.fromkeys(pages, page(head=f'<script src="//{host}/"></script>'))

    project.run({"/": page(*PAGES), "/*": page()}, mute={"url": "/news/"})
    project.run(loading("one.test", PAGES))
    assert (project.changes, muted(project)) == ([("thirdParty", "/news/a")], set())
    project.run(loading("two.test", PAGES[:2]))
    assert muted(project) == {("thirdParty", "/news/a")}
