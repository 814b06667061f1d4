"""What a person at a terminal sees of a run: live progress, then a summary."""

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from crawlarr import logs
from crawlarr.model.progress import Progress
from crawlarr.service.jobs import Job
from crawlarr.text import counted, printable

if TYPE_CHECKING:
    from rich.status import Status


def _line(label: str, progress: Progress) -> str:
    rate = progress.done / max(time.monotonic() - progress.started, 0.001)
    return (
        f"{label}: {progress.stage}  hop {progress.hop}  {progress.done:,} done  "
        f"{progress.queued:,} queued  {rate:,.1f}/s  {counted(progress.errors, 'error')}"
    )


class Display:
    def __init__(self) -> None:
        self._status: Status | None = None

    def __enter__(self) -> Self:
        if logs.is_console() and sys.stderr.isatty():
            from rich.console import Console

            self._status = Console(stderr=True, soft_wrap=True).status("starting")
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._status:
            self._status.stop()

    def show(self, jobs: Sequence[Job]) -> None:
        if self._status:
            from rich.text import Text

            shown = [job for job in jobs if job.control.progress.stage != "waiting"]
            lines = [_line(job.site.label, job.control.progress) for job in shown]
            if waiting := len(jobs) - len(shown):
                lines.append(f"{counted(waiting, 'site')} waiting")
            self._status.update(Text("\n".join(lines)))

    def summarise(self, jobs: Sequence[Job]) -> None:
        for job in jobs if logs.is_console() else ():
            if job.outcome is None or job.outcome.state != "published":
                continue
            summary = job.outcome.summary
            counts = summary["counts"]
            changes = ", ".join(f"{count:,} {kind}" for kind, count in summary["changes"].items())
            rows = {
                "Broken links": f"{counts['brokenLinks']:,}"
                + " (broken.csv)" * bool(counts["brokenLinks"]),
                "Unverified": counts["unverified"] and f"{counts['unverified']:,} (pages.csv)",
                "Skipped": ", ".join(f"{n:,} {reason}" for reason, n in summary["skipped"].items()),
                "Changes": changes
                or ("none" if summary["comparedWith"] else "none: the first run"),
                "Limit reached": ", ".join(summary["limitsReached"]),
                "Files": f"{job.site.output_dir}/ (links.txt, sitemap.csv, report.html and more)",
            }
            print(
                f"\n{job.site.label}: {counted(counts['pages'], 'page')} in "
                f"{summary['seconds']:.1f} s"
            )
            for name, value in rows.items():
                if value:
                    print(f"  {name:<14}{printable(value)}")
