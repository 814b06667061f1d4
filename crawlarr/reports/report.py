"""report.html: one file that works offline."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from importlib import resources
from itertools import islice

import jinja2
from markupsafe import Markup

from crawlarr.config.models import Site
from crawlarr.history import kinds
from crawlarr.history.text import words
from crawlarr.model.enums import RunState, Verdict
from crawlarr.model.summary import Summary
from crawlarr.query.audit import ROWS, Audit
from crawlarr.query.changes import ChangeRow, Fold
from crawlarr.query.snapshot import Snapshot
from crawlarr.reports.status import overdue_at
from crawlarr.text import counted, iso
from crawlarr.web import media, urls

TABLE_ROWS = 200_000  # more would make the file slow to open
_BARS, _FOLDED_ROWS = 12, 20
_COUNTED_ANYWAY = (kinds.gone.id, kinds.newly_broken.id, kinds.unverified.id)


def _asset(name: str) -> str:
    return (resources.files(__package__) / "html" / name).read_text("utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # it is used once, and optimizing takes longer than that
    )
    environment.filters |= {"number": "{:,}".format, "counted": counted, "iso": iso}
    environment.filters["quoted"] = json.dumps
    environment.globals |= {"Verdict": Verdict, "marked": words.marked}
    environment.tests["web_url"] = urls.is_web_url
    return environment.from_string(_asset("report.html.j2"))


def report_html(site: Site, snapshot: Snapshot, summary: Summary) -> Iterator[str]:
    audit, origin = Audit(snapshot), urls.split(snapshot.landing()).origin
    statuses, types, depths = audit.distributions()
    labels: Counter[str] = Counter()
    for media_type, count in types.items():
        labels[media.label(media_type)] += count
    finished = datetime.fromisoformat(summary.finished_at).timestamp()
    script = _asset("report.js") + _asset("freshness.js")
    return _template().generate(
        site=site,
        summary=summary,
        origin=origin,
        overdue_at=overdue_at(site, finished, summary.seconds),
        audit=audit,
        verdict=_verdict(summary, snapshot.count_unmuted_broken_links()),
        changes=[
            (kind, summary.changes[kind.id], _folds(snapshot, kind.id))
            for kind in kinds.worst_first()
            if kind.id in summary.changes
        ],
        runs=[*audit.earlier_runs(), (summary.started_at, summary.counts.pages)][-60:],
        statuses=_bars(
            [
                (str(s or "no answer"), statuses[s])
                for s in sorted(statuses, key=lambda s: s or 1000)
            ]
        ),
        types=_bars(labels.most_common()),
        depths=_bars(
            [("orphan", depths[None])] * (None in depths)
            + [(str(depth), depths[depth]) for depth in sorted(d for d in depths if d is not None)]
        ),
        table=_table(audit, origin),
        table_rows=TABLE_ROWS,
        style=Markup(_asset("report.css")),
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


def _bars(bars: list[tuple[str, int]]) -> list[tuple[str, int]]:
    if len(bars) <= _BARS:
        return bars
    return [*bars[: _BARS - 1], ("the rest", sum(count for _, count in bars[_BARS - 1 :]))]


def _table(audit: Audit, origin: str) -> Iterator[Markup]:
    """The rows as JSON, in pieces. Without a `<`, no text can end the script element."""
    rows, own = audit.table(TABLE_ROWS), origin + "/"
    comma = ""
    while batch := [
        (
            url[len(origin) :] if url.startswith(own) else url,
            status,
            title,
            "" if kind is None else media.label(kind),
            *rest,
        )
        for url, status, title, kind, *rest in islice(rows, 1000)
    ]:
        text = json.dumps(batch, ensure_ascii=False, separators=(",", ":"))
        yield Markup(comma + text[1:-1].replace("<", "\\u003c"))
        comma = ","
