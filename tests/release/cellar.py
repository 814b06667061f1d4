"""The site behind cellar.db.xz, which release 1.0.0 read in German and could load only in part.

An edit here needs a new database:

    PYTHONPATH=tests/support python tests/release/cellar.py PATH/TO/crawlarr
"""

import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

from loopback import Reply, Site, page, redirect, robots, urlset
from project import ANYWHERE, environment

BASE, BAR = "http://cellar.test", "http://bar.cellar.test"
CONFIG = {"baseUrl": f"{BASE}/", "delay": 0, "retries": 0, "sitemap": True, "matchType": ANYWHERE}
STORED = Path(__file__).with_name("cellar.db.xz")
WINES = [f"/wine/{n}" for n in range(10)]


def sloppy(reply):
    fields = {"Content-Type": reply.type, "Content-Length": len(reply.body), **reply.headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return Reply(raw=f"HTTP/1.1 {reply.status} X\r\nno colon\r\n{head}\r\n{reply.body}".encode())


def wine(request):
    word = "Wein" if "lang=de" in request.headers.get("cookie", "") else "Wine"
    name = f"{word} {request.url.rpartition('/')[2]}"
    return page(title=name, text=name)


def home(*links):
    return page("/de", "/list", "/odd", "/way", "/to-odd", f"{BAR}/", *links, title="Cellar")


ROUTES = {
    f"{BASE}/robots.txt": robots(f"Sitemap: {BASE}/map.xml"),
    f"{BASE}/map.xml": sloppy(urlset(f"{BASE}/behind/map")),
    f"{BASE}/": home(),
    f"{BASE}/de": redirect("/", 302, **{"Set-Cookie": "lang=de; Path=/"}),
    f"{BASE}/list": page(*WINES, title="List"),
    f"{BASE}/wine/*": wine,
    f"{BASE}/odd": sloppy(page("/behind/page", "/dead", title="Odd")),
    f"{BASE}/to-odd": redirect("/odd"),
    f"{BASE}/way": sloppy(redirect("/behind/redirect")),
    f"{BASE}/behind/*": lambda request: page("/behind/further", title=request.url),
    f"{BAR}/robots.txt": sloppy(robots("")),
    f"{BAR}/": page(f"{BASE}/behind/host", title="Bar"),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        Path(work, "config.yaml").write_text(json.dumps(CONFIG | {"proxy": Site(ROUTES).origin}))
        subprocess.run(
            [Path(sys.argv[1]).absolute(), "run"], cwd=work, env=environment(), check=True
        )
        STORED.write_bytes(lzma.compress(Path(work, "output/.crawlarr/crawlarr.db").read_bytes()))
