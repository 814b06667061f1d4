"""Plant small edits in pages. It shares no code and no parser with Crawlarr."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import accumulate

WORD = re.compile(r"(?<!\S)[A-Za-z]{3,}(?![^\s.,:;])")
DIGIT = re.compile(r"\d")
# For each kind of edit, the elements that it may be in, and what it replaces.
KINDS = {
    "digit": (None, DIGIT),
    "word": ({"p", "div"}, WORD),
    "cell": ({"td"}, WORD),
    "item": ({"li"}, WORD),
    "heading": ({"h1", "h2", "h3", "h4", "h5", "h6"}, WORD),
}
VOID = {"area", "br", "col", "hr", "img", "input", "link", "meta", "wbr"}
NOT_OWN = {"script", "style", "noscript", "nav", "aside"}


@dataclass
class Planted:
    """One edit. `old` and `new` are the word or the run of characters that holds it."""

    kind: str
    old: str
    new: str


class _Texts(HTMLParser):
    """The stretches of text within the content, each with its offset and the tags around it."""

    def __init__(self, html, content):
        super().__init__(convert_charrefs=False)
        self._content, self._open, self.found = re.compile(content), [], []
        self._lines = [0, *accumulate(len(line) + 1 for line in html.split("\n"))]
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag not in VOID:
            is_other = tag in NOT_OWN or (tag == "a" and "href" in dict(attributes))
            self._open.append((tag, self._content.match(self.get_starttag_text()), is_other))

    def handle_endtag(self, tag):
        tags = [each[0] for each in self._open]
        if tag in tags:
            del self._open[len(tags) - 1 - tags[::-1].index(tag) :]

    def handle_data(self, text):
        if self._open and text.strip():
            tags, is_content, is_other = zip(*self._open, strict=True)
            if any(is_content) and not any(is_other):
                line, column = self.getpos()
                self.found.append((self._lines[line - 1] + column, text, set(tags)))


def plant(html, content, kind, random):
    """The edited page and its edit, or None. `content` matches the start tag of its own text."""
    within, pattern = KINDS[kind]
    texts = _Texts(html, content).found
    places = [
        (offset, found)
        for offset, text, tags in texts
        if not within or within & tags
        for found in pattern.finditer(text)
    ]
    if not places:
        return None
    offset, found = random.choice(places)
    # A word that the page already has is harder to tell from an echo than a new one.
    choices = {each for _, text, _ in texts for each in WORD.findall(text)} | {"other", "further"}
    new = random.choice(sorted((set("0123456789") if pattern is DIGIT else choices) - {found[0]}))
    lead = re.search(r"\w{0,20}\Z", found.string[: found.start()])[0]
    tail = re.match(r"\w{0,20}", found.string[found.end() :])[0]
    edited = html[: offset + found.start()] + new + html[offset + found.end() :]
    return edited, Planted(kind, lead + found[0] + tail, lead + new + tail)
