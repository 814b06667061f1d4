"""A small Debian root and a folder of wheels, so that no image registry is needed."""

import subprocess
import sys

import pytest
from containers import BASE, CACHE, IMAGE, build, podman
from project import ROOT


@pytest.fixture(scope="session")
def debian():
    root = CACHE / "root"
    if not (root / "usr/bin/python3").exists() or (root / "debootstrap").exists():
        listing = [
            "apt-get",
            "indextargets",
            "--format",
            "$(REPO_URI)",
            "Origin: Debian",
            "Label: Debian",
        ]
        mirror = subprocess.check_output(listing, text=True).split()[0]
        packages = "--include=python3,python3-venv,ca-certificates,systemd,dbus"
        subprocess.check_call(
            ["debootstrap", "--variant=minbase", packages, "bookworm", root, mirror]
        )
    return root


@pytest.fixture(scope="session")
def wheels():
    folder = CACHE / "wheels"
    wanted = ["-c", ROOT / "constraints.txt", f"{ROOT}[apprise,fleet,render]", "hatchling"]
    wanted.append("async-timeout")  # pip judges markers by this Python, and Debian's is older
    target = ["--python-version=3.11", "--only-binary=:all:"]
    subprocess.check_call(
        [sys.executable, "-m", "pip", "download", "-q", "-d", folder, *target, *wanted]
    )
    return folder


@pytest.fixture(scope="session")
def image(debian, wheels):
    with subprocess.Popen(["tar", "-C", debian, "-c", "."], stdout=subprocess.PIPE) as tar:
        podman("import", "--change", "ENV PATH=/usr/sbin:/usr/bin", "-", BASE, stdin=tar.stdout)
    build(wheels, "-t", IMAGE)
    yield
    podman("rm", "--all", "--force")
    podman("rmi", "--all", "--force")
