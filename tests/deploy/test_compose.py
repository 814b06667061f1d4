"""The compose files, run by Docker Compose on podman."""

import json
import os
import shutil
import socket
import subprocess
from urllib.request import Request, urlopen

import pytest
import yaml
from containers import BASE, IMAGE, PODMAN, podman
from dashboard import KEY, free_port
from loopback import page
from project import ROOT, environment, eventually

pytestmark = [pytest.mark.deploy, pytest.mark.usefixtures("image")]

USER = 4321
# What podman needs inside another container. It also lets the services reach the test's site.
NESTED = {
    "network_mode": "host",
    "ulimits": {name: {"soft": 1024, "hard": 1024} for name in ("nofile", "nproc")},
}
CRAWLARR = NESTED | {"image": IMAGE}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    path = tmp_path_factory.mktemp("engine") / "socket"
    with subprocess.Popen([*PODMAN, "system", "service", "--time=0", f"unix://{path}"]) as service:
        try:
            eventually(path.exists)
            yield f"unix://{path}"
        finally:
            service.terminate()


class Compose:
    """A clone that is set up as the guide says."""

    def __init__(self, project, engine):
        self.project, self.engine, self.files = project, engine, []

    def __call__(self, *arguments):
        done = subprocess.run(
            ["docker-compose", "-p", "crawlarr-test", *self.files, *arguments],
            cwd=self.project.folder,
            env=environment(DOCKER_HOST=self.engine),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def up(self, file, services, **config):
        folder = self.project.folder
        shutil.copy(ROOT / file, folder)
        # On the host's network no port is published, so the daemon stays on loopback.
        self.port, daemon = free_port(), "daemon" if "daemon" in services else "crawlarr"
        listen = services[daemon].get("environment", {}) | {"CRAWLARR_LISTEN": str(self.port)}
        services = services | {daemon: services[daemon] | {"environment": listen}}
        (folder / "nested.yaml").write_text(yaml.safe_dump({"services": services}))
        (folder / ".env").write_text(
            f"PUID={USER}\nPGID={USER}\nWORKERS=1\nTOKEN='open$esame'\nCRAWLARR_API_KEY={KEY}\n"
        )
        (folder / "config").mkdir()
        config = self.project.config | {"headers": {"X-Token": "${TOKEN}"}} | config
        (folder / "config/config.yaml").write_text(yaml.safe_dump(config))
        self.project.output.mkdir()
        os.chown(self.project.output, USER, USER)
        self.files = ["-f", file, "-f", "nested.yaml"]
        self("up", "-d", "--no-build", "--pull=never")

    def assert_it_crawls_and_stops(self, service, folder=""):
        project = self.project
        eventually(lambda: project.json(f"{folder}status.json").get("state") == "published", 120)
        assert "open$esame" in project.site.last("/").headers.values()
        assert (project.output / folder / "links.txt").stat().st_uid == USER
        name = self("ps", "-q", service).strip()
        assert "crawlarr" not in podman("exec", name, "cat", "/proc/1/comm")
        podman("exec", name, "crawlarr", "status", "--check")
        address = f"http://127.0.0.1:{self.port}/api/v1/sites/{folder or '127.0.0.1/'}pages"
        with urlopen(Request(address, headers={"X-Api-Key": KEY})) as answer:
            assert json.load(answer)["total"] == 1
        self("stop")
        assert json.loads(podman("inspect", name))[0]["State"]["ExitCode"] == 0


@pytest.fixture
def compose(project, site, engine):
    site.routes["/"] = page()
    made = Compose(project, engine)
    yield made
    if made.files:
        print(made("logs"))
        made("down", "--volumes")


def test_one_daemon(compose):
    compose.up("compose.yaml", {"crawlarr": CRAWLARR})
    compose.assert_it_crawls_and_stops("crawlarr")


def test_a_fleet(compose, tmp_path_factory):
    recipe = tmp_path_factory.mktemp("redis")
    install = "apt-get update -qq && apt-get install -qqy --no-install-recommends redis-server"
    (recipe / "Dockerfile").write_text(f"FROM {BASE}\nRUN {install}\n")
    podman("build", "--isolation=chroot", "--network=host", "-t", f"{IMAGE}-redis", recipe)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    redis = yaml.safe_load((ROOT / "compose.fleet.yaml").read_text())["services"]["redis"]
    command = [*redis["command"], "--bind", "127.0.0.1", "--port", port]
    member = CRAWLARR | {"environment": {"CRAWLARR_BROKER": f"redis://127.0.0.1:{port}/0"}}
    services = {
        "redis": NESTED | {"image": f"{IMAGE}-redis", "command": command},
        "daemon": member,
        "worker": member,
    }
    compose.up("compose.fleet.yaml", services, sites=[{"name": "shop"}])
    compose.assert_it_crawls_and_stops("worker", "shop/")
