"""The settings of one source. Those of a later layer take the place of an earlier one's."""

from dataclasses import dataclass
from typing import Any

from crawlarr.config.document import Location


@dataclass(frozen=True)
class Given:
    """A value, and where the user wrote it."""

    value: Any
    origin: Location | str  # a place in the file, or the name of a flag or variable


Layer = dict[str, Given]
