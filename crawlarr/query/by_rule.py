"""A run's findings as people read them: rule by rule."""

from typing import NamedTuple

from crawlarr.audit import RULES, Rule
from crawlarr.model.enums import FindingState, Severity
from crawlarr.query.findings import FindingRow
from crawlarr.query.snapshot import Snapshot


class RuleFindings(NamedTuple):
    """The findings of one rule that are listed together: how many, and the first."""

    rule: Rule
    severity: Severity
    state: FindingState
    total: int
    rows: list[FindingRow]


def findings_by_rule(snapshot: Snapshot, state: FindingState, most: int) -> list[RuleFindings]:
    """Worst first."""
    findings = snapshot.findings
    return [
        RuleFindings(
            RULES[tally.rule],
            tally.severity,
            state,
            total,
            list(findings.rows([tally.rule], [tally.severity], [state], most, widest_first=True)),
        )
        for tally in findings.tally()
        if (total := getattr(tally, state))
    ]
