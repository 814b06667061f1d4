"""Advice on families of URLs that fill a crawl and add nothing to it."""

import calendar
import html
import re
from datetime import date, timedelta

import pytest
import yaml
from loopback import Reply, page
from project import eventually

NOINDEX = "<meta name=robots content=noindex>"
TEAS = [f"/tea/{number}" for number in range(12)]


def number_in(request):
    return int(re.search(r"\d+", request.url)[0])


def tea(request):
    """The teas differ in numbers alone."""
    number = number_in(request)
    views = (f"/tea/{number}?view={view}" for view in range(10))
    return page(*views, title=f"Tea {number}", text=f"Costs {number * 7 + 100}.")


def day(request):
    today = date.fromisoformat(request.url.removeprefix("/days/"))
    days = (f"/days/{today + timedelta(step)}" for step in (-7, -1, 1, 7))
    return page(*days, title=f"{today:%A, %d %B %Y}", text="No events.")


def advice(project):
    return project.json("summary.json")["suggestedExcludes"]


def test_advice_is_in_the_log_the_summary_and_the_report_and_can_be_pasted(project):
    said = project.run({"/": page(*TEAS), "/tea/*": tea}, maxPages=100, exclude=["/admin"])
    assert advice(project) == ["re:[?&]view="]
    assert "120 of 133 URLs" in said
    assert "Reached maxPages" in said
    assert "Raise it" not in said
    report = (project.output / "report.html").read_text()
    pasted = yaml.safe_load(html.unescape(re.search(r'excludes">(.*?)</pre>', report, re.S)[1]))
    assert pasted == {"exclude": ["/admin", "re:[?&]view="]}
    project.run(**pasted)
    assert (project.links, advice(project)) == (sorted(["/", *TEAS]), [])


@pytest.mark.parametrize("has_event", [False, True])
def test_a_calendar_is_a_trap_unless_a_day_has_text_of_its_own(project, has_event):
    routes = {"/": page("/days/2030-01-01", text="Welcome"), "/days/*": day}
    if has_event:
        routes["/days/2030-01-09"] = page(title="Wednesday", text="A tasting of first flushes.")
    project.run(routes, maxPages=120)
    assert advice(project) == ([] if has_event else ["/days/"])


def month_grid(today):
    return calendar.HTMLCalendar().formatmonth(today.year, today.month)


def week(today):
    end = today + timedelta(6)
    return f"Week {today:%V}: {today:%b %d} to {end:%d %B %Y}, until {end}. Open from 9 to 17."


@pytest.mark.parametrize(
    ("text", "is_empty"),
    [
        (lambda today: f"High {today.toordinal() * 7 % 11 + 15} degrees, low 7 degrees.", False),
        (lambda today: f"{today.toordinal() % 4 + 1500} visitors.", False),
        (month_grid, True),
        (week, True),
    ],
)
def test_numbers_on_a_dated_page_are_content_unless_they_are_dates(project, text, is_empty):
    def dated(request):
        today = date.fromisoformat(request.url.removeprefix("/days/"))
        return Reply(f"<title>{today}</title><main><div>{text(today)}</div></main>")

    days = (f"/days/{date(2030, 1, 1) + timedelta(step * 3)}" for step in range(110))
    project.run({"/": page(*days, text="Welcome"), "/days/*": dated}, maxPages=60)
    assert advice(project) == (["/days/"] if is_empty else [])


def test_a_long_run_is_advised_early(project, site):
    site.routes = {"/": page("/days/2030-01-01", text="Welcome"), "/days/*": day}
    project.configure(delay=2)
    process = project.start("run")
    eventually(lambda: "/days/" in project.log)
    assert process.poll() is None


def test_lists_that_are_the_only_way_to_pages_stay(project):
    def listing(request):
        only_here = ["/rare"] * (number_in(request) == 77)
        return page(*only_here, title=request.url, head=NOINDEX)

    lists = [f"/list?page={number}" for number in range(110)]
    project.run({"/": page(*lists), "/list*": listing, "/rare": page(title="Rare", text="Oolong")})
    assert advice(project) == []


@pytest.mark.parametrize(
    "head",
    [
        "",
        NOINDEX,  # a staging site
        "<link rel=canonical href=https://live.test/>",
        "<link rel=canonical href=/>",
    ],
)
def test_pages_with_one_title_that_differ_in_a_number_are_content(project, head):
    def item(request):
        return page(text=f"Costs {number_in(request) * 7 + 200}.", head=head)

    items = [f"/item?id={number}" for number in range(110)]
    said = project.run({"/": page(*items, head=head), "/item*": item}, maxPages=60)
    assert advice(project) == []
    assert "Raise it" in said


def test_downloads_are_content(project):
    files = [f"/get?file={number}" for number in range(110)]
    project.run({"/": page(*files), "/get*": Reply("%PDF-", type="application/pdf")})
    assert advice(project) == []
