"""The real command, forked from a server that has done the imports, which are most of a start."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing import forkserver
from pathlib import Path

import crawlarr.cli
from crawlarr.clock import Clock

_PYPROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
WARNINGS = ",".join(_PYPROJECT["tool"]["pytest"]["ini_options"]["filterwarnings"])


@dataclass
class FastClock(Clock):
    ahead: float = 0  # seconds
    haste: float = 10  # how many times shorter Crawlarr's own waits are

    def now(self):
        return super().now() + self.ahead

    def real_seconds(self, seconds):
        return seconds / self.haste


@cache
def _server():
    import pytest  # here, to keep it out of the server

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["preload"])
    with pytest.MonkeyPatch.context() as patch:
        # Older Pythons do not hand sys.path to the server.
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        patch.setenv("PYTHONWARNINGS", WARNINGS)
        forkserver.ensure_running()
    return context


def _be_the_command(arguments, clock, cwd, env, umask, stdout, stderr):
    for number, path in ((1, stdout), (2, stderr)):
        file = os.open(path, os.O_WRONLY | os.O_APPEND)
        os.dup2(file, number)
        os.close(file)
    assert "preload" in sys.modules, "the server hides an ImportError: try `import preload`"
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    if umask is not None:
        os.umask(umask)
    sys.argv = ["crawlarr", *arguments]
    crawlarr.cli.main(clock)


class Forked:
    """A running command, with the methods of a Popen. It appends its output to two files."""

    def __init__(self, arguments, *, clock, cwd, env, stdout, stderr, umask=None):
        self.args = [*map(str, arguments)]
        for path in (stdout, stderr):
            path.touch()
        self._process = _server().Process(
            target=_be_the_command, args=(self.args, clock, cwd, env, umask, stdout, stderr)
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):  # the server reaps it before it tells us
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
