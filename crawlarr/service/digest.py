"""The one message that a run may send."""

from dataclasses import dataclass, replace
from typing import Any

from crawlarr.config.models import Site
from crawlarr.model.enums import RunState
from crawlarr.reports.folder import HELD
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


def compose(site: Site, outcome: Outcome, events: list[str]) -> Digest:
    summary = outcome.summary
    counts, examples = (summary.changes, summary.examples) if summary else ({}, {})
    headlines = [f"{counts[e]:,} {e}" if e in counts else _HEADLINES.get(e, e) for e in events]
    title = f"Crawlarr, {site.label}: {', '.join(headlines)}"
    lines = [outcome.message]
    for kind, count in counts.items():
        lines += ["", f"{kind}: {count:,}"]
        lines += [
            f"- {row.url}" + (f" ({row.after})" if row.after else "") for row in examples[kind]
        ]
        if count > len(examples[kind]):
            lines.append(f"- and {count - len(examples[kind]):,} more")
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
