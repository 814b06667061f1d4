"""The caps on memory and disk, and their manual."""

import resource
import zlib

import pytest
from loopback import Reply, page
from project import ROOT

from crawlarr import limits

START = b"<title>Part</title><a href=/found></a>"


def gzip_bomb(start, filler):
    """Ten gigabytes in one gzip stream: a megabyte's block, repeated."""
    packer = zlib.compressobj(9, wbits=31)
    head = packer.compress(start) + packer.flush(zlib.Z_FULL_FLUSH)
    return head + (packer.compress(filler * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)) * 10_240


def test_bombs_fit_in_512_megabytes(project, site):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    site.routes |= {
        "/": page("/bomb"),
        "/bomb": Reply(gzip_bomb(START, b"x"), headers={"Content-Encoding": "gzip"}),
        "/a.xml.gz": Reply(gzip_bomb(b"<urlset><url><loc>/p1</loc></url><url><loc>", b" ")),
        "/b.xml": Reply(
            f'<!DOCTYPE urlset [<!ENTITY e0 "x">{entities}]>'
            "<urlset><url><loc>&e12;</loc></url><url><loc>/p2</loc></url></urlset>"
        ),
    }
    project.configure(sitemap=["/a.xml.gz", "/b.xml"])
    cap = 512 * limits.MB
    said = project.installed(
        "run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    )
    assert project.links == ["/", "/bomb", "/found", "/p1", "/p2"]
    assert "maxPageSize" in project.errors["/bomb"]
    assert "cut at 100 MB" in said


@pytest.mark.parametrize("kilobytes", [40, 150, 400])
def test_running_out_of_space_leaves_output_and_history_whole(project, site, kilobytes):
    project.run({"/": page("/a"), "/a": page()})
    before = project.published()
    site.routes |= {"/a": page(*(f"/p{n}" for n in range(300))), "/p*": page(title="=" * 1500)}
    cap = kilobytes * 1024
    said = project.installed(
        "run", exit=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (cap, cap))
    )
    assert "Free some space" in said
    assert (project.published(), project.sql("PRAGMA integrity_check")) == (before, [("ok",)])
    project.run()
    assert len(project.changes) == 300
    assert project.titles["/p0"].startswith("'=")


def test_the_manual_states_every_cap():
    manual = (ROOT / "docs/reference/limits.md").read_text()
    for name, value in vars(limits).items():
        if name.isupper() and name != "MB":
            assert f"{value:,}" in manual or f"{value / limits.MB:g} MB" in manual, name


def test_an_edit_past_the_cap_on_text_is_reported_without_words(project):
    def ending_in(word):
        return Reply("<p class=line>Tea" * (limits.TEXT_PIECES // 2) + f"<p>{word}")

    project.run({"/": ending_in("three")})
    project.run({"/": ending_in("nine")})
    assert [(row["Change"], row["After"]) for row in project.rows("changes.csv")] == [
        ("edited", "")
    ]
