"""A list of old addresses, each judged where it ends."""

import re

import pytest
from loopback import Reply, page, redirect, robots

from crawlarr.config.url_list import read_url_list

OLD, NEW = "http://old.test", "http://new.test"
MOVED = {
    f"{OLD}/": redirect(f"{NEW}/"),
    f"{OLD}/a": redirect(f"{NEW}/step"),
    f"{NEW}/step": redirect("http://third.test/a"),
    "http://third.test/a": page("/never"),
    f"{OLD}/b": redirect(f"{NEW}/lost"),
    f"{OLD}/loop": redirect(f"{NEW}/loop"),
    f"{NEW}/loop": redirect(f"{OLD}/loop"),
    f"{NEW}/": page("/never"),
}
DEAD = [f"{OLD}/b", f"{OLD}/c", f"{OLD}/loop"]


def test_each_is_judged_where_it_ends_though_the_home_page_left_too(project, site):
    listed = ["/a", "/b", "/c", "/loop", "http://www.old.test/d"]
    said = project.run(MOVED, baseUrl=OLD + "/", startUrls=listed, failOn=["broken"], exit=3)
    dead = [*DEAD, "http://www.old.test/d"]
    assert list(project.findings("broken-link")) == dead
    assert [(row["URL"], row["Found On"]) for row in project.rows("broken.csv")] == [
        (url, "") for url in dead
    ]
    assert all(url in said for url in dead)
    assert project.column("Final URL")[f"{OLD}/a"] == "http://third.test/a"
    assert project.column("Final Status")[f"{OLD}/b"] == "404"
    assert all(url.startswith(OLD) for url in project.links)
    assert not any(url.endswith("/never") for url in site.asked)

    project.run({"http://third.test/a": None}, exit=3)
    assert project.changes == [("newlyBroken", f"{OLD}/a")]


def test_an_old_address_that_lands_on_the_new_start_page_is_told(project):
    project.run(MOVED | {f"{OLD}/tea": redirect(f"{NEW}/")}, baseUrl=OLD + "/", startUrls=["/tea"])
    assert list(project.findings("redirect-to-home")) == [f"{OLD}/tea"]


def test_they_enter_like_sitemap_entries(project):
    routes = {"/": page(), "/alone": page("/further"), "/further": page()}
    project.run(routes, startUrls=["/alone"])
    assert project.column("Hops") == {"/": "0", "/alone": "1", "/further": "2"}
    assert project.column("Click Depth")["/alone"] == ""


def test_an_edit_of_the_list_is_no_change_of_the_site(project):
    many = [f"/p{n}" for n in range(20)]
    project.site.routes |= {"/": page(), "/p*": page()}
    for listed in (many[:12], many[10:]):
        (project.folder / "list.txt").write_text("\n".join(listed))
        project.run(startUrls="list.txt")
    assert (project.changes, project.links) == ([], ["/", *sorted(many[10:])])


def test_another_hosts_robots_txt_leaves_the_end_unverified(project):
    routes = MOVED | {f"{NEW}/robots.txt": robots("User-agent: *\nDisallow: /")}
    project.run(routes, baseUrl=OLD + "/", startUrls=["/b"])
    assert project.column("Verdict", "broken.csv")[f"{OLD}/b"] == "unverified"


def test_a_list_alone_is_checked_into_a_folder_of_its_own(project, site):
    project.run({"http://live.test/": page()}, baseUrl="http://live.test/")
    before = project.published()
    (project.folder / "old.csv").write_text(
        f"Top pages;Clicks\n{OLD}/a;3\n" + ";1\n".join(DEAD) + ";1"
    )
    site.routes |= MOVED
    site.forget()
    said = project.command("run", "--urls", "old.csv", "--log-format", "console")
    assert re.findall(r"(?m)^  (http\S+): ", said) == DEAD
    assert "crawlarr findings -o output/urls-old`" in said
    assert project.published() == before
    asked = {url for url in site.asked if not url.endswith("/robots.txt")}
    assert asked == {*MOVED, *DEAD, f"{NEW}/lost"} - {f"{OLD}/", f"{NEW}/"}
    project.output /= "urls-old"
    assert list(project.findings("broken-link")) == DEAD
    assert (project.json("summary.json")["verdict"], project.json("summary.json")["warnings"]) == (
        "error",
        [],
    )


