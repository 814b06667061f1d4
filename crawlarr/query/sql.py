"""Pieces of SQL over `state`, the view of one run that a Snapshot makes."""

from typing import Any

from crawlarr.extract.facts import Fact

# Walks the index of URLs, so nothing is sorted.
IN_URL_ORDER = "urls u CROSS JOIN state s ON s.url = u.id"


def url_of(column: str) -> str:
    return f"(SELECT url FROM urls WHERE id = {column})"


def fact(declared: Fact[Any]) -> str:
    return f"json_extract(facts, '$.{declared.name}')"
