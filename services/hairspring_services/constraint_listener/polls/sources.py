"""Reads all that a poll's source has to give, a chunk at a time."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, NamedTuple

from yarl import URL

from hairspring_core.connectors.calls import HttpCall
from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.http import CallError, HttpConnector, Reply
from hairspring_core.connectors.sql import SqlCall
from hairspring_core.connectors.urls import parse_url
from hairspring_core.definitions.polls import Poll, PollHttp
from hairspring_core.definitions.steps.sql import Sql
from hairspring_core.store.database import Pool
from hairspring_core.templates import Scope
from hairspring_core.values.times import format_duration, parse_duration
from hairspring_services.constraint_listener.polls.pages import Pager

_CHUNK = 1000
# A fetch that fails starts again from its first page. So that a long one can get past a rate limit or a
# passing fault, a later page is first tried again where it stands.
_PAGE_PAUSES = (0.25, 1.0, 4.0)
_LONGEST_PAGE_PAUSE = 900.0

Chunks = AsyncGenerator[list[Any]]


# A snapshot's xmax is only past the last transaction that has ended. `age` counts from the next to begin.
_TRANSACTIONS = """select txid_snapshot_xmin(s) as oldest_open,
                          txid_snapshot_xmax(s) + age((txid_snapshot_xmax(s) % 4294967296)::text::xid) as not_begun
                   from txid_current_snapshot() s"""


class Transactions(NamedTuple):
    oldest_open: int
    not_begun: int


class SourceError(Exception):
    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Sources:
    def __init__(self, database: Pool) -> None:
        self._http, self._connections = HttpConnector(), Connections(database)

    async def aclose(self) -> None:
        await self._http.close()
        await self._connections.close()

    async def transactions(self, poll: Poll) -> Transactions:
        """Those of a query's database. Raises SourceError."""
        assert poll.sql
        try:
            output = await SqlCall(Sql(poll.sql.connection, _TRANSACTIONS)).run(
                {}, self._connections, parse_duration(poll.timeout)
            )
        except CallError as error:
            raise SourceError(str(error)) from None
        return Transactions(**output["rows"][0])

    async def read(self, poll: Poll, scope: Scope, on_next_page: Callable[[], None]) -> Chunks:
        """Raises SourceError, unless it reaches the source's end."""
        timeout = parse_duration(poll.timeout)
        if poll.http:
            chunks = self._pages(poll.http, scope, timeout, on_next_page)
        else:
            assert poll.sql
            chunks = SqlCall(poll.sql).stream(scope, self._connections, timeout, _CHUNK)
        try:
            async with aclosing(chunks):
                async for chunk in chunks:
                    yield chunk
        except CallError as error:
            raise SourceError(str(error), error.retry_after) from None

    async def _pages(self, spec: PollHttp, scope: Scope, timeout: float, on_next_page: Callable[[], None]) -> Chunks:
        call, pager, number = HttpCall(spec), Pager(spec), 1
        url: URL | None = None
        query: dict[str, str] | None = None
        try:
            while True:
                reply = await self._page(call, scope, url, query, timeout, _PAGE_PAUSES if number > 1 else ())
                items = pager.items(reply.status, reply.body)
                for start in range(0, len(items), _CHUNK):
                    yield items[start : start + _CHUNK]
                following = pager.next_page(items, reply.raw_body, str(link) if (link := reply.next_link) else None)
                if following is None:
                    return
                number += 1
                on_next_page()
                if following.link:
                    url, query = parse_url(following.link, reply.url), None
                elif following.token and spec.next_param:
                    query = {spec.next_param: following.token}
        except (CallError, ValueError) as error:
            retry_after = error.retry_after if isinstance(error, CallError) else 0.0
            raise SourceError(f"page {number:,}: {error}" if number > 1 else str(error), retry_after) from None

    async def _page(
        self,
        call: HttpCall,
        scope: Scope,
        url: URL | None,
        query: dict[str, str] | None,
        timeout: float,
        pauses: tuple[float, ...],
    ) -> Reply:
        while True:
            try:
                async with asyncio.timeout(timeout):
                    return await call.send(scope, http=self._http, connections=self._connections, url=url, query=query)
            except TimeoutError:
                failure = CallError(f"timeout after {format_duration(timeout)}", True)
            except CallError as error:
                failure = error
            if not (pauses and failure.transient and failure.retry_after <= _LONGEST_PAGE_PAUSE):
                raise failure
            await asyncio.sleep(max(pauses[0], failure.retry_after))
            pauses = pauses[1:]
