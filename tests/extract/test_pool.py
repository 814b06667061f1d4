"""Pages that are slow to parse, and workers that die."""

import os
import signal

import pytest
from loopback import Reply, page

from crawlarr import limits

LINKS = [f"/p{n}" for n in range(5)]
LARGE = page(*LINKS, text="word " * 60_000)
SLOW = {
    "end tags": "<i><table>" + "<b>" * 36_000 + "</i>" * 36_000,
    "attributes": "<a " + " ".join(f"a{n:x}" for n in range(40_000)) + ">",
}


def dying(project, deaths, number=signal.SIGKILL):
    """An environment in which the first workers die as they start, before any answer."""
    (project.folder / "hooks").mkdir(exist_ok=True)
    (project.folder / "hooks/sitecustomize.py").write_text(
        "import glob, os, sys\n"
        f"if 'extract.worker' in sys.orig_argv[-1] and len(glob.glob('death*')) < {deaths}:\n"
        "    open(f'death{os.getpid()}', 'w').close()\n"
        f"    os.kill(os.getpid(), {int(number)})\n"
    )
    return {"PYTHONPATH": os.fspath(project.folder / "hooks")}


def deaths(project):
    return len(list(project.folder.glob("death*")))


def test_a_killed_worker_loses_no_links(project, site):
    site.routes |= {"/": LARGE, "/p*": page()}
    project.configure()
    project.installed("run", env=dying(project, 1))
    assert (deaths(project), project.pages, project.errors) == (1, ["/", *LINKS], {})


def test_a_page_that_cannot_be_read_keeps_its_last_links_and_is_named(project, site):
    project.run({"/": page("/hub"), "/hub": page(*LINKS), "/p*": page()})
    site.routes["/hub"] = LARGE
    said = project.installed("run", env=dying(project, 99))
    assert (project.pages, project.changes) == (["/", "/hub", *LINKS], [("unverified", "/hub")])
    assert "/hub could not be parsed" in project.json("summary.json")["warnings"][0]
    assert "could not be parsed" in said


def test_a_home_page_that_takes_too_long_fails_the_run_at_the_first_try(project, site):
    site.routes["/"] = LARGE
    project.configure()
    said = project.installed("run", env=dying(project, 99, signal.SIGALRM), exit=1)
    assert f"over {limits.PARSE_SECONDS} s" in said
    assert deaths(project) == 1


@pytest.mark.parametrize("kind", SLOW)
def test_a_small_page_that_is_slow_to_parse_goes_to_a_worker(project, site, kind):
    site.routes |= {"/": page("/slow"), "/slow": Reply(SLOW[kind])}
    project.configure()
    project.installed("run", env=dying(project, 1, signal.SIGALRM))
    assert "could not be parsed" in project.errors["/slow"]
