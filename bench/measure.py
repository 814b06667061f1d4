"""Time a whole process, and watch the memory of all that it starts."""

import os
import statistics
import subprocess
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.cpu:7.2f} s CPU {self.megabytes:5.0f} MB"


def measure(command, folder, exits=(0,)):
    env = {k: v for k, v in os.environ.items() if not k.upper().endswith("_PROXY")}
    done, peak = threading.Event(), 0

    def watch(root):
        nonlocal peak
        while not done.wait(0.2):
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [root, *root.children(True)]))

    with open(folder / "log", "w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=env, stdout=log, stderr=log
        )
        threading.Thread(target=watch, args=(psutil.Process(process.pid),)).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        done.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in exits:
        raise SystemExit(f"{command} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss * 1024) / 2**20)


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))
