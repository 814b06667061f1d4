"""What release 1.0.0 left on disk and said about it, and comparisons that let additions pass."""

import json
import tarfile
import time
from pathlib import Path

from . import shop

with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
    _FILES = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
ANSWERS = json.loads(_FILES["answers.json"])
DATABASE = ".crawlarr/crawlarr.db"


def released(path):
    return _FILES[path].decode("utf-8-sig")


def restore(project, state):
    """The output folder as the release left it, with the config and the site of that time."""
    for name, content in _FILES.items():
        if name.startswith(f"{state}/"):
            path = project.output / name.removeprefix(f"{state}/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    project.site.routes = dict(shop.LATEST)
    project.site.forget()
    project.configure(**shop.CONFIG)
    # An hour later, whatever today's date: resuming and the week of grace go by age.
    project.wait(days=(ANSWERS["madeAt"] + 3600 - time.time()) / 86400)


def narrowed(now, then):
    """`now` without the JSON keys that `then` did not have, at any depth."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: narrowed(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [narrowed(*pair) for pair in zip(now, then, strict=True)]
    return now


def assert_same_json(now, then):
    assert narrowed(json.loads(now), json.loads(then)) == json.loads(then)


def assert_history_begins_as_released(project):
    """The four runs that every state has. Returns those after them."""
    runs = json.loads(project.command("history", "--json"))
    then = json.loads(ANSWERS["said"]["history --json"])[:4]
    assert narrowed(runs[:4], then) == then
    return runs[4:]
