"""Faults in Crawlarr itself reach the log."""

import asyncio
import gc
import json
from http.client import RemoteDisconnected
from urllib.request import urlopen

import pytest
from crawlarr.service.endpoints import Endpoints

from crawlarr import logs


def test_a_task_that_fails_unseen_is_logged_without_its_text(capsys):
    async def fail():
        raise ValueError("hush")

    async def forget_it():
        asyncio.get_running_loop().create_task(fail())
        await asyncio.sleep(0)

    logs.configure("json")
    asyncio.run(forget_it())
    gc.collect()
    said = capsys.readouterr().err
    assert (json.loads(said)["error"], "hush" in said) == ("ValueError", False)


def test_an_endpoint_that_fails_is_logged(capsys):
    logs.configure("json")
    server = Endpoints("127.0.0.1:0", lambda: 1 / 0)
    with pytest.raises(RemoteDisconnected):
        urlopen(f"http://127.0.0.1:{server.server_address[1]}/healthz")
    server.close()
    assert "ZeroDivisionError" in capsys.readouterr().err
