"""The connection that listens for fn.wake_listeners."""

from collections.abc import Callable

import asyncpg


class NotificationListener:
    def __init__(self, url: str, on_notification: Callable[[], None]) -> None:
        self._url, self._on_notification = url, on_notification
        self._connection: asyncpg.Connection[asyncpg.Record] | None = None

    async def keep_listening(self) -> None:
        """Checks the connection, or opens one. A new one calls back at once, for what it may have missed."""
        try:
            if self._connection is None:
                settings = {"application_name": "hairspring constraint-listener"}
                self._connection = await asyncpg.connect(
                    self._url, timeout=5, command_timeout=5, server_settings=settings
                )
                await self._connection.add_listener("hairspring_constraints", self._notified)
                self._on_notification()
            await self._connection.execute("select")
        except Exception:
            self.close()
            raise

    def _notified(self, *_: object) -> None:
        self._on_notification()

    def close(self) -> None:
        if self._connection:
            self._connection.terminate()
        self._connection = None
