"""The note that a daemon keeps in each site's folder, for `crawlarr status` to read."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, ValidationError

from crawlarr.config.models import Site
from crawlarr.errors import CrawlarrError
from crawlarr.model.summary import JsonModel
from crawlarr.reports import folder

_FILE_NAME = ".daemon.json"


class Plan(JsonModel):
    """The next run's time, and as much of the last good config as `status` needs."""

    name: str | None
    base_url: str
    schedule: str
    quick_schedule: str | None = None
    timezone: str | None
    next_run_at: AwareDatetime

    def site(self, output: Path) -> Site:
        settings = self.model_dump(by_alias=True, exclude={"next_run_at"}, exclude_none=True)
        return Site.model_validate(settings).model_copy(update={"output_dir": output})


def post_plan(site: Site, due: float) -> None:
    """A failure here has a cause that the site's run reports."""
    settings = {name: getattr(site, name) for name in Plan.model_fields.keys() - {"next_run_at"}}
    plan = Plan(**settings, next_run_at=datetime.fromtimestamp(int(due), UTC))
    with suppress(OSError, CrawlarrError):
        if not site.output_dir.is_dir():
            folder.prepare(site.output_dir, site.state_path)
        folder.replace_file(site.output_dir / _FILE_NAME, plan.model_dump_json(by_alias=True))


def withdraw_plan(site: Site) -> None:
    with suppress(OSError):
        (site.output_dir / _FILE_NAME).unlink()


def read_plan(output: Path) -> Plan | None:
    try:
        return Plan.model_validate_json((output / _FILE_NAME).read_bytes())
    except (OSError, ValidationError):
        return None
