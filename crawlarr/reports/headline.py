"""A run's verdict in a few words, and the colour that goes with them."""

from collections.abc import Mapping
from typing import NamedTuple

from crawlarr.history import kinds
from crawlarr.history.kinds import Tone
from crawlarr.model.enums import RunState, Severity, SiteVerdict
from crawlarr.model.summary import Summary
from crawlarr.text import counted

Findings = Mapping[Severity, int]


class Headline(NamedTuple):
    """What a page on a run starts with."""

    tone: Tone
    text: str
    caveat: str  # what the verdict cannot speak for


def headline(summary: Summary) -> Headline:
    if summary.state is RunState.HELD:
        return Headline(Tone.BAD, "This run was held back", "")
    new = summary.new_findings if has_memory(summary) else {}
    tone, text = verdict_in_words(summary.verdict, summary.findings, new, summary.changes)
    return Headline(tone, text, _caveat(summary))


def verdict_in_words(
    verdict: SiteVerdict | None, findings: Findings, new: Findings, changes: Mapping[str, int]
) -> tuple[Tone, str]:
    if verdict is SiteVerdict.ERROR:
        return Tone.BAD, _findings(Severity.ERROR, findings, new)
    if verdict is SiteVerdict.WARNING:
        return Tone.WARN, _warnings(findings, new, changes)
    return Tone.GOOD, "All is well"


def has_memory(summary: Summary) -> bool:
    """Without an earlier run or a baseline all findings are new, which is no news."""
    return bool(summary.compared_with) or summary.findings != summary.new_findings


def _findings(severity: Severity, findings: Findings, new_findings: Findings) -> str:
    total, new = findings.get(severity, 0), new_findings.get(severity, 0)
    if new == total:
        return counted(total, f"new {severity}")
    return counted(total, severity) + (f", {new:,} of them new" if new else "")


def _warnings(findings: Findings, new: Findings, changes: Mapping[str, int]) -> str:
    alarms = [
        kind.amount(changes[kind.id])
        for kind in kinds.worst_first()
        if kind.is_alarm and kind.id in changes
    ]
    if findings.get(Severity.WARNING):
        warnings = _findings(Severity.WARNING, findings, new)
        # A newly broken link that is no error is one of the warnings.
        twice = kinds.newly_broken.amount(changes.get(kinds.newly_broken.id, 0))
        return ", ".join([*(alarm for alarm in alarms if alarm != twice), warnings])
    return ", ".join(alarms) or "Worth a look"


def _caveat(summary: Summary) -> str:
    if summary.suggested_excludes:
        return "Most of the crawl is a trap."
    if summary.limits_reached or summary.counts.script_shells:
        return "The map may not be whole."
    if unverified := summary.counts.unverified:
        return f"{counted(unverified, 'URL')} could not be checked."
    return ""
