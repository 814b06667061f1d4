"""report.html in a real browser."""

import html
import shutil
import time

import pytest
from loopback import Reply, page, redirect, status, urlset
from playwright.sync_api import expect, sync_playwright

NASTY = "</script><img src=x onerror=alert(1)><!--"


def journal(name, minutes, hours):
    """Three pages with one footer. The first says how long to brew."""
    texts = [f"Brew it for {minutes} minutes.", "Keep it dry.", "Drink it hot."]
    return {
        f"/docs/1{n}": page(title=f"{n}: {name} Journal", text=f"{text}<footer>{hours}</footer>")
        for n, text in enumerate(texts)
    }


@pytest.fixture
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser):
    """As small as a phone. No script may fail or be refused, and a report may load nothing."""
    tab = browser.new_page(viewport={"width": 360, "height": 700})
    trouble = []
    tab.on("pageerror", trouble.append)
    tab.on("console", lambda message: "favicon" in str(message.location) or trouble.append(message))
    tab.on("request", lambda asked: asked.is_navigation_request() or trouble.append(asked.url))
    yield tab
    assert trouble == []


@pytest.fixture
def report(project, tab):
    docs = [f"/docs/{n:02}" for n in range(60)]
    routes = {
        "/": page("/nasty", "/r1", "/script", "/gone", *docs, title="Home"),
        "/nasty": Reply(f"<title>{NASTY}</title><a href=/dead>&lt;b&gt;Buy</a>"),
        "/r1": redirect("/r2"),
        "/r2": redirect("/docs/01"),
        "/script": page(title="Script"),
        **journal("Tea", "three", "Open daily"),
        "/gone": page(),
        "/orphan": page(title=""),
        "/docs/*": page(title="Docs"),
        "/sitemap.xml": urlset("/", "/orphan", "/r2", "/dead", *docs),
    }
    project.run(routes, sitemap=True)
    edited = journal("Leaf", html.escape(NASTY), "Closed")
    project.run({"/gone": None, "/script": redirect("javascript:alert(1)"), **edited})
    tab.goto((project.output / "report.html").as_uri())
    return tab


@pytest.fixture
def shop(project, tab):
    """The report on a site of 60 teas, of which 32 link to a dead page and to two redirects."""
    teas = [f"/tea/{n:02}" for n in range(60)]
    links = "<a href=/tea/dead>Buy {}</a> <a href=/old>Sale</a> <a href=/menu>Menu</a>"
    project.run(
        {
            "/": page("/café/", "/a%E2%80%AEb%FF", "/locked", *teas),
            "/caf%C3%A9/": page(title="Coffee", text="Beans. " * 999),
            "/a*": page(),
            "/locked": status(403),
            "/old": redirect("/tea/dead"),
            "/menu": redirect("/caf%C3%A9/"),
            **{
                tea: page(title=f"Tea {n}", text=links.format(n) * (n < 32))
                for n, tea in enumerate(teas)
            },
        }
    )
    tab.goto((project.output / "report.html").as_uri())
    return tab


def column(tab, number):
    return tab.locator(f"tbody td:nth-child({number})")


def test_findings_text_safety_and_layout(report):
    expect(report.locator("h1")).to_have_text("1 page gone, 2 broken links")
    expect(report.locator("#changes h2")).to_contain_text("since run 1, of 20")
    expect(report.locator("#broken")).to_contain_text("on /nasty as “<b>Buy”")
    expect(report.locator("#changes")).to_contain_text("javascript:alert(1)")
    for kind, removed, added in (
        ("page edited", "three", NASTY),
        ("change of the template", "Open daily", "Closed"),
        ("titles", "Tea", "Leaf"),
    ):
        finding = report.locator("#changes .group", has_text=kind)
        expect(finding.locator("del")).to_have_text([removed])
        expect(finding.locator("ins")).to_have_text([added])
    finding.get_by_text("3 pages").click()
    expect(finding.get_by_role("link")).to_have_text(["/docs/10", "/docs/11", "/docs/12"])
    report.fill("#search", "onerror")
    expect(report.locator("tbody td").nth(2)).to_have_text(NASTY)
    assert report.locator("img").count() == 0
    assert set(report.locator("a").evaluate_all("all => all.map(a => a.protocol)")) == {
        "http:",
        "file:",
    }
    assert report.evaluate("document.documentElement.scrollWidth") <= 360
    background = "getComputedStyle(document.body).backgroundColor"
    light = report.evaluate(background)
    report.emulate_media(color_scheme="dark")
    assert report.evaluate(background) != light


