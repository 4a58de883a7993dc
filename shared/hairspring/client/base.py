"""What all of the client's operations share. Results are the API's JSON, as plain dictionaries."""

from collections.abc import AsyncIterator
from typing import Any, Self

from hairspring import _limits
from hairspring.client.transport import Transport


class Base:
    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 120) -> None:
        self._transport = Transport(url, token, timeout)
        self._call = self._transport.call

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    @property
    def url(self) -> str:
        return self._transport.url

    async def _json[T](self, kind: type[T], method: str, *path: str, **options: Any) -> T:
        """The reply is not checked against `kind`, so that the fields of a newer gateway come through."""
        result: T = await self._call(method, *path, **options)
        return result

    async def _items[T](self, kind: type[T], *path: str, limit: int | None, **query: Any) -> AsyncIterator[T]:
        cursor = None
        while limit is None or limit > 0:
            size = min(limit or _limits.PAGE, _limits.PAGE)
            page = await self._call("GET", *path, query={**query, "limit": size, "cursor": cursor})
            for item in page["items"]:
                yield item
            if (cursor := page["next"]) is None:
                return
            limit = limit and limit - len(page["items"])
