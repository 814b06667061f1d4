"""What a crawl advises about its traps."""

import json
from typing import NamedTuple


class TrapAdvice(NamedTuple):
    """Patterns for `exclude`, and how many of the URLs that were looked at they would spare."""

    patterns: list[str]
    spared: int
    total: int

    @property
    def message(self) -> str:
        return (
            f"This crawl seems caught in a trap: {self.spared:,} of {self.total:,} URLs are in or "
            "behind families whose pages are not to be indexed, or have no text of their own. "
            f"To leave them out, add to `exclude`: {json.dumps(self.patterns)}"
        )
