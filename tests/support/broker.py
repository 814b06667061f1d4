"""A real Redis on loopback."""

import json
import socket
import subprocess

import redis
from project import eventually

PASSWORD = "opensesame"


class Broker:
    """It keeps nothing on disk, so a restart forgets all."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder, self.url = folder, f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        options = f"--bind 127.0.0.1 --port {self.port} --requirepass {PASSWORD} --save".split()
        self.process = subprocess.Popen(
            ["redis-server", *options, ""], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        eventually(self.listens)

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.kill()
        self.process.wait()

    @property
    def messages(self):
        return [json.loads(each) for each in self.client.hvals("crawlarr:sites.msgs")]
