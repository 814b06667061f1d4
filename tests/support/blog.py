"""A site for quick runs."""

import zlib

from loopback import Reply

PAGES = 110  # so the sample is two


class Blog:
    """A site whose sitemap is honest, unless a test says otherwise."""

    def __init__(self, project, pages=PAGES):
        self.project, self.footer, self.day = project, "Call 555 0100", 1
        self.texts = {f"/p{n}": f"Notes on tea number {n}" for n in range(pages)}
        self.pages = pages
        self.links = {"/": list(self.texts)}
        self.lastmods = dict.fromkeys(self.texts, 1)
        project.configure(sitemap=True, retries=0)

    def write(self, path, text, *links, honestly=True):
        self.texts[path], self.links[path] = text, links
        if honestly:
            self.day += 1
            self.lastmods[path] = self.day

    def delete(self, path):
        del self.texts[path], self.lastmods[path]

    def serve(self, extra=()):
        origin = self.project.site.origin
        entries = "".join(
            f"<url><loc>{origin}{path}</loc><lastmod>2020-01-{day:02}</lastmod></url>"
            for path, day in self.lastmods.items()
        )
        tag = {"ETag": f'"{zlib.crc32(entries.encode())}"'}
        self.project.site.routes = {
            path: Reply(
                f"<title>{path}</title><main><p>{text}</p><p>"
                + " ".join(f"<a href={link}>More</a>" for link in self.links.get(path, ()))
                + f"</p></main><footer>{self.footer}</footer>"
            )
            for path, text in ({"/": "Welcome"} | self.texts).items()
        } | {"/sitemap.xml": Reply(f"<urlset>{entries}</urlset>", headers=tag), **dict(extra)}

    def run(self, *arguments, extra=(), **options):
        self.serve(extra)
        self.project.wait(minutes=15)
        return self.project.run(None, *arguments, **options)

    @property
    def pages_asked(self):
        return {url for url in self.project.site.asked if url.startswith("/p")}

    @property
    def went_on_in_full(self):
        return (
            len(self.pages_asked) >= self.pages - 1
            and not self.project.json("status.json")["quick"]
        )
