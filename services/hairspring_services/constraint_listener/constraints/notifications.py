"""Hears PostgreSQL say that there is work. A signal sent in SQL has no other way to be prompt."""

from collections.abc import Callable

import asyncpg

from hairspring_core.runtime.config import Config

_PING_SECONDS = 1.0
_POOLED_SECONDS = 0.25


class Notifications:
    def __init__(self, config: Config, wake: Callable[[], None]) -> None:
        self._url, self._pooled, self._wake = config.database_url, config.database_pooled, wake
        self._connection: asyncpg.Connection[asyncpg.Record] | None = None

    async def work(self) -> float:
        """Keeps one connection listening."""
        if self._pooled:  # LISTEN would stay on a server connection that goes to others, so look often instead
            self._wake()
            return _POOLED_SECONDS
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
