"""Output that may be long, for a terminal, a file or a pipe."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from crawlarr.errors import CrawlarrError
from crawlarr.text import printable

if TYPE_CHECKING:
    from crawlarr.service.stored import StoredSites


def stream(pieces: Iterable[str], for_people: bool = False) -> None:
    """What programs read is UTF-8, whatever the locale."""
    if not for_people and hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.stdout.writelines(pieces)
    sys.stdout.flush()  # here, a closed pipe ends the command quietly; at exit it would not


def tell_what_is_amiss(stored: "StoredSites") -> None:
    for caveat in stored.caveats:
        print(f"warning: {printable(caveat)}", file=sys.stderr)
    if stored.left_out:
        raise CrawlarrError("\n".join(stored.left_out))