def test_in_a_list_alone_a_page_that_forwards_is_judged_where_it_leads(project):
    def forwarding(content, around="{}"):
        return page(text=around.format(f'<meta http-equiv="Refresh" content="{content}">'))

    listed = {
        "/alias": forwarding("0; url=/lost"),
        "/based": forwarding("5;URL='lost'", '<base href="/shop/">{}'),
        "/header": Reply("Moved", headers={"Refresh": "0;url=/alias"}),
        "/good": forwarding("0; url=/new"),
        "/itself": forwarding("0; url=/itself#top"),
        "/app": forwarding("0; url=mailto:ann@old.test"),
        "/timeout": forwarding("1800; url=/lost"),
        "/scripted": forwarding("0; url=/lost", "<noscript>{}</noscript>"),
    }
    project.run(listed | {"/new": page("/never")}, startUrls=[*listed], onlyStartUrls=True)
    assert list(project.findings("broken-link")) == ["/alias", "/based", "/header"]
    ends = {url: end for url, end in project.column("Final URL").items() if url != end}
    assert ends == {"/alias": "/lost", "/based": "/shop/lost", "/header": "/lost", "/good": "/new"}
    assert project.column("Redirects To")["/header"] == "/alias"

    project.run({"/new": None})
    assert "/good" in project.findings("broken-link")


def test_a_list_of_which_nothing_answers_fails(project, serve):
    (closed := serve()).close()
    (project.folder / "old.txt").write_text(closed.origin + "/a")
    assert "No URL of the list answered" in project.command("run", "--urls", "old.txt", exit=1)


A, B = "https://a.test/x?p=1,2", "/b;v=1"


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("list.txt", f"{A}\n\n  {B}  \n# a comment\n{A}".encode()),
        ("list.txt", f"\ufeffURL\r{A}\r{B}\r".encode()),
        ("list.csv", f"{A}\r\n{B}\r\n".encode()),
        ("list.csv", f'Top pages,Clicks\r\n"{A}",3\r\n,\r\n{B},1\r\n'.encode("utf-8-sig")),
        (
            "list.csv",
            f'sep=;\nOld pages;\n;\nTitel;Adresse\nCafé;{A}\nTee;"{B}"\n'.encode("cp1252"),
        ),
        ("list.txt", f"{A}\t3\r\n{B}\t1\r\n".encode("utf-16")),
        ("list.csv", f'"{A}","Two\nlines"\n{B},"Best" tea\n'.encode()),
        ("list.csv", f'Title,URL\n#1 in tea,"{A}"\n# moved,in May\nCups,{B}\n'.encode()),
        ("list.csv", f'# Old,/new\n"{A}",/new\n#/left-out,/new\n{B},/newer\n'.encode()),
        ("list.csv", f"{A}|/new\n{B}|/newer\n".encode()),
        (
            "map.xml",
            f"<urlset><url><loc>{A}</loc></url><url><loc>{B}</loc></url></urlset>".encode(),
        ),
    ],
)
def test_lists_are_read_as_people_save_them(tmp_path, name, saved):
    (tmp_path / name).write_bytes(saved)
    assert read_url_list(tmp_path / name) == [A, B]


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (b"/a\n\nsee above\n/b\nhttp://[bad\n", "see above"),
        (b"htp://a.test/\n/a\n", "line 1"),
        (b"Example.COM\n/a\n", "line 1"),
        (b"URL,Clicks\n/a,1\n,2\n", "line 3"),
        (b'URL\tTitle\n/a\t"Best tea\n/b\tx\n', "line 2 of"),
        (b'/a,"5 inch\n/b,x\n/c,"7 inch\n', "opens a quote"),
        (b"URL\n", "lists no URL"),
        (b"PK\x03\x04", "save the list as CSV"),
        (b"<sitemapindex><sitemap><loc>/a.xml</loc></sitemap></sitemapindex>", "an index of"),
        (b"<urlset><url><loc>/a</loc></url><url><lo", "ends early"),
        (b"<!doctype html><title>Log in</title>", "no sitemap"),
    ],
)
def test_a_line_that_cannot_be_read_is_named(project, saved, said):
    (project.folder / "old.csv").write_bytes(saved)
    assert said in project.command("run", "--urls", "old.csv", exit=2)


def test_a_lists_folder_is_read_though_the_config_has_a_state_dir(project):
    project.run({"/": page()}, stateDir="state")
    (project.folder / "old.txt").write_text("/lost")
    project.command("run", "--urls", "old.txt")
    assert "/lost: 404" in project.command("findings", "-o", "output/urls-old")


def test_explain_names_the_list_and_a_dead_end(project):
    project.run({"/": page(), "/old": redirect("/lost")}, startUrls=["/old"])
    said = project.command("explain", "/old")
    assert "From an entry of `startUrls`" in said
    assert "Where its redirects end, it is broken." in said
    assert "From an entry of `startUrls`" in project.command("explain", "/lost")
