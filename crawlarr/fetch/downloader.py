"""Turn one URL into its Answer."""

import hashlib
import zlib
from dataclasses import replace

import structlog

from crawlarr import limits
from crawlarr.config.models import Site
from crawlarr.extract.attributes import header_canonical, says_noindex
from crawlarr.extract.page import PARSER_VERSION, Document, Page, ReadOptions, too_large
from crawlarr.extract.pool import ParserPool, UnreadablePageError
from crawlarr.fetch.client import Client, is_worth_retrying
from crawlarr.fetch.origins import Origins
from crawlarr.fetch.render import Rendering
from crawlarr.fetch.transport import Fault, Rendered, Request, Response, Want, http_time
from crawlarr.model.progress import Progress
from crawlarr.store.answers import Answers
from crawlarr.store.records import BROKEN, LIVE, REDIRECT, UNVERIFIED, Answer, Cached
from crawlarr.store.urls import Urls
from crawlarr.web import media, urls

log = structlog.get_logger()
_LONGEST_VALIDATOR = 1024


def read_options(site: Site) -> ReadOptions:
    return ReadOptions(site.keep_query, site.ignore_params, site.assets, site.max_page_size)


class Downloader:
    def __init__(
        self,
        site: Site,
        client: Client,
        origins: Origins,
        parser: ParserPool,
        rendering: Rendering,
        answers: Answers,
        ids: Urls,
        progress: Progress,
        fresh: bool,
    ) -> None:
        self._site, self._client, self._origins, self._parser = site, client, origins, parser
        self._answers, self._ids, self._progress, self._fresh = answers, ids, progress, fresh
        self._rendering = rendering
        self._cleaner = urls.Cleaner(site.keep_query, site.ignore_params)
        self._reader = str(PARSER_VERSION)
        # Headers may change what a site serves. Sixteen bits notice that, and betray no secret.
        headers = sorted((name, value.get_secret_value()) for name, value in site.headers.items())
        asker = (
            site.user_agent,
            site.auth and site.auth.username,
            zlib.crc32(repr(headers).encode()) >> 16,
        )
        recipe = repr((self._reader, read_options(site), asker, site.render))
        self._recipe = hashlib.sha256(recipe.encode()).hexdigest()[:8]
        self.last_failure: Response | None = None

    async def visit(self, url: int, text: str, retries: int | None = None) -> Answer:
        await self._parser.wait_for_room()
        earlier = self._answers.cached(url)
        usable = earlier if earlier and earlier.recipe == self._recipe and not self._fresh else None
        conditions = _conditions(usable) if self._site.incremental else {}
        request = Request(text, Want.HTML, self._site.max_page_size, conditions)
        response = await self._request(request, retries)
        unchanged = response.status == 304 and conditions and not response.fault
        if unchanged and usable and usable.content and usable.directives != _directives(response):
            unchanged, response = False, await self._request(replace(request, headers={}), retries)
        if unchanged and usable:
            self._progress.not_modified += 1
            answer = _live(response, usable, 200)
        elif response.is_success:
            answer = await self._read(url, response, earlier, usable)
        elif response.location:
            answer = self._redirect(response)
        else:
            answer = self._failure(response)._replace(milliseconds=_milliseconds(response))
        if self._site.debug and answer.verdict == LIVE:
            title = self._answers.title(answer.content)
            log.debug("page", url=text, title=title, type=media.label(answer.media_type))
        return answer

    async def check_external(self, text: str, retries: int | None = None) -> Answer | None:
        """None when it may not be requested."""
        request = Request(text, Want.NO_BODY)
        response = await self._client.follow(request, self._origins.refusal, retries)
        if response.fault in (Fault.FORBIDDEN, Fault.PRIVATE):
            return None
        if response.is_success:
            return Answer(LIVE, response.status)
        if response.is_redirect or response.fault is Fault.NO_SUCH_HOST:
            return Answer(BROKEN, response.status, response.error)
        return self._failure(response)

    async def _request(self, request: Request, retries: int | None) -> Response:
        """A redirect that only adds dropped parameters is followed, and answers for its source."""
        own = request.url
        for _ in range(limits.REDIRECTS + 1):
            response = await self._client.get(request, retries)
            target = response.location and urls.resolve(request.url, response.location)
            if not target or target in (own, request.url) or self._cleaner.clean(target) != own:
                return response
            if refused := await self._origins.refusal(target):
                return refused
            request = replace(request, url=target)
        return replace(response, fault=Fault.UNUSABLE, error=f"over {limits.REDIRECTS} redirects")

    def _redirect(self, response: Response) -> Answer:
        target = urls.resolve(response.url, response.location)
        verdict, error = REDIRECT, None
        if target is None:
            target = urls.as_invalid(response.location)
            error = "redirects to an address that is not http(s)"
        elif not urls.is_web_url(target):
            verdict, error = UNVERIFIED, "redirects to an invalid URL"
        return Answer(
            verdict,
            response.status,
            error,
            self._ids.id(self._cleaner.clean(target)),
            milliseconds=_milliseconds(response),
            cookie="Set-Cookie" in response.headers,
        )

    def _failure(self, response: Response) -> Answer:
        self.last_failure = response
        if response.status in (404, 410) and not response.fault:
            return Answer(BROKEN, response.status)
        error = response.error
        if response.is_redirect:
            error = "a redirect without a Location"
        elif response.is_throttled and not is_worth_retrying(response):
            error = f"asked to wait over {limits.RETRY_AFTER_SECONDS // 60} minutes"
        again = is_worth_retrying(response) or response.fault in (
            Fault.NOT_TRIED,
            Fault.NO_SUCH_HOST,
        )
        return Answer(UNVERIFIED, response.status, error or response.problem, again=again)

    async def _read(
        self, url: int, response: Response, earlier: Cached | None, usable: Cached | None
    ) -> Answer:
        cached = Cached(
            self._recipe,
            *_validators(response),
            _directives(response),
            None,
            response.media_type,
            None,
            None,
        )
        error, partial = response.error, response.fault is not None
        rendered = None
        if response.media_type in media.HTML_TYPES:
            document = _document(response)
            body_hash = _hash(document)
            if usable and usable.body_hash == body_hash:
                cached = cached._replace(
                    body_hash=body_hash, content=usable.content, size=usable.size
                )
            else:
                try:
                    page, rendered = await self._page(response, document)
                except UnreadablePageError as unreadable:
                    return _live(response, cached, response.status)._replace(
                        error=str(unreadable), partial=True
                    )
                if response.too_large:
                    error = too_large(self._site.max_page_size)
                else:
                    error, partial = error or page.damage or page.cut, partial or bool(page.damage)
                whole = not (error or (rendered and rendered.error))
                reader = f"{self._reader} rendered" if rendered else self._reader
                content = self._answers.save_page(
                    page, reader, whole, earlier.content if earlier else None
                )
                cached = cached._replace(body_hash=body_hash, content=content, size=page.size)
        elif (length := response.header("Content-Length")).isascii() and length.isdigit():
            cached = cached._replace(size=None if response.codings else int(length[:18]))
        answer = _live(response, cached, response.status)
        if error or rendered or response.status != 200:  # a 304 could not bring these back
            cached = cached._replace(etag=None, last_modified=None, body_hash=None)
        self._answers.save_cached(url, cached)
        if partial:
            error = f"arrived in part: {error}"
        if rendered and rendered.error:
            error, partial = error or rendered.error, True
        again = response.may_pass or bool(rendered and rendered.again)
        return answer._replace(error=error, partial=partial, again=again)

    async def _page(self, response: Response, document: Document) -> tuple[Page, Rendered | None]:
        served = await self._parser.read(document)
        if not self._rendering.is_wanted_for(served):
            return served, None
        rendered = await self._rendering.render(response, document)
        if rendered.document is None:
            return served, rendered
        page = await self._parser.read(rendered.document)
        if served.shell and set(page.links) <= set(served.links):
            rendered = replace(rendered, error=rendered.error or rendered.denial)
            page = page._replace(
                shell=(page.title, page.text_hash) == (served.title, served.text_hash)
            )
        return page._replace(size=served.size, damage=served.damage), rendered


