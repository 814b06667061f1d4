"""Crawl the sample site on loopback, show its results, and prepare a dashboard to look at."""

import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import sample_history

PORT = 8765  # fixed, so that a second demo compares with the first
OUTPUT = Path("output/demo")
HISTORY = Path("output/demo-dashboard")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> int:
    handler = partial(QuietHandler, directory=str(Path(__file__).parent / "site"))
    try:
        server = ThreadingHTTPServer(("127.0.0.1", PORT), handler)
    except OSError:
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    arguments = ["run", f"http://127.0.0.1:{server.server_port}/", "--sitemap", "-o", str(OUTPUT)]
    print("$ crawlarr", *arguments, flush=True)
    if code := subprocess.call([sys.executable, "-m", "crawlarr", *arguments]):
        return code
    for name in ("links.txt", "sitemap.csv", "skipped.csv", "broken.csv"):
        print(f"\n{OUTPUT / name}")
        for line in (OUTPUT / name).read_text("utf-8-sig").splitlines()[:6]:
            print(" ", line)
    print("\nEdit a page in examples/site/ and run the demo again to see changes.csv fill.")
    print("\nMaking a week of history for four more sites ...", flush=True)
    config = sample_history.write(HISTORY)
    print("To see them in the dashboard, run this and open http://127.0.0.1:9464/\n")
    print(f"  .venv/bin/crawlarr serve -c {config}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
