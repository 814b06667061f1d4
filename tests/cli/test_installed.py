"""The executable itself. Other tests fork the command with its modules imported already."""

from loopback import page

from crawlarr import __version__


def test_version_and_help(project):
    assert project.installed("--version") == f"crawlarr {__version__}\n"
    assert "crawlarr init" in project.installed("--help")
    assert "crawlarr init" in project.installed("run", exit=2)


def test_each_command_imports_what_it_needs(project, site):
    site.routes |= {"/": page("/a"), "/a": page()}
    project.installed("init", site.origin)
    assert site.origin in project.installed("check")
    project.run({"/a": None})
    project.run({"/a": page()})
    assert "published" in project.installed("status")
    assert "published" in project.installed("history")
    assert "/a" in project.installed("diff")
    assert "In sitemap.csv" in project.installed("explain", "/a")
    assert "baseUrl" in project.installed("schema")
    assert "no receiver" in project.installed("notify", "--test", exit=2)
    assert "broker" in project.installed("worker", exit=2)


def test_the_files_do_not_depend_on_the_hash_seed(project, site):
    """Forked commands all share one."""
    site.routes |= {"/": page(*"qwertyuiop"), "/*": page(*"asdfghjkl")}
    project.configure()
    project.installed("run", env={"PYTHONHASHSEED": "1"})
    first = project.main_files()
    project.installed("run", "--fresh", env={"PYTHONHASHSEED": "2"})
    assert (project.main_files(), project.changes, len(project.pages)) == (first, [], 20)
