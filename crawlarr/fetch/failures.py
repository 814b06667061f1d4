"""Say in plain words why a request failed.

An exception's own text is never passed on: it may hold a proxy's password or our headers.
"""

import errno
import os
import socket
import ssl

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError, LineTooLong

from crawlarr import limits
from crawlarr.config.values import show_duration
from crawlarr.fetch.lookups import PrivateAddressError
from crawlarr.model.enums import Problem

PRIVATE = "a private address"
CRAWL_DELAY = "its host's Crawl-delay is too long to wait for"
ADMIT = (
    "The site's owner can admit Crawlarr with a firewall rule for this machine's address, "
    "its userAgent, or a secret header that you set under `headers`"
)
_UNKNOWN_NAME = {socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME)}


def classify(error: BaseException, timeout: float, proxied: bool = False) -> tuple[Problem, str]:
    match error:
        case TimeoutError():
            return Problem.NETWORK, f"timed out after {show_duration(timeout)}"
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "it is not valid")
            return Problem.CERTIFICATE, f"certificate error: {reason}"
        case aiohttp.ClientHttpProxyError():
            return Problem.NETWORK, f"the proxy answered {error.status}"
        case aiohttp.ClientConnectorError():
            return _connecting(error.os_error, proxied)
        case aiohttp.ClientPayloadError():
            return Problem.NETWORK, "the connection broke off"
        case aiohttp.ClientResponseError() | HttpProcessingError():
            if _has_long_headers(error):
                return Problem.UNUSABLE, (
                    f"over {limits.HEADER_COUNT} headers, or one over {limits.HEADER_BYTES:,} bytes"
                )
            return Problem.NETWORK, "the answer is not valid HTTP"
        case aiohttp.ClientConnectionError() | OSError():
            return Problem.NETWORK, "the connection was dropped"
        case UnicodeError():
            return Problem.NO_SUCH_HOST, "no such host"
    return Problem.UNUSABLE, f"cannot be requested ({type(error).__name__})"


def _has_long_headers(error: BaseException | None) -> bool:
    """aiohttp has no class of error for too many headers."""
    while error is not None:
        if isinstance(error, LineTooLong) or "too many headers" in str(error).lower():
            return True
        error = error.__cause__
    return False


def _connecting(error: OSError, proxied: bool) -> tuple[Problem, str]:
    if isinstance(error, PrivateAddressError):
        return Problem.PRIVATE, PRIVATE
    if isinstance(error, ssl.SSLError):
        return (
            Problem.NETWORK,
            f"TLS failed ({getattr(error, 'reason', None) or 'no reason given'})",
        )
    if not isinstance(error, socket.gaierror):
        cause = os.strerror(error.errno or errno.ECONNRESET).lower()
    elif error.errno in _UNKNOWN_NAME and not proxied:
        return Problem.NO_SUCH_HOST, "no such host"
    else:
        cause = "the host's name could not be looked up"
    return Problem.NETWORK, f"cannot connect{' through the proxy' if proxied else ''}: {cause}"


def next_step(problem: Problem | None, status: int | None) -> str:
    match problem, status:
        case Problem.NO_SUCH_HOST, _:
            return "Check the spelling of baseUrl, and this machine's DNS"
        case Problem.CERTIFICATE, _:
            return "Renew the certificate, set caFile to its authority, or set verifyTls: false"
        case Problem.PRIVATE, _:
            return "Set allowPrivateHosts: true if that is meant"
        case Problem.CHALLENGE, _:
            return ADMIT
        case None | Problem.STATUS, 401:
            return "Set `auth` or `headers` to credentials that the site takes"
        case None | Problem.STATUS, 403:
            return f"Check `auth` and `headers`. {ADMIT}"
        case None | Problem.STATUS, 404 | 410:
            return "Check the path in baseUrl"
        case None | Problem.STATUS, 407:
            return "Give the proxy's user and password in `proxy`"
        case Problem.UNUSABLE, 200:
            return "Check the page's HTML, and that this machine has memory to spare"
        case _, 429:
            return "Raise `delay`, and run again later"
        case _, None:
            return "Check that the site is up, and baseUrl's spelling, scheme and port"
    return "Run again when the site answers"
