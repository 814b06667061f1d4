"""The one message that a run may send."""

from dataclasses import dataclass
from typing import Any

from crawlarr.config.models import Site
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
    title: str
    text: str
    payload: dict[str, Any]


def compose(site: Site, outcome: Outcome, events: list[str]) -> Digest:
    counts, examples = outcome.summary.get("changes", {}), outcome.summary.get("examples", {})
    headlines = [f"{counts[e]:,} {e}" if e in counts else _HEADLINES.get(e, e) for e in events]
    title = f"Crawlarr, {site.label}: {', '.join(headlines)}"
    lines = [outcome.message]
    for kind, count in counts.items():
        lines += ["", f"{kind}: {count:,}"]
        lines += [
            f"- {row['url']}" + (f" ({row['after']})" if row["after"] else "")
            for row in examples[kind]
        ]
        if count > len(examples[kind]):
            lines.append(f"- and {count - len(examples[kind]):,} more")
    report = None
    if site.public_url and outcome.summary:
        report = f"{site.public_url}{HELD + '/' if outcome.state == 'held' else ''}report.html"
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
        "run": outcome.summary.get("run"),
        "counts": outcome.summary.get("counts", {}),
        "changes": counts,
        "examples": examples,
        "reportUrl": report,
    }
    return Digest(title, text, payload)
