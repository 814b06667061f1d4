"""Who may use a route. One that says nothing needs the key or a session."""

from collections.abc import Callable
from enum import Enum, auto
from typing import TypeVar

Handler = TypeVar("Handler")


class Access(Enum):
    """What a route asks of its caller."""

    KEY = auto()
    TOKEN = auto()  # or else the token of that very address
    PUBLIC = auto()  # nothing, wherever there is a dashboard: signing in, and its styles
    PROBE = auto()  # nothing, ever


_EXCEPTIONS: dict[object, Access] = {}


def access(needed: Access) -> Callable[[Handler], Handler]:
    def mark(handler: Handler) -> Handler:
        _EXCEPTIONS[handler] = needed
        return handler

    return mark


def needed_for(handler: object) -> Access:
    return _EXCEPTIONS.get(handler, Access.KEY)
