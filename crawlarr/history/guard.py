"""Hold back a run that lost too much of the site to be believed."""

import hashlib
from dataclasses import dataclass

from crawlarr.history.comparison import Comparison
from crawlarr.model.enums import LIMITS, OUT_OF_TIME, Reason, RunState, Verdict
from crawlarr.store import grace
from crawlarr.store.database import Database
from crawlarr.store.runs import Run, Runs

RUNS_TO_BELIEVE = 3


@dataclass(frozen=True)
class Loss:
    """How many live pages a run lost, and whether that holds it back."""

    live_before: int = 0
    proven: int = 0  # gone, moved or unlinked
    unproven: int = 0  # unverified, or cut off by maxDuration
    fingerprint: str = ""
    streak: int = 0
    held: bool = False


def is_too_much(lost: int, live: int, max_shrink: float) -> bool:
    if max_shrink >= 100:
        return False
    return (lost >= 10 and lost * 100 > max_shrink * live) or (lost >= 3 and lost * 3 >= live * 2)


def assess(db: Database, published: Run | None, run: Run, max_shrink: float) -> Loss:
    if published is None or published.scope != run.scope:
        return Loss()
    comparison, runs = Comparison(db, published, run), Runs(db)
    history = comparison.history
    # A page that was unsure in an accepted run, or has been for a week, was given up already.
    unsure_after = max(runs.last_accepted_at(), grace.cutoff(published.started_at))
    crowded_out = Reason.MAX_PAGES in history.reasons(run.id)
    proven, unproven, fingerprint = 0, 0, hashlib.sha256()
    for url_id, version in history.no_longer_live(published.id, run.id, unsure_after):
        if (
            version is None
            or version.verdict is Verdict.UNVERIFIED
            or version.reason in OUT_OF_TIME
        ):
            unproven += 1
        elif version.reason in LIMITS or (
            version.verdict is Verdict.LIVE
            and (crowded_out or comparison.is_duplicate(url_id, version))
        ):
            continue
        else:
            proven += 1
            fingerprint.update(url_id.to_bytes(4))
    live = history.count_live(published.id, unsure_after)
    if not is_too_much(proven + unproven, live, max_shrink):
        return Loss(live, proven, unproven)
    last, streak = runs.last_finished(), 0
    if not is_too_much(unproven, live, max_shrink):
        same = last and last.state is RunState.HELD and last.loss == fingerprint.hexdigest()
        streak = last.streak + 1 if last and same else 1
    return Loss(live, proven, unproven, fingerprint.hexdigest(), streak, streak < RUNS_TO_BELIEVE)
