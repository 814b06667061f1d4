"""Why a URL is in the sitemap, or why not."""

from collections.abc import Iterator

from crawlarr import limits
from crawlarr.config.models import Site
from crawlarr.errors import CrawlarrError
from crawlarr.history.changes import outcome
from crawlarr.reports.tables import shown_reason
from crawlarr.store import records
from crawlarr.store.database import Database
from crawlarr.store.history import History
from crawlarr.store.records import State
from crawlarr.store.runs import Runs
from crawlarr.store.urls import Urls
from crawlarr.text import iso
from crawlarr.web import urls
from crawlarr.web.scope import Filters


def explanation(db: Database, site: Site, address: str) -> Iterator[str]:
    runs = [run for run in reversed(Runs(db).all()) if run.state == "published"]
    if not runs:
        raise CrawlarrError("no run has been published yet; `crawlarr status` says why")
    history, ids, run = History(db), Urls(db), runs[-1].id
    text = urls.Cleaner(site.keep_query, site.ignore_params).clean(address)
    url = ids.find(text) or 0
    state = history.state(url, run)
    yield text + (" (without the parameters that are dropped)" if text != address else "")
    if state is None:
        yield (
            f"  Not in sitemap.csv: run {run} met no link, redirect or sitemap entry that "
            "leads to it."
        )
        if reached := runs[-1].summary["limitsReached"]:
            yield f"  It may lie beyond a limit that the run reached: {', '.join(reached)}."
        if not site.sitemap:
            yield "  If only the site's own sitemap lists it, set `sitemap: true`."
    else:
        yield from (f"  {line}" for line in _verdict(site, text, state, history, ids, url))
        yield from _chain(history, ids, url, state, run)
    states = [(each, history.state(url, each.id)) for each in runs]
    if any(state for _, state in states):
        yield from ("", "Over the kept runs:")
        for each, then in states:
            yield f"  {each.id:>5}  {iso(each.started_at)}  {_short(then)}"


def _short(state: State | None) -> str:
    if state is None or state.reason == records.UNREACHED:
        return "not met"
    if state.reason == records.UNMET:
        return f"not linked; {outcome(state)}"
    if state.reason == records.SCOPE and state.verdict:
        return f"external; {outcome(state)}"
    return f"skipped: {shown_reason(state.reason)}" if state.reason else outcome(state)


def _verdict(
    site: Site, text: str, state: State, history: History, ids: Urls, url: int
) -> Iterator[str]:
    if state.listed and state.verdict == records.LIVE:
        yield (
            "In sitemap.csv: it answered "
            f"{state.status}{f' ({state.error})' if state.error else ''}."
        )
    elif state.listed:
        yield (
            "In sitemap.csv for up to seven days, though it could not be checked: "
            f"{outcome(state)}."
        )
    elif state.reason:
        yield f"Not in sitemap.csv ({shown_reason(state.reason)}): {_rule(site, text, state)}."
        if state.reason == records.SCOPE and state.verdict:
            yield f"Checked as an external link, it is {state.verdict} ({outcome(state)})."
    elif state.verdict == records.REDIRECT and state.target:
        yield (
            "In links.txt, but not in sitemap.csv: it redirects to "
            f"{ids.text(state.target)} ({outcome(state)})."
        )
    else:
        yield f"In links.txt, but not in sitemap.csv: it is {state.verdict} ({outcome(state)})."
    if state.listed and state.content:
        facts = history.facts(state.content)
        if facts.noindex:
            yield "Not in sitemap.xml: it says noindex."
        elif facts.canonical not in (None, url):
            yield f"Not in sitemap.xml: its canonical is {ids.text(facts.canonical or 0)}."


def _rule(site: Site, text: str, state: State) -> str:
    if state.reason == records.EXCLUDED:
        return _filter(site, text)
    return {
        records.INVALID: "it is not a valid http(s) URL",
        records.SCOPE: f"it is outside {site.base_url} by matchType {site.match_type}",
        records.PRIVATE: "it is at a private address, and allowPrivateHosts is off",
        records.TRAP: f"it repeats path segments, is over {limits.URL_LENGTH:,} characters long, "
        f"or lies past {limits.REDIRECTS} redirects",
        records.VARIANTS: (
            f"its path has more queries than maxQueryVariants ({site.max_query_variants})"
        ),
        records.MAX_HOPS: f"it is {state.hops} hops away, and maxHops is {site.max_hops}",
        records.DEPTH_LIMIT: f"it takes more links to reach than depthLimit ({site.depth_limit})",
        records.ROBOTS: state.error or "robots.txt forbids it, or could not be read",
        records.MAX_PAGES: f"nearer pages filled maxPages ({site.max_pages})",
        records.UNMET: f"nothing leads to it any more; asked directly, it gave {outcome(state)}",
    }.get(state.reason or "", "maxDuration ran out before its turn")


def _filter(site: Site, text: str) -> str:
    target = urls.split(text).target
    for pattern in site.exclude:
        if Filters((), [pattern], defaults=False).reject(text, target):
            return f"it matches the `exclude` pattern {pattern}"
    if Filters((), (), site.default_excludes).reject(text, target):
        return "it looks like a link that presses a button; see defaultExcludes"
    if Filters(site.include, (), defaults=False).reject(text, target):
        return f"it matches no `include` pattern ({', '.join(site.include)})"
    return "a filter matched it then, and none does now"


def _chain(history: History, ids: Urls, url: int, state: State, run: int) -> Iterator[str]:
    if state.hops is None:
        return
    by_clicks = state.clicks is not None
    chain, step = [url], state
    while (source := step.clicked_on if by_clicks else step.found_on) and source not in chain:
        chain.append(source)
        if (earlier := history.state(source, run)) is None:  # a sitemap
            break
        step = earlier
    yield ""
    yield (
        "Shortest chain of links:"
        if by_clicks
        else "No links lead to it from baseUrl. From a sitemap:"
    )
    for number, link in enumerate(reversed(chain)):
        yield f"  {'-> ' if number else ''}{ids.text(link)}"
