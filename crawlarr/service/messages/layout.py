"""Fit a message into the room that a receiver has. The worst news is the last to be left out."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from crawlarr.text import counted


class Mood(StrEnum):
    """Apprise's types of message."""

    FAILURE = "failure"
    WARNING = "warning"
    INFO = "info"
    SUCCESS = "success"


@dataclass(frozen=True)
class Section:
    """The changes of one kind."""

    heading: str
    count: int
    lines: list[tuple[str, int]]  # each with the number of changes that it stands for

    def show(self, most: int) -> list[str]:
        shown = self.lines[:most]
        if shown and shown[0][1] == self.count > 1:  # this line says it all, and needs no heading
            return ["", shown[0][0]]
        rest = self.count - sum(rows for _, rows in shown)
        more = [f"- and {rest:,} more"] if shown and rest > 0 else []
        return ["", self.heading, *(f"- {line}" for line, _ in shown), *more]


@dataclass(frozen=True)
class Digest:
    """A message in words."""

    title: str
    mood: Mood
    lead: str
    sections: list[Section]  # the worst first
    footer: list[str]

    def short_title(self, most: int) -> str:
        return cut(self.title, most)

    def text(self, fits: Callable[[str], bool]) -> str:
        shown = [len(section.lines) for section in self.sections]  # lines of each
        while not fits(text := self._text(shown)):
            if not shown:
                return self._cut_lead(fits)
            _leave_out_one(shown)
        return text

    def _text(self, shown: list[int]) -> str:
        lines = [self.lead]
        for section, most in zip(self.sections, shown, strict=False):
            lines += section.show(most)
        if shown and (rest := sum(section.count for section in self.sections[len(shown) :])):
            lines += ["", f"And {counted(rest, 'other change')}."]
        return "\n".join([*lines, "", *self.footer] if self.footer else lines)

    def _cut_lead(self, fits: Callable[[str], bool]) -> str:
        most = len(self.lead)
        while most > 1 and not fits(cut(self.lead, most)):
            most = most * 9 // 10
        return cut(self.lead, most)


def _leave_out_one(shown: list[int]) -> None:
    """From the mildest kind up: all but each kind's first line, then those, then whole kinds."""
    for keep in (1, 0):
        for at in reversed(range(len(shown))):
            if shown[at] > keep and (at or keep or len(shown) == 1):
                shown[at] -= 1
                return
    shown.pop()


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
