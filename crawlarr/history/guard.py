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
    """How many live pages a run lost."""

    live_before: int = 0
    proven: int = 0  # gone, moved or unlinked
    unproven: int = 0  # unverified, or cut off by maxDuration
    fingerprint: str = ""  # of those that are proven lost
    dropped: int = 0  # left out by new scope settings, which is no loss


@dataclass(frozen=True)
class Judgement:
    """What the guard makes of a loss."""

    loss: Loss = Loss()
    is_held: bool = False
    streak: int = 0  # runs in a row with this proven loss. An outage starts none
    streak_since: float = 0


def is_too_much(lost: int, live: int, max_shrink: float) -> bool:
    if max_shrink >= 100:
        return False
    return (lost >= 10 and lost * 100 > max_shrink * live) or (lost >= 3 and lost * 3 >= live * 2)


def judge(db: Database, run: Run, loss: Loss, max_shrink: float, accept_after: float) -> Judgement:
    if not is_too_much(loss.proven + loss.unproven, loss.live_before, max_shrink):
        return Judgement(loss)
    if is_too_much(loss.unproven, loss.live_before, max_shrink):
        return Judgement(loss, is_held=True)
    last, streak, since = Runs(db).last_finished(), 1, run.started_at
    if last and last.state is RunState.HELD and last.streak and last.loss == loss.fingerprint:
        streak, since = last.streak + 1, last.streak_since
    is_believed = streak >= RUNS_TO_BELIEVE and max(run.started_at - since, 0) >= accept_after
    return Judgement(loss, not is_believed, streak, since)


def loss_since(db: Database, published: Run, run: Run) -> Loss:
    comparison, runs = Comparison(db, published, run), Runs(db)
    history = comparison.history
    # A page that was unsure in an accepted run, or has been for a week, was given up already.
    unsure_after = max(runs.last_accepted_at(), grace.cutoff(published.started_at))
    if published.scope != run.scope:
        return Loss()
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
    return Loss(live, proven, unproven, fingerprint.hexdigest())
