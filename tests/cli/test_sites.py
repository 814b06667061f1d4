"""Several sites in one config."""

import json

from loopback import page


def test_sites_fail_alone_and_can_be_picked(project, site):
    sites = [{"name": name, "baseUrl": f"{site.origin}/{name}/"} for name in ("up", "down")]
    project.run({"/up/": page()}, sites=sites, exit=1)
    assert [row["URL"] for row in project.rows("up/sitemap.csv")] == ["/up/"]
    states = [each["state"] for each in json.loads(project.command("status", "--json"))["sites"]]
    assert states == ["published", "failed"]
    project.run(None, "--site", "up")
    assert "/down/" not in site.asked
    assert "there are up, down" in project.command("run", "--site", "typo", exit=2)
