"""A baseline, in the forms in which people save it."""

import pytest
from loopback import page

from crawlarr.audit.baseline import Baseline

ROW = "broken-link,http://live.test/caf%C3%A9"
FORMS = {
    "Excel's CSV": "sep=;\r\nRule;URL\r\nbroken-link;http://live.test/café\r\n".encode("cp1252"),
    "Excel's text": "URL\tRule\r\nhttp://live.test/café\tBroken-Link\r\n".encode("utf-16"),
    "a path": "rule,url\nbroken-link,/café".encode(),
    "a title and a total": f"Known\n\nRule,URL\n{ROW}\nTotal,1\n".encode(),
    "two files": f"\ufeffRule,URL\n\ufeffRule,URL\n{ROW}\n".encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form(tmp_path, form):
    (tmp_path / "known.csv").write_bytes(FORMS[form])
    known = Baseline(tmp_path / "known.csv")
    assert known.since("broken-link", "http://preview.test/caf%C3%A9", True) == 0
    assert known.since("broken-link", "http://preview.test/tea", True) is None


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "cannot read"),
        ("URL,Status\n/a,404", "no columns Rule and URL"),
        ("Rule,URL\nbroken-link,", "needs a URL"),
        ("Rule,URL\nbroken-links,/a", "needs a Rule that `crawlarr rules` lists"),
    ],
)
def test_a_file_that_cannot_be_used(project, text, said):
    if text:
        (project.folder / "known.csv").write_text(text)
    project.configure(baseline="known.csv")
    assert said in project.command("check", exit=2)


def test_an_empty_file_holds_nothing(project):
    """The shell empties it first, in `crawlarr findings --format csv > known.csv`."""
    (project.folder / "known.csv").touch()
    project.run({"/": page("/lost")}, baseline="known.csv", failOn="newError", exit=3)
    (project.folder / "known.csv").write_text(project.command("findings", "--format", "csv"))
    project.run(outputDir="clean")
