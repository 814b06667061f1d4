"""broken.csv, pages.csv and sitemap.xml."""

import time
from xml.etree import ElementTree

from loopback import Reply, page, redirect, urlset

from crawlarr.reports.folder import staging
from crawlarr.reports.sitemap_xml import write_sitemap


def test_broken_csv_says_where_and_since_when(project):
    routes = {
        "/": Reply("<a href=/old>Our <b>offer</b></a><a href=/a></a>"),
        "/a": page("/old"),
        "/old": redirect("/dead"),
    }
    began = int(project.clock.now())
    project.run(routes, failOn=["gone"])
    first_run = range(began, int(project.clock.now()) + 2)
    project.wait(days=1)
    project.run(failOn=["broken"], exit=3)
    rows = [list(row.values()) for row in project.rows("broken.csv")]
    since = rows[0][-1]
    assert since in {time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(t)) for t in first_run}
    assert rows == [
        ["/old", "404", "broken", "/", "Our offer", since],
        ["/old", "404", "broken", "/a", "", since],
    ]
    project.run({"/a": None}, failOn=["gone"], exit=3)
    assert project.changes == [("gone", "/a")]


def test_audit_columns(project):
    old = {"Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT"}
    routes = {
        "/": page("/r"),
        "/r": redirect("/a"),
        "/a": page("/b", headers=old),
        "/b": page("/a", "/b"),
        "/o": page("/a"),
    }
    project.run(routes | {"/sitemap.xml": urlset("/b", "/o")}, sitemap=True)
    columns = ("Hops", "Click Depth", "Inlinks", "In Sitemap", "Last Changed")
    assert {row["URL"]: [row[name] for name in columns] for row in project.rows("pages.csv")} == {
        "/": ["0", "0", "0", "no", ""],
        "/a": ["1", "1", "2", "no", "2020-01-01T00:00:00Z"],
        "/b": ["1", "2", "1", "yes", ""],
        "/o": ["1", "", "0", "yes", ""],
        "/r": ["1", "1", "1", "no", ""],
    }
    assert (project.output / "sitemap.xml").read_text().count("<lastmod>") == 1


def test_sitemap_xml_splits_past_fifty_thousand_and_joins_again(tmp_path):
    def write(count, public_url="http://a.test/maps/"):
        pages = [
            ("http://other.test/", None),
            *((f"http://a.test/d/{n}?a=[1]&b=%", None) for n in range(count)),
        ]
        with staging(tmp_path, tmp_path) as files:
            write_sitemap(files, pages, "http://a.test/", public_url)
            with files.installing(False):
                pass
        return {path.name: ElementTree.parse(path).getroot() for path in tmp_path.iterdir()}

    split = write(50_001)
    assert {name: len(root) for name, root in split.items()} == {
        "sitemap.xml": 2,
        "sitemap-part-1.xml": 50_000,
        "sitemap-part-2.xml": 1,
    }
    assert split["sitemap.xml"][1][0].text == "http://a.test/sitemap-part-2.xml"
    index = write(50_001, "http://a.test/d/")["sitemap.xml"]
    assert index[1][0].text == "http://a.test/d/sitemap-part-2.xml"
    (only,) = write(50_000).values()
    assert only.tag == "{http://www.sitemaps.org/schemas/sitemap/0.9}urlset"
    assert only[0][0].text == "http://a.test/d/0?a=%5B1%5D&b=%25"


def test_sitemap_xml_lists_only_whole_answers_and_warns_when_empty(project):
    def listed():
        root = ElementTree.parse(project.output / "sitemap.xml").getroot()
        return [project.short(entry[0].text) for entry in root]

    others = {f"/{code}": page(status=code) for code in (202, 206)} | {"/204": Reply(status=204)}
    assert "sitemap.xml" not in project.run({"/": page(*others), **others})
    assert listed() == ["/"]
    said = project.run({"/": page(*others, head="<meta name=robots content=noindex>")})
    assert (listed(), "sitemap.xml lists nothing" in said) == ([], True)
