"""One run of one site: lock, crawl, judge, publish, prune. Every caller goes through `run_site`."""

from crawlarr.run.attempt import Outcome, accept_held, run_site
from crawlarr.run.control import Control

__all__ = ["Control", "Outcome", "accept_held", "run_site"]
