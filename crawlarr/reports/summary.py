"""summary.json: the counts of a run, and what its user should know."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from crawlarr.config.models import Change, Site
from crawlarr.reports.tables import shown_reason
from crawlarr.store import records
from crawlarr.store.results import Results
from crawlarr.text import counted

Summary = dict[str, Any]
EXAMPLES = 10
_DEEP = 50


def describe(site: Site, results: Results, reasons: dict[str, int], effort: Summary) -> Summary:
    """`effort` is what only the crawl knows: its times, traffic and warnings."""
    counts, changes = results.counts(), results.change_counts()
    skipped: Counter[str] = Counter()
    for reason, count in sorted(reasons.items()):
        if reason not in (records.UNMET, records.UNREACHED):
            skipped[shown_reason(reason)] += count
    reached = {limit: reasons[limit] for limit in records.LIMITS if limit in reasons}
    reached = dict.fromkeys(effort["limitsReached"], 0) | reached
    hints = [_limit_hint(limit, count) for limit, count in reached.items()]
    failed_on = [
        kind
        for kind in site.fail_on
        if (counts["brokenLinks"] if kind == "broken" else kind in changes)
    ]
    return effort | {
        "counts": counts | effort["counts"],
        "skipped": dict(skipped),
        "limitsReached": list(reached),
        "warnings": [*hints, *_hints(site, results, counts, reasons), *effort["warnings"]],
        "changes": {str(kind): changes[kind] for kind in Change if kind in changes},
        "examples": {
            str(kind): [
                {"url": url, "before": before, "after": after}
                for _, url, before, after in results.changes(kind, EXAMPLES)
            ]
            for kind in Change
            if kind in changes
        },
        "failOn": failed_on,
    }


def _limit_hint(limit: str, left_out: int) -> str:
    effect = f" and left out {counted(left_out, 'URL')} (see skipped.csv)" if left_out else ""
    return f"Reached {limit}{effect}. Raise it to crawl more."


def _hints(
    site: Site, results: Results, counts: dict[str, int], reasons: dict[str, int]
) -> Iterator[str]:
    if (
        counts["pages"] == 1
        and reasons.get(records.SCOPE)
        and not reasons.keys() & set(records.LIMITS)
    ):
        yield (
            f"Only one page was found: {counted(reasons[records.SCOPE], 'link')} led out of scope, "
            f"such as {results.example_skipped(records.SCOPE)}. If they belong to the site, "
            f"shorten baseUrl or widen matchType (now {site.match_type})."
        )
    if shells := counts["scriptShells"]:
        advice = (
            ", so links that JavaScript builds are missing. Set `render: auto` to find them."
            if site.render == "never"
            else " even in the browser. If links are missing, a script may have failed."
        )
        yield (
            f"{counted(shells, 'page')} {'looks' if shells == 1 else 'look'} like an empty script "
            f"shell{advice}"
        )
    if traps := reasons.get(records.TRAP):
        yield (
            f"Left out {counted(traps, 'URL')} that look like a trap, such as "
            f"{results.example_skipped(records.TRAP)[:200]}; see skipped.csv."
        )
    deep = "depth_limit" in site.model_fields_set and site.depth_limit > _DEEP
    if deep and records.DEPTH_LIMIT not in reasons:
        yield (
            f"depthLimit: {site.depth_limit} cut nothing. It counts links from the start, not "
            "pages; to cap the number of pages, set maxPages."
        )
