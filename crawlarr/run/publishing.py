"""Judge a recorded run, and put its files in place or hold them back.

The files move first and the run is marked last. A process killed in between leaves an unfinished
run, which the next one resumes and publishes again.
"""

from crawlarr.config.models import Site
from crawlarr.history import guard
from crawlarr.history.changes import Comparison
from crawlarr.reports import folder
from crawlarr.reports.outputs import write_outputs
from crawlarr.reports.summary import Summary, describe
from crawlarr.run.custody import Custody
from crawlarr.store.database import Database
from crawlarr.store.history import History
from crawlarr.store.records import Run
from crawlarr.store.results import Results
from crawlarr.store.runs import Runs


def judge_and_publish(db: Database, custody: Custody, run: Run, effort: Summary) -> Summary:
    site, published = custody.site, Runs(db).published()
    results = _results(db, run)
    summary = describe(site, results, History(db).reasons(run.id), effort)
    summary["comparedWith"] = published.id if published else None
    if published and published.scope != run.scope:
        summary["warnings"].append(
            "The scope settings changed, so pages that came or left with them are not reported."
        )
    loss = guard.assess(db, published, run, site.max_shrink)
    summary["state"] = "held" if loss.held else "published"
    if loss.held:
        summary["message"] = _held_message(site, loss)
    elif loss.streak:
        summary["warnings"].append(
            f"Published with {loss.proven:,} pages lost, as {loss.streak} runs in a row "
            "agree on it."
        )
    _install(db, custody, run, results, summary, loss)
    return summary


def publish_held(db: Database, custody: Custody, run: Run) -> Summary:
    Runs(db).abandon_unfinished()  # it was crawled against the run that is replaced now
    summary = {key: value for key, value in run.summary.items() if key != "message"}
    summary |= {"state": "published", "accepted": True}
    _install(db, custody, run, _results(db, run), summary, guard.Loss())
    return summary


def _results(db: Database, run: Run) -> Results:
    published = Runs(db).published()
    return Results(db, run.id, Comparison(db, published, run).rows() if published else [])


def _install(
    db: Database, custody: Custody, run: Run, results: Results, summary: Summary, loss: guard.Loss
) -> None:
    site, runs = custody.site, Runs(db)
    with folder.staging(site.output_dir, custody.workbench) as staging:
        write_outputs(staging, site, results, summary)
        custody.confirm()
        db.watch(None)  # from here on, finishing is quicker than stopping
        runs.finish(
            run.id, summary["state"], summary, loss.fingerprint, loss.streak, "accepted" in summary
        )
        staging.install(loss.held)
    db.commit()


def _held_message(site: Site, loss: guard.Loss) -> str:
    command = f"crawlarr accept --site {site.name}" if site.name else "crawlarr accept"
    return (
        f"Held back: {loss.proven + loss.unproven:,} of {loss.live_before:,} live pages were lost "
        f"({loss.proven:,} gone, moved or unlinked; {loss.unproven:,} could not be checked), more "
        f"than maxShrink allows. The earlier output stands, and this run's files are in "
        f"{site.output_dir / folder.HELD}. If the loss is real, publish it with `{command}`."
    )
