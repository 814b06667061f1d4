"""Many nights of a changing site, through outages, kills and a receiver that is often down."""

import json
import random
import shutil
import time
from itertools import product
from uuid import uuid4

import pytest
from loopback import DROP, Reply, page, redirect, status, urlset

NAMES = ["".join(letters) for letters in product("bdkmrt", "aeio", "lns")]
OUTAGES = {
    "500": status(500),
    "dropped": DROP,
    "maintenance": page(title="Soon", head="<link rel=canonical href=/>", text="Back soon"),
    "blank": Reply(),
    "firewall": lambda request: page(title="Denied", text=f"No {request.url}. Ref {uuid4()}"),
    "challenge": page(status=202, headers={"x-amzn-waf-action": "challenge"}),
    "login": lambda request: page() if "login" in request.url else redirect("/login", 302),
}
SCOPE_EDITS = [{"exclude": "/search"}, {"exclude": None}, {"maxPages": 500}, {"maxPages": None}]


class Shop:
    """The truth: which pages there are, and which bundles they embed."""

    def __init__(self, dice):
        self.dice, self.unused = dice, dice.sample(NAMES, len(NAMES))
        self.pages = [f"/{self.unused.pop()}" for _ in range(14)]
        self.deploy = 0

    def change(self):
        """Gives the pages that it deleted."""
        self.deploy += self.dice.random() < 0.3
        self.pages.append(f"/{self.unused.pop()}")
        return [self.pages.pop(self.dice.randrange(len(self.pages) - 1))]

    def routes(self):
        bundles = "".join(f"<script src=/js/{self.deploy}/{n}></script>" for n in range(10))
        return {
            "/": page(*self.pages, title="/", head=bundles, text="Welcome"),
            "/sitemap.xml": urlset(*self.pages),
            f"/js/{self.deploy}/*": Reply("0", type="text/javascript"),
            **{url: page(title=url, text=f"All on {url[1:]} tea") for url in self.pages},
        }


class Nights:
    """Runs the command night after night, and keeps what must still be told."""

    def __init__(self, project, receiver, dice):
        self.project, self.receiver, self.dice, self.shop = project, receiver, dice, Shop(dice)
        self.was_published, self.lost, self.told = set(), set(), ""
        project.configure(
            retries=0,
            assets=True,
            sitemap=dice.random() < 0.5,
            notify={"webhook": receiver.origin},
        )

    def night(self, outage=None, spares_start=False, receiver_is_up=True, kill_at=None):
        project, site = self.project, self.project.site
        site.routes = self.shop.routes()
        if outage:
            spared = {"/": site.routes["/"]} if spares_start else {}
            site.routes = {"/robots.txt": status(404), "/*": OUTAGES[outage]} | spared
        self.receiver.routes = {"/": page() if receiver_is_up else status(503)}
        site.forget()
        self.receiver.forget()
        project.wait(hours=12)
        process = project.start("run")
        while process.poll() is None and not (kill_at and kill_at()):
            time.sleep(0.001)
        process.kill()
        code = process.wait()
        arrived = [request for request in self.receiver.seen if request.status == 200]
        self.told += "".join(json.loads(request.body)["text"] for request in arrived)
        if not kill_at:
            assert code == (1 if outage else 0), project.log[-2000:]
        self.check_output(is_current=not (outage or kill_at))

    def check_output(self, is_current):
        rows = self.project.rows("sitemap.csv")
        titles = {row["URL"]: row["Page Title"] for row in rows if "/js/" not in row["URL"]}
        assert all(url == title for url, title in titles.items()), "an outage was published"
        assert self.was_published.intersection(self.shop.pages) <= titles.keys()
        if is_current:
            self.was_published = set(titles)

    def some_kill(self):
        requests = self.dice.randrange(1, 20)
        summary = (self.project.output / "summary.json").read_bytes()
        return self.dice.choice(
            [
                lambda: len(self.project.site.seen) >= requests,
                lambda: (self.project.output / ".staging/pages.csv").exists(),
                lambda: (self.project.output / "summary.json").read_bytes() != summary,
            ]
        )

    def untold(self):
        return {url for url in self.lost if f"{self.project.site.origin}{url}" not in self.told}


@pytest.mark.parametrize("seed", range(3))
def test_no_outage_is_published_and_every_loss_is_told(project, serve, seed):
    dice = random.Random(seed)
    nights = Nights(project, serve(), dice)
    nights.night()
    for outage in dice.sample(list(OUTAGES), len(OUTAGES)):
        if dice.random() < 0.25:  # all is told by now, so the history may go
            shutil.rmtree(project.output / ".crawlarr")
            nights.night(outage)
            nights.night()
        nights.lost |= nights.was_published.intersection(nights.shop.change())
        project.configure(**dice.choice(SCOPE_EDITS))
        spares_start = dice.random() < 0.5
        for _ in range(dice.choice([1, 3])):
            nights.night(outage, spares_start, receiver_is_up=dice.random() < 0.5)
        nights.night(receiver_is_up=dice.random() < 0.5, kill_at=nights.some_kill())
        if dice.random() < 0.5:
            nights.night(receiver_is_up=False)
        nights.night()
        assert nights.untold() == set()
    assert len(nights.lost) >= len(OUTAGES) - 1
