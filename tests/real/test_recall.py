"""Plant 200 small edits in four real sites, beside a change of template, and count those reported.

RECALL_SEED chooses other edits.
"""

import os
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random

import pytest
from loopback import Reply
from planting import KINDS, WORD, plant
from project import Project

pytestmark = pytest.mark.real

SEED = int(os.environ.get("RECALL_SEED", "1"))
EDITS_PER_KIND = 10
DOCS = Path("/usr/share/doc")


@dataclass
class Manual:
    """A site of static files."""

    folder: Path
    start: str
    content: str  # matches the start tag of a page's own text
    template: tuple[str, str]  # what is replaced on every page, and by what

    def versions(self, urls, random):
        """The pages with their edits, and the edits."""
        pages, edits = read_pages(self.folder), {}
        for kind in KINDS:
            for url in random.sample(urls, len(urls)):
                if url not in edits and (made := plant(pages[url], self.content, kind, random)):
                    pages[url], edits[url] = made
                    if len(edits) % EDITS_PER_KIND == 0:
                        break
        return pages, edits

    def first_version(self):
        return read_pages(self.folder)


class HugoSite(Manual):
    """Edits go into its Markdown, so its listings echo them as they would in use."""

    def first_version(self):
        shutil.copytree(Path(__file__).parent / "hugo", self.folder)
        (self.folder / "content/posts").mkdir(parents=True)
        random = Random(0)
        prose = (DOCS / "python3.11/html/_sources/tutorial/classes.rst.txt").read_text()
        words = WORD.findall(prose)

        def phrase(length):
            start = random.randrange(len(words) - length)
            return " ".join(words[start : start + length]).capitalize()

        for number in range(120):
            rows = "".join(f"| {phrase(2)} | {random.randrange(500)} g |\n" for _ in range(3))
            self._source(f"/posts/{number}/").write_text(
                f"---\ntitle: {phrase(4)}\ndate: {date(2020, 1, 1) + timedelta(number)}\n"
                f"tags: [tag{number % 7}]\n---\n"
                f"{phrase(20)} in {random.randrange(90)} days.\n\n### {phrase(3)}\n\n"
                f"- {phrase(5)}\n- {phrase(4)}\n\n| Name | Weight |\n|---|---|\n{rows}\n"
                f"{phrase(40)}.\n"
            )
        return self._build()

    def versions(self, urls, random):
        posts = [url for url in urls if self._source(url).exists()]
        edits = {}
        for url, kind in zip(random.sample(posts, 50), [*KINDS] * EDITS_PER_KIND, strict=True):
            _, front, markdown = self._source(url).read_text().split("---\n", 2)
            # Each line is given the tag that Hugo will give it, for the time of the planting.
            tags = {"#": "h3", "-": "li", "|": "td"}
            lines = [f"<{tags.get(line[:1], 'p')}>{line}" for line in markdown.split("\n")]
            html = "".join(f"{line}</{line[1 : line.index('>')]}>\n" for line in lines)
            html, edits[url] = plant(html, self.content, kind, random)
            markdown = re.sub(r"</?\w+>", "", html)
            self._source(url).write_text(f"---\n{front}---\n{markdown}")
        return self._build(), edits

    def _source(self, url):
        return self.folder / f"content{url.rstrip('/')}.md"

    def _build(self):
        subprocess.check_call(["hugo", "--quiet", "--source", self.folder])
        pages = read_pages(self.folder / "public")
        return {url.removesuffix("index.html"): html for url, html in pages.items()}


def read_pages(folder):
    files = (file for file in folder.rglob("*.html") if "class-use" not in file.parts)
    return {f"/{file.relative_to(folder)}": file.read_text() for file in files}


def crawl(project, pages):
    """Without the time limit of `project.run`, which is meant for small sites."""
    project.site.routes = {url: Reply(html) for url, html in pages.items()}
    project.clock.haste = 1
    try:
        assert project.start("run").wait() == 0, project.log
    finally:
        project.close()


def measure(manual, project):
    """The number of edits, those that were missed, and the rows that are false."""
    project.configure(baseUrl=manual.start)
    crawl(project, manual.first_version())
    pages, edits = manual.versions(project.pages, Random(SEED))
    crawl(project, {url: html.replace(*manual.template) for url, html in pages.items()})
    rows = [row for row in project.rows("changes.csv") if row["Change"] in ("edited", "template")]
    template = max(rows, key=lambda row: int(row["Pages"] or 1))
    assert template["Change"] == "template"
    rows.remove(template)
    own = {row["URL"]: row for row in rows if row["Change"] == "edited" and row["URL"] in edits}
    missed = [
        (url, edit, own.get(url)) for url, edit in edits.items() if not shows(own.get(url), edit)
    ]
    return len(edits), missed, [row for row in rows if row not in own.values()]


def shows(row, edit):
    """Before has the old word and After the new one, each more often than the other column."""
    if not row:
        return False
    before, after = (Counter(re.findall(r"\w+", row[name])) for name in ("Before", "After"))
    return any(edit.old in word for word in before - after) and any(
        edit.new in word for word in after - before
    )


def test_planted_edits_are_reported_in_their_words(tmp_path, serve):
    manuals = {
        "PostgreSQL": Manual(
            DOCS / "postgresql-doc-15/html",
            "/index.html",
            r'<div class="(sect1|refentry|chapter|appendix|preface)"',
            ('<div class="navheader">', '<p>A newer version is out.</p><div class="navheader">'),
        ),
        "Python": Manual(
            DOCS / "python3.11/html",
            "/index.html",
            r'<div class="body"',
            ("is a non-profit corporation", "is a charity"),
        ),
        "JDK": Manual(
            DOCS / "openjdk-17-jre-headless/api/java.base/java/util",
            "/package-summary.html",
            r"<main",
            ("All rights reserved", "Some rights reserved"),
        ),
        "Hugo": HugoSite(tmp_path / "hugo", "/", r"<", ("555 0100", "555 0199")),
    }
    planted, missed, false = 0, [], []
    for name, manual in manuals.items():
        project = Project(tmp_path / name, serve())
        number, its_missed, its_false = measure(manual, project)
        print(
            f"{name}, seed {SEED}: {len(project.pages)} pages, "
            f"{number - len(its_missed)} of {number} edits reported, {len(its_false)} false rows",
            *its_missed,
            *its_false,
            sep="\n",
        )
        planted, missed, false = planted + number, missed + its_missed, false + its_false
    assert planted == 200
    assert len(missed) <= 2
    assert len(false) <= 2
