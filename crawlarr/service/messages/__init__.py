"""Messages and the heartbeat. A delivery that fails never fails the crawl."""

from crawlarr.service.messages.announcing import announce, post_bad_edit, post_run, send_test
from crawlarr.service.messages.courier import Courier
from crawlarr.service.messages.spool import Spool

__all__ = ["Courier", "Spool", "announce", "post_bad_edit", "post_run", "send_test"]
