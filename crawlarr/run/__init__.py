"""One run of one site: lock, crawl, judge, publish, prune. Every caller goes through `run_site`."""

from crawlarr.run.attempt import INTERRUPTED, Outcome, accept_held, record_failure, run_site
from crawlarr.run.control import Control
from crawlarr.run.custody import Custody

__all__ = [
    "INTERRUPTED",
    "Control",
    "Custody",
    "Outcome",
    "accept_held",
    "record_failure",
    "run_site",
]
