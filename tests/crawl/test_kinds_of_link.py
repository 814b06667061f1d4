"""What the further kinds of link, stylesheets and `nofollow` mean for a crawl."""

from loopback import Reply, page, status

IMAGE = Reply("GIF89a", type="image/gif")


def broken(project):
    return [(row["URL"], row["Found On"]) for row in project.rows("broken.csv")]


def test_what_no_visitor_can_click_is_crawled_but_gives_no_inlink_or_click(project, site):
    head = "<link rel=next href=/deep><link rel=next href=/2><link rel=canonical href=/lost>"
    sitemap = (
        f"<urlset><url><xhtml:link rel='alternate' hreflang='fr' href='{site.origin}/fr'/>"
        f"<loc>{site.origin}/a</loc></url></urlset>"
    )
    translated = {"Link": "</de.pdf>; rel=alternate; hreflang=de"}
    routes = {
        "/": page("/a", head=head),
        "/a": page("/deep", "/en.pdf"),
        "/en.pdf": Reply("%PDF-", type="application/pdf", headers=translated),
        "/de.pdf": Reply("%PDF-", type="application/pdf"),
        "/sitemap.xml": Reply(sitemap, type="application/xml"),
    }
    project.run(routes | dict.fromkeys(["/deep", "/2", "/fr"], page()), sitemap=True)
    columns = [project.column(name) for name in ("Inlinks", "Click Depth", "In Sitemap")]
    assert {
        url: [column[url] for column in columns] for url in ("/deep", "/2", "/fr", "/de.pdf")
    } == {"/deep": ["1", "2", "no"], **{url: ["0", "", "no"] for url in ("/2", "/fr", "/de.pdf")}}
    assert broken(project) == [("/lost", "/")]


def test_stylesheets_are_read_and_kept_through_a_304_and_an_outage(project, site):
    sheet = Reply("@import 'more.css'; a{b:url(a.gif)}", type="text/css", headers={"ETag": '"1"'})
    routes = {
        "/": page(head="<link rel=stylesheet href=/s/main.css>"),
        "/s/main.css": sheet,
        "/s/more.css": Reply("@import 'main.css'; a{b:url(../lost.gif)}", type="text/css"),
        "/s/a.gif": IMAGE,
    }
    project.run(routes, assets=True, retries=0)
    links = project.links
    assert links == ["/", "/lost.gif", "/s/a.gif", "/s/main.css", "/s/more.css"]
    assert broken(project) == [("/lost.gif", "/s/more.css")]
    assert "css" not in (project.output / "sitemap.xml").read_text()

    project.run({"/s/more.css": Reply("a{b:url(../lost.gif),url(new.gif)}", type="text/css")})
    assert (site.last("/s/main.css").status, project.changes) == (
        304,
        [("newlyBroken", "/s/new.gif")],
    )
    project.run({"/s/main.css": status(500)})
    assert project.links == [*links, "/s/new.gif"]


def test_nofollow_is_a_scope_setting_whose_edit_is_no_change(project, site):
    anchors = "<a rel=nofollow href=/a></a><a rel=nofollow href=/both></a>"
    anchors += "<a rel=nofollow href=//other.test/></a>"
    routes = {
        "/": page("/closed", "/open", text=anchors),
        "/a": page("/behind", "/lost"),
        "/closed": page("/b", headers={"X-Robots-Tag": "nofollow"}),
        "/open": page("/both"),
        **dict.fromkeys(["/b", "/behind", "/both"], page()),
    }
    project.run(routes, nofollow="skip")
    skipped = {"/a": "nofollow", "/b": "nofollow", "http://other.test/": "scope"}
    assert (project.pages, project.skipped) == (["/", "/both", "/closed", "/open"], skipped)
    assert not {"/a", "/b"} & set(site.asked)
    assert "only nofollow links" in project.command("explain", "/a")
    project.run(nofollow="follow")
    assert (len(project.pages), project.changes) == (7, [])
    project.run(nofollow="skip")
    assert (project.skipped, project.changes) == (skipped, [])
