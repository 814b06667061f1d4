"""A process that is killed leaves a status that says `running`."""

from crawlarr.config.models import Site
from crawlarr.model.enums import RunState
from crawlarr.reports.status import Status, read_status
from crawlarr.store.lock import is_locked


def noticing_death(site: Site, status: Status | None) -> Status | None:
    if not (status and status.state is RunState.RUNNING and is_locked(site.state_path) is False):
        return status
    if (again := read_status(site.output_dir)) != status:  # it ended as we looked
        return again
    message = "The process died; the next run resumes."
    update = {"state": RunState.INTERRUPTED, "message": message, "progress": None}
    return status.model_copy(update=update)
