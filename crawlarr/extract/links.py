"""Sort the URLs that a page or a file leads to by how it does."""

from collections.abc import Collection, Iterable
from itertools import chain

from crawlarr.extract.headers import HeaderLinks
from crawlarr.extract.references import References
from crawlarr.extract.resolver import Resolver
from crawlarr.extract.tree import Element
from crawlarr.web import urls


class FoundLinks:
    """URLs with their link texts."""

    def __init__(self, resolver: Resolver, requested: str, base: str, codec: str) -> None:
        self._resolver, self._requested, self._base, self._codec = resolver, requested, base, codec
        self.own = resolver.cleaner.clean(requested)
        self.linked: dict[str, str] = {}  # an asset on another host counts as a link
        self.declared: dict[str, str] = {}  # as a canonical is, which a visitor cannot click
        self.embedded: dict[str, str] = {}
        self.nofollow: list[str] = []
        self.newly_read: list[str] = []  # release 1.0.0 did not see them
        self.fragments: dict[str, list[tuple[str, Element]]] = {}  # to the page itself too
        self.are_all = True

    def resolve(self, references: References) -> dict[str, str]:
        if not references.texts:
            return {}
        found, fitted = self._resolver.resolve_all(self._base, self._codec, references.texts)
        self.are_all &= fitted and not references.is_cut
        found.pop(self.own, None)
        for reference, fragments in references.fragments.items():
            for url in self._resolver.resolve_all(self._base, self._codec, {reference: ""})[0]:
                self.fragments.setdefault(url, []).extend(fragments)
        return found

    def link(self, found: dict[str, str]) -> None:
        if not self.linked:
            self.linked = found
            return
        for url, text in found.items():
            self.linked.setdefault(url, text)

    def embed(self, found: dict[str, str]) -> None:
        for url, text in found.items():
            is_own = urls.split(url).host == urls.split(self.own).host
            (self.embedded if is_own else self.linked).setdefault(url, text)

    def declare(self, found: Iterable[str]) -> None:
        self.declared.update((url, "") for url in found if url not in self.linked)

    def from_headers(self, headers: HeaderLinks) -> tuple[dict[str, str], dict[str, str]]:
        """What they link to, and what they declare."""
        return (
            self._from_request([headers.refresh] if headers.refresh else ()),
            self._from_request(headers.declared),
        )

    def _from_request(self, references: Collection[str]) -> dict[str, str]:
        if not references:
            return {}
        return self.resolve(
            References(urls.resolve(self._requested, each) or self.own for each in references)
        )

    def all(self) -> list[str]:
        return [*self.linked, *self.declared, *self.embedded]

    def texts(self) -> Iterable[str]:
        return chain(self.linked.values(), self.declared.values(), self.embedded.values())
