"""The floor for a second run: the conditional requests in a JSON file, and nothing else."""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def main():
    waiting = iter(json.loads(Path(sys.argv[1]).read_text()))

    async def work(session):
        for url, headers in waiting:
            async with session.get(url, headers=headers) as response:
                await response.read()

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(16)))


asyncio.run(main())
