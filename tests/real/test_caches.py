"""A second run against Debian's Apache, and through its squid."""

import os
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from project import eventually

pytestmark = pytest.mark.real

MODULES = ("mpm_event", "authz_core", "mime", "dir", "filter", "deflate")
LONG_AGO = 1_500_000_000  # squid keeps a page for a share of its age


@pytest.fixture
def folder():
    """One that the servers' own users can reach."""
    with TemporaryDirectory() as made:
        os.chmod(made, 0o755)
        yield Path(made)


@pytest.fixture
def start(folder):
    """Runs a server with a config that has `{port}` in it, and gives its origin."""

    def run(command, config):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (path := folder / f"{port}.conf").write_text(config.replace("{port}", str(port)))
        server = running.enter_context(
            subprocess.Popen([*command, "-f", path], start_new_session=True)
        )
        running.callback(server.terminate)

        def is_up():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(is_up)
        return f"http://127.0.0.1:{port}"

    with ExitStack() as running:
        yield run


@pytest.fixture
def apache(folder, start):
    (root := folder / "www").mkdir()
    for name in ("index", "a", "b"):
        links = "<a href=a.html>A</a><a href=b.html>B</a>"
        (page := root / f"{name}.html").write_text(f"<title>{name}</title>{links}{name * 500}")
        os.utime(page, (LONG_AGO, LONG_AGO))
    modules = "\n".join(f"Include /etc/apache2/mods-available/{name}.load" for name in MODULES)
    config = f"""{modules}
        Include /etc/apache2/mods-available/deflate.conf
        TypesConfig /etc/mime.types
        ServerName localhost
        Listen 127.0.0.1:{{port}}
        User www-data
        Group www-data
        PidFile {folder}/apache.pid
        ErrorLog {folder}/apache.log
        CustomLog {folder}/access.log "%U %>s %{{ETag}}o"
        DocumentRoot {root}
    """
    return start(["apache2", "-DFOREGROUND"], config)


def test_apache_with_compression_answers_304(project, folder, apache):
    project.run(baseUrl=apache)
    project.run()

    def logged_pages():
        """Without robots.txt and the audit's probe."""
        lines = map(str.split, (folder / "access.log").read_text().splitlines())
        return [line for line in lines if line[0] in ("/index.html", "/a.html", "/b.html")]

    eventually(lambda: len(logged_pages()) >= 6)
    pages = logged_pages()
    assert [status for _, status, _ in pages] == ["200"] * 3 + ["304"] * 3
    assert all(etag.endswith('-gzip\\"') for _, _, etag in pages[:3])


@pytest.mark.parametrize("flags", [(), ("--fresh",)])
def test_a_deleted_page_is_seen_through_squid(project, folder, start, apache, flags):
    config = """http_port 127.0.0.1:{port}
        http_access allow localhost
        refresh_pattern . 0 20% 4320
        pid_filename none
        access_log none
        cache_log /dev/null
        pinger_enable off
        shutdown_lifetime 0 seconds
    """
    project.run(baseUrl=apache, proxy=start(["squid", "-N", "-n", f"test{os.getpid()}"], config))
    (folder / "www/b.html").unlink()
    project.run(None, *flags)
    assert project.changes == [("gone", f"{apache}/b.html")]