def _milliseconds(response: Response) -> int | None:
    return round(response.seconds * 1000) if response.status else None


def _live(response: Response, cached: Cached, status: int | None) -> Answer:
    return Answer(
        LIVE,
        status,
        media_type=cached.media_type,
        content=cached.content,
        size=cached.size,
        milliseconds=_milliseconds(response),
        modified=http_time(cached.last_modified) if cached.last_modified else None,
    )


def _validators(response: Response) -> tuple[str | None, str | None]:
    def fit_to_send(name: str) -> str | None:
        value = response.headers.get(name, "")
        fit = value.isascii() and value.isprintable() and 0 < len(value) <= _LONGEST_VALIDATOR
        return value if fit else None

    modified = fit_to_send("Last-Modified")
    # A page changed in this very second may change again within it, and keep the same date.
    return fit_to_send("ETag"), None if modified == response.headers.get("Date") else modified


def _directives(response: Response) -> str | None:
    if "X-Robots-Tag" not in response.headers and "Link" not in response.headers:
        return None
    said = says_noindex(response.header("X-Robots-Tag")), header_canonical(response.header("Link"))
    return repr(said) if said != (False, None) else None


def _conditions(cached: Cached | None) -> dict[str, str]:
    pairs = (
        (("If-None-Match", cached.etag), ("If-Modified-Since", cached.last_modified))
        if cached
        else ()
    )
    return {name: value for name, value in pairs if value}


def _document(response: Response) -> Document:
    return Document(
        response.url,
        response.body,
        response.codings,
        media.declared_charset(response.header("Content-Type")),
        response.header("X-Robots-Tag"),
        response.header("Link"),
        whole=not (response.fault or response.too_large),
    )


def _hash(document: Document) -> bytes:
    digest = hashlib.sha256(repr(document._replace(body=())).encode())
    for chunk in document.body:
        digest.update(chunk)
    return digest.digest()[:16]
