import json

import pytest
from containers import IMAGE, RUN, build, podman
from loopback import page
from project import eventually

pytestmark = [pytest.mark.deploy, pytest.mark.usefixtures("image")]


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
    (project.folder / "config.yaml").write_text("baseUrl: [half an edit")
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
    name = podman(*RUN, "-d", *mounts, f"{IMAGE}-render").split()[0]
    eventually(lambda: project.json("status.json").get("state") == "published", 120)
    assert project.titles == {"/": "Page", "/a": "Ran"}
    eventually(lambda: "Z" not in podman("top", name, "state").split())
    podman("stop", "--time=5", name)
    assert json.loads(podman("inspect", name))[0]["State"]["ExitCode"] == 0


def test_a_worker_needs_a_temporary_folder(mounts, broker):
    assert "Set TMPDIR" in podman(*RUN, "--rm", *mounts, IMAGE, "worker", exit=1)
