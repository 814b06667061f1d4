import json
import subprocess

import pytest
import yaml
from loopback import page
from project import ROOT, eventually

pytestmark = pytest.mark.deploy

# These options let podman work inside another container or a bare VM as well.
PODMAN = [
    *("podman", "--storage-driver=vfs", "--cgroup-manager=cgroupfs", "--events-backend=none"),
    *("--runtime=runc", "--root=/var/tmp/crawlarr-deploy-test/storage"),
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


@pytest.fixture(scope="module", autouse=True)
def image(debian, wheels):
    with subprocess.Popen(["tar", "-C", debian, "-c", "."], stdout=subprocess.PIPE) as tar:
        podman("import", "--change", "ENV PATH=/usr/sbin:/usr/bin", "-", BASE, stdin=tar.stdout)
    build(wheels, "-t", IMAGE)
    yield
    podman("rm", "--all", "--force")
    podman("rmi", "--all", "--force")


@pytest.fixture
def mounts(project, site):
    site.routes |= {"/": page("/a"), "/a": page(), "/hook": page()}
    project.configure(notify={"apprise": f"json://127.0.0.1:{site.port}/hook"})
    project.folder.chmod(0o755)
    project.output.mkdir()
    project.output.chmod(0o777)
    return f"-v={project.folder}:/config:ro", f"-v={project.output}:/data"


def test_one_run_under_any_user_with_a_read_only_root(project, site, mounts):
    single_file = f"-v={project.folder}/config.yaml:/config/config.yaml:ro"
    podman(*RUN, "--rm", single_file, mounts[1], IMAGE, "run")
    assert project.pages == ["/", "/a"]
    podman(*RUN, "--rm", *mounts, IMAGE, "notify", "--test")
    assert b"This is a test" in site.last("/hook").body


def test_the_daemon_is_the_default_is_healthy_and_stops_cleanly(project, site, mounts):
    name = podman(*RUN, "-d", *mounts, IMAGE).split()[0]
    eventually(lambda: project.json("status.json").get("state") == "published")
    podman("healthcheck", "run", name)
    site.routes["/a"] = page(wait=60)
    site.forget()
    project.configure(schedule="1s")
    eventually(lambda: site.asked["/a"])
    podman("stop", "--time=5", name)
    assert json.loads(podman("inspect", name))[0]["State"]["ExitCode"] == 0
    assert project.json("status.json")["state"] == "interrupted"


def test_a_missing_mount_says_what_to_do(project, mounts):
    assert "-v ./config:/config:ro" in podman(*RUN, "--rm", mounts[1], IMAGE, exit=2)
    assert "cannot write to /data" in podman(*RUN, "--rm", mounts[0], IMAGE, exit=1)
    project.output.chmod(0o755)
    assert "chown 4321 /data" in podman(*RUN, "--rm", *mounts, IMAGE, "run", exit=1)


def test_only_the_render_target_has_a_browser(project, site, mounts, wheels):
    site.routes["/a"] = page(head="<script>document.title = 'Ran'</script>")
    project.configure(render="always")
    said = podman(*RUN, "--rm", *mounts, IMAGE, "run", exit=2)
    assert "pip install '.[render]'" in said
    assert "no Chromium was found" in said
    build(wheels, "--target=render", "-t", f"{IMAGE}-render")
    podman(*RUN, "--rm", *mounts, f"{IMAGE}-render", "run")
    assert project.titles == {"/": "Page", "/a": "Ran"}


def test_a_worker_runs_as_the_fleet_compose_file_has_it(project, mounts, broker):
    assert "Set TMPDIR" in podman(*RUN, "--rm", *mounts, IMAGE, "worker", exit=1)
    service = yaml.safe_load((ROOT / "compose.fleet.yaml").read_text())["services"]["worker"]
    variables = service["environment"] | {"TZ": "UTC", "CRAWLARR_BROKER": broker.url}
    options = [
        *mounts,
        f"-v={service['volumes'][-1]}",
        *(f"-e={k}={v}" for k, v in variables.items()),
    ]
    worker = podman(*RUN, "-d", *options, IMAGE, *service["command"]).split()[0]
    podman(*RUN, "--rm", *options, IMAGE, "run", timeout=120)
    assert project.pages == ["/", "/a"]
    podman("stop", "--time=5", worker)
    assert json.loads(podman("inspect", worker))[0]["State"]["ExitCode"] == 0
