"""The end of a connection at which bytes arrive."""

import asyncio
from collections.abc import Callable
from typing import Any

from aiohttp.client_proto import ResponseHandler

from crawlarr.fetch.framing import Framer, InvalidAnswerError


class TolerantHandler(ResponseHandler):
    """Passes each answer through a Framer, and has the connection closed after a sloppy one."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(loop)
        self._framer: Framer | None = None
        self.on_stray_bytes: Callable[[], None] = lambda: None

    def set_response_params(self, **options: Any) -> None:
        self._framer = Framer(has_body=not options.get("skip_payload"))
        super().set_response_params(**options)

    def data_received(self, data: bytes) -> None:
        if not data or self._framer is None:  # aiohttp resumes its parser, or keeps this for later
            super().data_received(data)
        elif self._framer.is_done:
            self._hang_up()
        else:
            self._pass_on(self._framer, data)

    def _pass_on(self, framer: Framer, data: bytes) -> None:
        fault = None
        try:
            framer.feed(data)
        except InvalidAnswerError as error:
            fault = error
        if framer.is_sloppy:
            self.force_close()  # first, since the parser frees the connection at the body's end
        if tidy := framer.take():
            super().data_received(tidy)
        if fault:
            self.set_exception(fault)
            self._hang_up()

    def _hang_up(self) -> None:
        self.on_stray_bytes()
        self.force_close()
        if self.transport:
            self.transport.abort()
