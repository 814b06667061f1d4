"""Time a whole process, and watch the memory of all that it starts."""

import os
import statistics
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.upper().endswith("_PROXY")}


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.cpu:7.2f} s CPU {self.megabytes:5.0f} MB"


def measure(command, folder, exits=(0,), samples=None):
    """`samples` is a list that gets the memory in MB, five times a second."""
    done, samples = threading.Event(), [] if samples is None else samples

    def watch(root):
        while not done.wait(0.2):
            with suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                samples.append(sum(each.memory_info().rss for each in family) / 2**20)

    with open(folder / "log", "w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log
        )
        threading.Thread(target=watch, args=(psutil.Process(process.pid),)).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        done.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in exits:
        raise SystemExit(f"{command} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max([*samples, usage.ru_maxrss / 1024]))


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


@contextmanager
def stolen_share():
    """On a virtual machine, busy neighbours spoil every figure."""
    before = psutil.cpu_times()
    yield
    after = psutil.cpu_times()
    stolen = after.steal - before.steal
    used = sum(after) - sum(before) - (after.idle - before.idle)
    print(f"({stolen / used:.0%} of the CPU time asked for went to other virtual machines)")
