"""Hears PostgreSQL say that there is work. A signal sent in SQL has no other way to be prompt."""

from collections.abc import Callable

import asyncpg

_PING_SECONDS = 1.0


class Notifications:
    def __init__(self, url: str, wake: Callable[[], None]) -> None:
        self._url, self._wake = url, wake
        self._connection: asyncpg.Connection[asyncpg.Record] | None = None

    async def work(self) -> float:
        """Keeps one connection listening."""
        try:
            if self._connection is None:
                settings = {"application_name": "hairspring constraint-listener"}
                self._connection = await asyncpg.connect(
                    self._url, timeout=5, command_timeout=5, server_settings=settings
                )
                await self._connection.add_listener("hairspring_constraints", self._hear)
                self._wake()
            await self._connection.execute("select")
        except Exception:
            self.close()
            raise
        return _PING_SECONDS

    def _hear(self, *_: object) -> None:
        self._wake()

    def close(self) -> None:
        if self._connection:
            self._connection.terminate()
        self._connection = None
