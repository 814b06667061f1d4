"""Real built folders."""

import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from project import eventually

pytestmark = pytest.mark.real

PYTHON_DOCS = "/usr/share/doc/python3.11/html"
NGINX = """daemon off; master_process off; pid pid; events {{}}
http {{ include /etc/nginx/mime.types; access_log off; client_body_temp_path t; fastcgi_temp_path t;
    proxy_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{ listen 127.0.0.1:{port}; root {root}; }} }}"""
SITE = "https://notes.test"
FAULTS = """---
title: Faults
---
[dead](/posts/nowhere/), [absolute](https://notes.test/posts/renamed/),
[anchor](/posts/tea/#steeping), [sound anchor](/posts/tea/#brewing)

![A pot](/pot.png)
"""


def test_a_folder_gives_what_nginx_gives_for_it(project, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "conf").write_text(NGINX.format(port=port, root=PYTHON_DOCS))

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    project.clock.haste = 1
    with subprocess.Popen(["/usr/sbin/nginx", "-p", tmp_path, "-e", "log", "-c", "conf"]) as nginx:
        try:
            eventually(is_listening)
            project.run(baseUrl=f"http://127.0.0.1:{port}/")
        finally:
            nginx.terminate()
    served, seconds = project.main_files(), project.json("summary.json")["seconds"]
    shutil.rmtree(project.output)
    project.run(folder=PYTHON_DOCS)
    print(f"nginx {seconds} s, folder {project.json('summary.json')['seconds']} s")
    assert project.main_files() == served
    assert len(project.pages) > 500


def test_each_fault_planted_in_a_hugo_site_is_found(project):
    source = project.folder / "site"
    shutil.copytree(Path(__file__).parent / "hugo", source)
    files = {
        "config.toml": f'title = "Notes"\nbaseURL = "{SITE}/"\n',
        "content/posts/tea.md": "---\ntitle: Tea\ntags: [green]\n---\n## Brewing\nWarm the pot.",
        "content/posts/faults.md": FAULTS,
        "static/site.css": "body { background: url(paper.jpg) }",
    }
    for name, text in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text)
    layout = source / "layouts/_default/baseof.html"
    layout.write_text(layout.read_text() + '<link rel="stylesheet" href="/site.css">')
    subprocess.check_call(["hugo", "--quiet", "--source", source])

    project.command("run", "site/public", "-o", "output", "--sitemap", "--set", "assets=true")
    page, stylesheet = "site/public/posts/faults/index.html", "site/public/site.css"
    assert {url: row["Detail"] for url, row in project.findings("broken-link").items()} == {
        f"{SITE}/posts/nowhere/": f"404 (in {page})",
        f"{SITE}/posts/renamed/": f"404 (in {page})",
        f"{SITE}/pot.png": f"404 (in {page})",
        f"{SITE}/paper.jpg": f"404 (in {stylesheet})",
    }
    assert list(project.findings("broken-fragment")) == [f"{SITE}/posts/tea/#steeping"]
    assert list(project.findings("orphan")) == [f"{SITE}/categories/"]
