"""Reuse lxml parsers: setting one up for a target costs as much as parsing a small page."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from lxml import etree

Target = TypeVar("Target")


class TargetParser(threading.local, Generic[Target]):
    """A parser and its target, one pair for each thread."""

    def __init__(self, make_target: Callable[[], Target], encoding: str) -> None:
        self.target = make_target()
        untyped: Any = self.target  # the stubs want every callback, and each one costs time
        self._parser = etree.HTMLParser(target=untyped, encoding=encoding, huge_tree=True)

    def parse(self, body: bytes) -> Target:
        etree.fromstring(body or b" ", self._parser)
        return self.target
