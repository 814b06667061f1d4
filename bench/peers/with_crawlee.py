"""URL and title, kept in memory, with Crawlee's fastest parser."""

import asyncio
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def main():
    titles = {}
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=16, desired_concurrency=16, max_concurrency=16
        ),
        configure_logging=False,
        use_session_pool=False,
        max_request_retries=0,
    )

    @crawler.router.default_handler
    async def handle(context):
        titles[context.request.url] = context.selector.css("title::text").get()
        await context.enqueue_links(strategy="same-origin")

    await crawler.run([sys.argv[1]])


asyncio.run(main())
