"""How one URL is got. Each step calls the next, and `session` puts them together:

downloader   from a URL to its Answer, asking only whether it changed where it can
client       waits for the host's turn (`pacing`, `health`), and tries again
transport    makes one request; `http` is the way over the `network`

`origins` knows each robots.txt. `reading` turns an HTML response into a page, and `render` does
so in a browser. `trials` makes the requests whose answers are not stored.
"""
