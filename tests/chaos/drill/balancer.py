"""One address for all gateways, as a load balancer gives. It passes over one that refuses, and not one that is frozen."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress
from itertools import count
from urllib.parse import urlsplit


async def _pour(reader, writer):
    with closing(writer), suppress(OSError, RuntimeError):  # uvloop raises the second for a closed transport
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()


@asynccontextmanager
async def balancing(urls):
    ports, turns = [urlsplit(url).port for url in urls], count()

    async def connect(reader, writer):
        first = next(turns) % len(ports)
        with closing(writer), suppress(asyncio.CancelledError):
            for port in ports[first:] + ports[:first]:
                with suppress(OSError):
                    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
                    await asyncio.gather(_pour(reader, far_writer), _pour(far_reader, writer))
                    return

    with closing(await asyncio.start_server(connect, "127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
