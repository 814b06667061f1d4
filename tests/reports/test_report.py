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
def report(project, browser):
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
    tab = browser.new_page(viewport={"width": 360, "height": 700})
    trouble = []
    tab.on("pageerror", trouble.append)
    tab.on("console", lambda message: trouble.append(message.text))
    tab.on(
        "request", lambda request: request.url.startswith("file:") or trouble.append(request.url)
    )
    tab.goto((project.output / "report.html").as_uri())
    yield tab
    assert trouble == []


def test_findings_text_safety_and_layout(report):
    expect(report.locator("h1")).to_have_text("1 page gone, 2 broken links")
    findings = report.locator("#audit .finding").evaluate_all(
        "all => all.map(f => [f.querySelector('b').innerText, "
        "+f.querySelector('.badge').innerText])"
    )
    assert dict(findings) == {
        "Orphans": 1,
        "Dead sitemap entries": 1,
        "Redirecting sitemap entries": 1,
        "Missing from the sitemap": 1,
        "Missing titles": 1,
        "Duplicate titles": 1,
        "Redirect chains": 1,
    }
    expect(report.locator("#broken")).to_contain_text("on /nasty as “<b>Buy”")
    expect(report.locator("#changes")).to_contain_text("javascript:alert(1)")
    for kind, removed, added in (
        ("page edited", "three", NASTY),
        ("change of the template", "Open daily", "Closed"),
        ("titles", "Tea", "Leaf"),
    ):
        finding = report.locator("#changes .finding", has_text=kind)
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


def test_the_table_and_the_tree_work_by_keyboard(report):
    expect(report.locator("#shown")).to_have_text("1 to 50 of 68")
    report.press("#next", "Enter")
    expect(report.locator("tbody tr")).to_have_count(18)
    for _ in range(2):
        report.get_by_role("button", name="Status").press("Enter")
    expect(report.locator("tbody td").nth(1)).to_have_text("404")
    report.locator("#search").press_sequentially("DOCS /5")
    expect(report.locator("tbody tr")).to_have_count(10)
    report.locator("#tree summary", has_text="docs/").press("Enter")
    report.get_by_role("button", name="40 more").press("Enter")
    expect(report.locator("#tree a", has_text="59")).to_be_visible()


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
