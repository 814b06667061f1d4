"""The lines of the config file that mute one finding."""

import json
import re

from crawlarr.service.web.models import FindingItem


def mute_entry(row: FindingItem, origin: str) -> str:
    path = row.url.removeprefix(origin)
    is_plain = path.startswith("/") and not re.search("[*#$]", path)
    pattern = f"{path}$" if is_plain else f"re:^{re.escape(row.url)}$"
    return f"mute:\n  - what: {row.rule}\n    url: {json.dumps(pattern)}"
