"""One run of one site: lock, crawl, judge, publish, prune. Every caller goes through `run_site`."""

from crawlarr.run.attempt import accept_held, record_failure, run_site
from crawlarr.run.control import Control
from crawlarr.run.custody import Custody
from crawlarr.run.outcome import INTERRUPTED, Outcome

__all__ = [
    "INTERRUPTED",
    "Control",
    "Custody",
    "Outcome",
    "accept_held",
    "record_failure",
    "run_site",
]
