"""podman, with a storage of its own."""

import subprocess
from contextlib import suppress
from pathlib import Path

from project import ROOT

CACHE = Path("/var/tmp/crawlarr-deploy-test")


def _storage_driver():
    """vfs works anywhere, but copies the whole image for each step and container."""
    with suppress(OSError, subprocess.CalledProcessError):  # any machine collects these tests
        disk = subprocess.check_output(["stat", "-f", "-c", "%T", CACHE.parent], text=True)
        if disk.startswith("ext") and "overlay" in Path("/proc/filesystems").read_text():
            return "overlay"
    return "vfs"


DRIVER = _storage_driver()
# These options let podman work inside another container or a bare VM as well.
PODMAN = [
    *("podman", f"--storage-driver={DRIVER}", "--cgroup-manager=cgroupfs", "--events-backend=none"),
    *("--runtime=runc", f"--root={CACHE / DRIVER}"),
]
RUN = [
    *("run", "--network=host", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"),
    *("--read-only", "--read-only-tmpfs=false", "--cap-drop=ALL", "--user=4321:4321"),
]
BASE, IMAGE = "localhost/crawlarr-test-base", "localhost/crawlarr-test"


def podman(*arguments, exit=0, **options):
    done = subprocess.run([*PODMAN, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == exit, done.stdout + done.stderr
    return done.stdout + done.stderr


def build(wheels, *options):
    podman(
        *("build", "--format=docker", "--isolation=chroot", "--network=host", "--layers=false"),
        *("-v", f"{wheels}:/wheels:ro", "--build-arg=PIP_NO_INDEX=1"),
        *("--build-arg=PIP_FIND_LINKS=/wheels", f"--build-arg=BASE={BASE}", *options, ROOT),
    )
