"""Dates as HTTP headers write them."""

from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache


@lru_cache(maxsize=256)
def http_time(value: str) -> int | None:
    try:
        parts = parsedate_tz(value)
        return mktime_tz((*parts[:9], parts[9] or 0)) if parts else None
    except (ValueError, OverflowError, IndexError):
        return None
