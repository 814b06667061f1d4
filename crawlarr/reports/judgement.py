"""The guard's judgement, in the summary's words."""

import math

from crawlarr.config.models import Site
from crawlarr.history.guard import RUNS_TO_BELIEVE, Judgement, is_too_much
from crawlarr.model.enums import RunState
from crawlarr.model.summary import Summary
from crawlarr.reports.folder import HELD
from crawlarr.text import counted, iso


def with_judgement(site: Site, summary: Summary, judgement: Judgement) -> Summary:
    loss = judgement.loss
    summary = summary.model_copy(update={"dropped": loss.dropped}, deep=True)
    if loss.dropped:
        summary.warnings.append(
            f"The new scope settings leave out {counted(loss.dropped, 'page')} of the last run."
        )
    if is_too_much(loss.dropped, loss.dropped + loss.live_before, site.max_shrink):
        summary.happened.append("scope")
    if judgement.is_held:
        message = _held_message(site, judgement)
        return summary.model_copy(update={"state": RunState.HELD, "message": message})
    if judgement.streak:
        summary.warnings.append(
            f"Published with {loss.proven:,} pages lost, as {judgement.streak} runs in a row "
            "agree on it."
        )
        return summary.model_copy(update={"agreed_loss": loss.proven})
    return summary


def _held_message(site: Site, judgement: Judgement) -> str:
    loss = judgement.loss
    command = f"crawlarr accept --site {site.name}" if site.name else "crawlarr accept"
    return (
        f"Held back: {loss.proven + loss.unproven:,} of {loss.live_before:,} live pages were lost "
        f"({loss.proven:,} gone, moved or unlinked; {loss.unproven:,} could not be checked), more "
        f"than maxShrink allows. The earlier output stands, and this run's files are in "
        f"{site.output_dir / HELD}. If the loss is real, publish it with `{command}`. "
        f"{_outlook(site, judgement)}"
    )


def _outlook(site: Site, judgement: Judgement) -> str:
    if is_too_much(judgement.loss.unproven, judgement.loss.live_before, site.max_shrink):
        return "It will not publish itself while so many pages cannot be checked."
    if math.isinf(site.accept_after):
        return "It will never publish itself, as acceptAfter says."
    left = RUNS_TO_BELIEVE - judgement.streak
    runs = "the next run finds" if left <= 1 else f"the next {left} runs find"
    if not site.accept_after:
        return f"It will publish itself if {runs} the same."
    due = iso(judgement.streak_since + site.accept_after)
    return (
        f"It will publish itself with a run from {due} on, if {runs} the same, and all until then."
    )
