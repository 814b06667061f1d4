"""status.json: the latest attempt, published or not."""

import json
from contextlib import suppress
from pathlib import Path

from pydantic import AwareDatetime, ValidationError

from crawlarr import clock
from crawlarr.config.models import Site
from crawlarr.model.enums import RunState
from crawlarr.model.summary import JsonModel
from crawlarr.reports.folder import replace_file

FILE_NAME = "status.json"
_MOST_SLACK = 3600


class Status(JsonModel):
    """The file's keys."""

    site: str
    base_url: str
    state: RunState
    message: str = ""
    exit_code: int | None = None
    started_at: AwareDatetime
    finished_at: AwareDatetime | None = None
    failures_in_a_row: int = 0
    last_success_at: AwareDatetime | None = None
    last_success_seconds: float = 0
    counts: dict[str, int] = {}  # of the published run, as in its summary.json

    def save(self, folder: Path, scratch: Path) -> None:
        """A failure here has a cause that the run itself reports."""
        with suppress(OSError):
            replace_file(folder / FILE_NAME, json.dumps(self.as_json(), indent=2) + "\n", scratch)


def read_status(folder: Path) -> Status | None:
    try:
        return Status.model_validate_json((folder / FILE_NAME).read_bytes())
    except (OSError, ValidationError):
        return None


def is_overdue(site: Site, status: Status | None, max_age: float | None = None) -> bool:
    if status is None or status.last_success_at is None:
        return True
    success = status.last_success_at.timestamp()
    if max_age is not None:
        return clock.now() > success + max_age
    due = site.timetable.after(success)
    # The run that is due needs time to finish, and a timer may start it late.
    slack = 2 * status.last_success_seconds + min(
        (site.timetable.after(due) - due) / 2, _MOST_SLACK
    )
    return clock.now() > due + slack
