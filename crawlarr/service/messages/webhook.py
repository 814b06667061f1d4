"""A letter as the webhook's JSON."""

from urllib.parse import urlsplit

from crawlarr.config.models import Site
from crawlarr.service.messages.digest import compose, held_report_url, report_url, run_url
from crawlarr.service.messages.http import request
from crawlarr.service.messages.letter import Letter
from crawlarr.text import iso

_ROOM = 16_000  # what Mattermost takes; Slack takes more
_ROOM_BY_HOST = {"discord.com": 2000, "discordapp.com": 2000}  # its Slack-compatible webhook


def send(site: Site, url: str, letter: Letter) -> str | None:
    digest, summary = compose(site, letter), letter.summary
    room = _ROOM_BY_HOST.get(urlsplit(url).hostname or "", _ROOM)
    text = digest.text(lambda text: len(f"{digest.title}\n{text}".encode()) <= room)
    payload = {
        "site": site.label,
        "baseUrl": site.base_url,
        "state": letter.state,
        "events": letter.events,
        "title": digest.title,
        "text": f"{digest.title}\n{text}",
        "message": digest.lead,
        "run": summary.run if summary else None,
        "counts": summary.counts.as_json() if summary else {},
        "changes": summary.changes if summary else {},
        "examples": summary.as_json()["examples"] if summary else {},
        "verdict": summary.verdict if summary else None,
        "findings": summary.findings if summary else {},
        "newErrors": summary.as_json()["newErrors"] if summary else {},
        "reportUrl": report_url(site, letter),
        "heldReportUrl": held_report_url(site, letter),
        "runUrl": run_url(site, letter),
        "at": iso(letter.written_at),
    }
    return request(site, url, payload)
