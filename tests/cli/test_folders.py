"""Which site a folder holds, and what the commands say when that changes."""

import json
import shutil

from loopback import page

PATHS = [f"/{n}" for n in range(5)]
WHOLE = {"/": page(*PATHS)} | {path: page(text=path) for path in PATHS}


def test_the_reading_commands_find_what_run_url_left(project, site):
    site.routes |= WHOLE
    assert "no config.yaml" in project.command("status", exit=2)
    project.command("run", site.origin, "--delay", "0")
    assert "127.0.0.1: published" in project.command("status", "--check")
    assert "published" in project.command("history")
    project.command("run", f"http://localhost:{site.port}/", "--delay", "0")
    both = json.loads(project.command("status", "--json"))["sites"]
    assert [each["site"] for each in both] == ["127.0.0.1", "localhost"]
    assert "--site" in project.command("history", exit=2)
    assert "published" in project.command("history", "--site", "localhost")
    project.configure()
    assert "-o output/127.0.0.1" in project.command("status")


def test_two_ports_of_one_host_share_a_folder_with_a_warning(project, site, serve):
    other = serve()
    site.routes["/"] = other.routes["/"] = page()
    assert "another site" not in project.command("run", site.origin)
    assert f"another site, {site.origin}/" in project.command("run", other.origin)
    assert "another site" in str(project.json("127.0.0.1/summary.json")["warnings"])
    said = project.command("diff", "-o", "output/127.0.0.1")
    assert ("different sites" in said, "no changes" in said) == (True, False)
    assert "another site" not in project.command("run", other.origin)


def test_diff_tells_of_a_held_run(project):
    project.run(WHOLE)
    project.run(dict.fromkeys(PATHS), exit=1)
    assert "run 2 (held back): " in project.command("diff")
    project.run(WHOLE)
    project.run(dict.fromkeys(PATHS), exit=1)
    said = project.command("diff")
    assert ("`crawlarr diff 3 4`" in said, "no changes" in said) == (True, False)
    assert project.command("diff", 3).count("gone") == 5


def test_a_renamed_site_is_told_where_its_history_is(project):
    project.run(WHOLE)
    assert "history is in output." in project.run(sites=[{"name": "old"}])
    project.configure(sites=[{"name": "new"}])
    assert "history is in output/old." in project.command("check")
    assert "history is in output/old." in project.run()
    assert "history is in" not in project.run()
    shutil.rmtree(project.output / "new")
    (project.output / "old").rename(project.output / "new")
    assert project.command("status").startswith("new: published")
    project.run()
    assert project.json("new/summary.json")["comparedWith"] == 1


def test_a_checked_list_is_not_taken_for_a_renamed_site(project):
    (project.folder / "old.txt").write_text("/\n")
    project.run(WHOLE, "--urls", "old.txt")
    assert "history is in" not in project.run()
    of_list, of_site = project.json("urls-old/status.json"), project.json("status.json")
    assert of_list["baseUrl"] == of_site["baseUrl"]
    assert (of_list["onlyStartUrls"], of_site["onlyStartUrls"]) == (True, False)


def test_a_backup_restores_the_history_elsewhere(project):
    project.run(WHOLE)
    backup = project.folder / "restored/.crawlarr"
    backup.mkdir(parents=True)
    project.sql(f"VACUUM INTO '{backup}/crawlarr.db'")
    shutil.rmtree(project.output)
    backup.parent.rename(project.output)
    project.run({"/0": None})
    assert ("gone", "/0") in project.changes
