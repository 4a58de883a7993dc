"""A TCP proxy on loopback, which can go silent or lead elsewhere."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

_STAMP = re.compile(rb"(\$JS\.ACK\.\S+\.)(\d{10})(?=\d{9}\.\d+ )")
_TIME = re.compile(rb'("(?:time|first_ts|last_ts|created)":")(2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d)')


class Link:
    def __init__(self):
        self.is_silent = False
        self.writers = []


class Proxy:
    def __init__(self, target):
        self.target = target  # a port, or the path of a socket
        self.links = set()
        self.skews = []  # for NATS: from when, until when, and by how much its clock is to seem ahead

    def silence(self):
        """Those that are open stay so, and carry nothing more. New ones work."""
        for link in self.links:
            link.is_silent = True

    def cut(self):
        for link in list(self.links):
            for writer in link.writers:
                writer.transport.abort()

    async def connect(self, reader, writer):
        self.links.add(link := Link())
        link.writers.append(writer)
        try:
            with suppress(OSError, asyncio.CancelledError):
                if isinstance(self.target, int):
                    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
                else:
                    far_reader, far_writer = await asyncio.open_unix_connection(self.target)
                link.writers.append(far_writer)
                await asyncio.gather(self._pour(link, reader, far_writer), self._pour(link, far_reader, writer))
        finally:
            self.links.discard(link)
            for each in link.writers:
                each.close()

    async def _pour(self, link, reader, writer):
        with suppress(OSError, RuntimeError, asyncio.IncompleteReadError):
            while chunk := await reader.read(2**20):
                if self.skews and writer is link.writers[0]:
                    chunk = self._skewed(chunk if chunk.endswith(b"\n") else chunk + await self._rest_of_line(reader))
                if not link.is_silent:
                    writer.write(chunk)
                    await writer.drain()
        if not link.is_silent:
            writer.close()

    async def _rest_of_line(self, reader):
        rest = b""
        while not rest.endswith(b"\n") and (more := await reader.read(2**20)):
            rest += more
        return rest

    def _skewed(self, chunk):
        def shift(second):
            return second + sum(by for since, until, by in self.skews if since <= second < until)

        def in_text(found):
            second = shift(datetime.fromisoformat(found[2].decode()).replace(tzinfo=UTC).timestamp())
            return found[1] + datetime.fromtimestamp(second, UTC).isoformat()[:19].encode()

        return _TIME.sub(in_text, _STAMP.sub(lambda found: b"%s%d" % (found[1], shift(int(found[2]))), chunk))


@asynccontextmanager
async def proxying(target):
    proxy = Proxy(target)
    server = await asyncio.start_server(proxy.connect, "127.0.0.1", 0)
    proxy.port = server.sockets[0].getsockname()[1]
    try:
        yield proxy
    finally:
        server.close()
        proxy.cut()


def socket_of(postgres):
    return parse_qs(urlsplit(postgres.url).query)["host"][0] + "/.s.PGSQL.5432"


def database_through(proxy, cluster):
    return f"postgresql://hairspring@127.0.0.1:{proxy.port}{urlsplit(cluster.database_url).path}?sslmode=disable"


def nats_through(proxy, cluster):
    return cluster.nats.url.replace(f":{cluster.nats_port}", f":{proxy.port}")