def test_the_table_sorts_filters_and_searches_and_back_returns_to_it(project, shop):
    urls, shown = column(shop, 1), shop.locator("#shown")
    expect(shown).to_have_text("1 to 50 of 67")
    shop.get_by_role("button", name="Time").press("Enter")
    times = [
        int(text.removesuffix(" ms").replace(",", "")) for text in column(shop, 8).all_inner_texts()
    ]
    assert times == sorted(map(int, project.column("Response ms").values()), reverse=True)[:50]
    shop.get_by_role("button", name="Size").press("Enter")
    expect(urls.first).to_have_text("/café/")
    expect(column(shop, 7).first).to_have_text("7 kB")

    shop.select_option("#show", "failures")
    shop.get_by_role("button", name="Status").press("Enter")
    expect(column(shop, 2)).to_have_text(["301 → 404", "403", "404"])
    expect(column(shop, 3).first).to_have_text("to /tea/dead")
    shop.select_option("#show", "live")
    for typed in ("café", "CAFE", f"{project.site.origin}/caf%c3%a9/"):
        shop.fill("#search", typed)
        expect(urls).to_have_text(["/café/"])
    assert urls.locator("a").evaluate("a => a.href") == f"{project.site.origin}/caf%C3%A9/"
    shop.fill("#search", "%FF")  # neither what turns text around, nor what is no UTF-8, is decoded
    expect(urls).to_have_text(["/a%E2%80%AEb%FF"])

    shop.fill("#search", "tea")
    for _ in range(2):
        shop.get_by_role("button", name="URL").press("Enter")
    shop.press("#next", "Enter")
    expect(urls.first).to_have_text("/tea/09")
    expect(urls.first).to_be_in_viewport()
    shop.locator("#tree summary", has_text="tea/").press("Enter")
    shop.get_by_role("button", name="41 more").press("Enter")
    shop.get_by_role("link", name="59").click()
    expect(shop).to_have_title("Tea 59")
    shop.go_back()
    expect(shown).to_have_text("51 to 60 of 60")
    expect(urls.first).to_have_text("/tea/09")
    expect(shop.locator("#search")).to_have_value("tea")
    expect(shop.locator("#show")).to_have_value("live")
    expect(shop.get_by_role("link", name="59")).to_be_in_viewport()

    expect(shop.locator("#tree summary")).to_have_text(
        [
            "/ 63 pages, 1 redirect, 2 broken, 1 unverified",
            "café/ 1 page",
            "tea/ 60 pages, 1 broken",
        ]
    )
    expect(shop.locator("#tree")).to_contain_text("old 301 → 404, broken, to /tea/dead")
    statuses = shop.locator("figure", has_text="by status").locator("dt")
    expect(statuses).to_have_text(["200", "301 → 200", "301 → 404", "403", "404"])

    shop.goto(f"{(project.output / 'report.html').as_uri()}?page=99&sort=nothing&show=this")
    expect(shown).to_have_text("51 to 67 of 67")


def test_it_shows_its_age_and_a_later_attempt_without_being_rewritten(project, browser, serve):
    paths = [f"/{n}" for n in range(5)]
    project.run({"/": page(*paths)} | {path: page(text=path) for path in paths}, schedule="24h")
    web, tab = serve(), browser.new_page()
    web.routes["/*"] = lambda seen: Reply((project.output / seen.url[1:]).read_bytes())
    web.routes["/favicon.ico"] = status(404)
    notice, green = tab.locator("#notice"), tab.locator("header.good")
    tab.goto(f"{web.origin}/report.html", wait_until="networkidle")
    expect(green).to_contain_text("ago")
    expect(notice).to_be_hidden()
    for routes, said in ((dict.fromkeys(paths), "was held back"), ({"/": status(404)}, "failed")):
        project.run(routes, exit=1)
        tab.reload()
        expect(notice).to_contain_text(f"The latest run {said}")
        expect(green).to_have_count(0)
    tab.clock.set_fixed_time(time.time() + 3.5 * 86400)
    tab.goto((project.output / "report.html").as_uri())
    expect(notice).to_contain_text("This report was made 3 days ago")
    expect(green).to_have_count(0)
