"""URL and title to CSV, with what Scrapy's documentation advises for a fast crawl."""

import sys
from urllib.parse import urldefrag

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse

START = sys.argv[1]


class Spider(scrapy.Spider):
    name = "bench"
    start_urls = (START,)

    def parse(self, response):
        is_html = isinstance(response, HtmlResponse)
        yield {"url": response.url, "title": response.css("title::text").get() if is_html else ""}
        found = (
            response.xpath("//a/@href | //area/@href | //iframe/@src").getall() if is_html else []
        )
        for reference in {urldefrag(each).url for each in set(found)}:
            if (url := response.urljoin(reference)).startswith(START):
                yield scrapy.Request(url)


process = CrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 16,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "DOWNLOAD_DELAY": 0,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "LOG_LEVEL": "ERROR",
        "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
        "FEEDS": {"pages.csv": {"format": "csv"}},
    }
)
process.crawl(Spider)
process.start()
