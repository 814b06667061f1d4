"""A process that reads pages for a crawl. It ends when its input does, so it outlives nothing."""

import pickle
import signal
import struct
import sys

from crawlarr import limits
from crawlarr.extract.page import Page, read_page

LENGTH = struct.Struct("<Q")


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd signals all; the crawl ends us
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    while True:
        try:
            job = pickle.load(source)
        except (EOFError, OSError, pickle.UnpicklingError):
            return
        signal.alarm(limits.PARSE_SECONDS)  # unhandled, so it ends even a loop inside libxml2
        result: Page | str
        try:
            result = read_page(*job)
        except Exception as error:
            result = type(error).__name__
        signal.alarm(0)
        data = pickle.dumps(result)
        sink.write(LENGTH.pack(len(data)) + data)
        sink.flush()


if __name__ == "__main__":
    main()
