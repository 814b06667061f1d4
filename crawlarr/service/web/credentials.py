"""The key, and what stands in for it: browsers' sessions, and the tokens of feeds and badges."""

import hashlib
import hmac
import secrets
from functools import lru_cache

from crawlarr import clock
from crawlarr.config.models import Process

SESSION_SECONDS = 30 * 86400
_MOST_SESSIONS = 1000
_STRETCHING = 200_000


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()


def is_same(given: str, secret: str) -> bool:
    """Its time tells nothing of the secret, not even its length."""
    return hmac.compare_digest(_digest(given), _digest(secret))


def key_of(process: Process) -> str:
    """Empty when there is none."""
    return process.api_key.get_secret_value() if process.api_key else ""


@lru_cache(maxsize=1)
def _stretched(key: str) -> bytes:
    """A badge's token is public, so trying keys against it must be slow."""
    return hashlib.pbkdf2_hmac("sha256", _digest(key), b"crawlarr tokens", _STRETCHING)


def token(key: str, label: str, file: str) -> str:
    """It opens one file of one site, for as long as the key stays."""
    return hmac.digest(_stretched(key), _digest(f"{label}/{file}"), "sha256").hex()[:32]


class Sessions:
    """The browsers that signed in. They are in memory, so a restart or a new key ends them."""

    def __init__(self) -> None:
        self._ends: dict[bytes, float] = {}

    def open(self, key: str) -> str:
        if len(self._ends) >= _MOST_SESSIONS:
            del self._ends[next(iter(self._ends))]
        session = secrets.token_urlsafe(32)
        self._ends[_digest(f"{key}\n{session}")] = clock.now() + SESSION_SECONDS
        return session

    def is_open(self, key: str, session: str) -> bool:
        return self._ends.get(_digest(f"{key}\n{session}"), 0) > clock.now()

    def close(self, key: str, session: str) -> None:
        self._ends.pop(_digest(f"{key}\n{session}"), None)
