"""report.html: one file that works offline."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from markupsafe import Markup

from crawlarr.config.models import Site
from crawlarr.history import kinds
from crawlarr.model.enums import RunState, Severity, Verdict
from crawlarr.model.summary import Summary
from crawlarr.query import overview
from crawlarr.query.audit import ROWS, Audit
from crawlarr.query.changes import ChangeRow, Fold
from crawlarr.query.snapshot import Snapshot
from crawlarr.reports.status import overdue_at
from crawlarr.reports.templating import asset, environment, short_url
from crawlarr.text import counted
from crawlarr.web import media, urls

TABLE_ROWS = 200_000  # more would make the file slow to open
_BARS, _FOLDED_ROWS = 12, 100
_SCRIPTS = ("report.js", "backlinks.js", "table.js", "tree.js", "freshness.js")
_COUNTED_ANYWAY = (kinds.gone.id, kinds.newly_broken.id, kinds.unverified.id)


def report_html(site: Site, snapshot: Snapshot, summary: Summary) -> Iterator[str]:
    origin = urls.split(snapshot.landing()).origin
    finished = datetime.fromisoformat(summary.finished_at).timestamp()
    script = "".join(map(asset, _SCRIPTS))
    template = environment().get_template("report.html.j2")
    return template.generate(
        site=site,
        summary=summary,
        origin=origin,
        compared_with=snapshot.compared_with,
        overdue_at=overdue_at(site, finished, summary.seconds),
        audit=Audit(snapshot),
        Verdict=Verdict,
        verdict=_verdict(summary, summary.findings.get(Severity.ERROR, 0)),
        changes=[
            (kind, summary.changes[kind.id], _folds(snapshot, kind.id))
            for kind in kinds.worst_first()
            if kind.id in summary.changes
        ],
        runs=[*overview.pages_over_runs(snapshot), (summary.started_at, summary.counts.pages)],
        charts=_charts(overview.distributions(snapshot)),
        table=_json_items(_cells(row, origin) for row in overview.table(snapshot, TABLE_ROWS)),
        table_rows=TABLE_ROWS,
        style=Markup(asset("base.css") + asset("report.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _folds(snapshot: Snapshot, kind: str) -> list[tuple[Fold, list[ChangeRow]]]:
    """Each with the first of the rows that it stands for, if there are several."""
    changes = snapshot.changes
    return [
        (fold, changes.first(kind, _FOLDED_ROWS, fold.cause) if fold.cause else [])
        for fold in changes.folded(kind, ROWS)
    ]


def _verdict(summary: Summary, broken_links: int) -> tuple[str, str]:
    if summary.state is RunState.HELD:
        return "bad", "This run was held back"
    counts, gone = summary.counts, summary.changes.get(kinds.gone.id, 0)
    troubles = {
        f"{counted(gone, 'page')} gone": gone,
        counted(broken_links, "broken link"): broken_links,
        f"{counted(counts.unverified, 'URL')} unverified": counts.unverified,
    }
    troubles |= {
        kinds.KINDS[kind].amount(count): count
        for kind, count in summary.changes.items()
        if kinds.KINDS[kind].is_alarm and kind not in _COUNTED_ANYWAY
    }
    if found := [phrase for phrase, count in troubles.items() if count]:
        return "bad" if gone else "warn", ", ".join(found)
    if summary.suggested_excludes:
        return "warn", "No broken links, but most of the crawl is a trap"
    if summary.limits_reached or counts.script_shells:
        return "warn", "No broken links, but the map may not be whole"
    return "good", "All is well"


def _charts(found: overview.Distributions) -> dict[str, list[tuple[str, int]]]:
    statuses = [
        (f"{own} → {final}" if final else str(own or "no answer"), count)
        for (own, final), count in found.statuses.items()
    ]
    types: Counter[str] = Counter()
    for media_type, count in found.media_types.items():
        types[media.label(media_type)] += count
    depths = found.click_depths
    return {
        "URLs by status": _bars(sorted(statuses)),
        "Pages by type": _bars(types.most_common()),
        "Pages by clicks from the start": _bars(
            [("orphan", depths[None])] * (None in depths)
            + [(str(depth), depths[depth]) for depth in sorted(d for d in depths if d is not None)]
        ),
    }


def _bars(bars: list[tuple[str, int]]) -> list[tuple[str, int]]:
    if len(bars) <= _BARS:
        return bars
    return [*bars[: _BARS - 1], ("the rest", sum(count for _, count in bars[_BARS - 1 :]))]


def _cells(row: overview.TableRow, origin: str) -> tuple[object, ...]:
    """In the order in which report.js reads them."""
    cells = (
        short_url(row.url, origin),
        row.status,
        row.note,
        "" if row.media_type is None else media.label(row.media_type),
        row.clicks,
        row.inlinks,
        row.size,
        row.milliseconds,
    )
    if row.final_url:
        return (*cells, row.ends, row.final_status, short_url(row.final_url, origin))
    return cells if row.ends == Verdict.LIVE else (*cells, row.ends)


def _json_items(items: Iterator[object]) -> Iterator[Markup]:
    """The inside of a JSON array, in pieces. Without a `<`, no text can end the script element."""
    comma = ""
    while batch := list(islice(items, 1000)):
        text = json.dumps(batch, ensure_ascii=False, separators=(",", ":"))
        yield Markup(comma + text[1:-1].replace("<", "\\u003c"))
        comma = ","
