"""The one message that a run may send."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from crawlarr.config.models import Site
from crawlarr.history.kinds import KINDS, template, worst_first
from crawlarr.model.enums import RunState
from crawlarr.model.summary import Summary
from crawlarr.reports.folder import HELD
from crawlarr.reports.wording import amount, line
from crawlarr.run import Outcome
from crawlarr.text import printable

_HEADLINES = {
    "failed": "the run failed",
    "held": "a run was held back",
    "recovered": "back to normal",
}


@dataclass(frozen=True)
class Digest:
    """A message, as text and as the webhook's JSON."""

    title: str
    text: str
    payload: dict[str, Any]


def _headlines(events: list[str], counts: dict[str, int]) -> Iterator[str]:
    yield from (_HEADLINES.get(event, event) for event in events if event not in KINDS)
    # A change of the template within the main text is an `edited` event too, but has no such row.
    shown = {event if event in counts else template.id for event in events if event in KINDS}
    yield from (amount(kind.id, counts[kind.id]) for kind in worst_first() if kind.id in shown)


def _change_lines(summary: Summary) -> Iterator[str]:
    for kind in worst_first():
        if count := summary.changes.get(kind.id):
            changes = summary.highlights[kind.id]
            if changes[0].rows == count > 1:  # this line says it all, and needs no heading
                yield from ("", line(kind.id, changes[0]))
                continue
            yield from ("", amount(kind.id, count))
            yield from (f"- {line(kind.id, change)}" for change in changes)
            if (rest := count - sum(change.rows for change in changes)) > 0:
                yield f"- and {rest:,} more"


def compose(site: Site, outcome: Outcome, events: list[str]) -> Digest:
    summary = outcome.summary
    counts = summary.changes if summary else {}
    title = f"Crawlarr, {site.label}: {', '.join(_headlines(events, counts))}"
    lines = [outcome.message, *(_change_lines(summary) if summary else ())]
    report = None
    if site.public_url and summary:
        folder = f"{HELD}/" if outcome.state is RunState.HELD else ""
        report = f"{site.public_url}{folder}report.html"
        lines += ["", f"Report: {report}"]
    text = "\n".join(map(printable, lines))
    payload = {
        "site": site.label,
        "baseUrl": site.base_url,
        "state": outcome.state,
        "events": events,
        "title": title,
        "text": f"{title}\n{text}",
        "message": outcome.message,
        "run": summary.run if summary else None,
        "counts": summary.counts.as_json() if summary else {},
        "changes": counts,
        "examples": summary.as_json()["examples"] if summary else {},
        "reportUrl": report,
    }
    return Digest(title, text, payload)


def compose_test(site: Site) -> Digest:
    outcome = Outcome(RunState.PUBLISHED, 0, "This is a test. Crawlarr's messages reach you.")
    digest = compose(site, outcome, ["test"])
    return replace(digest, payload=digest.payload | {"state": "test"})
