"""Wakes the listener when PostgreSQL says that there is work. A signal sent in SQL has no other way to be prompt."""

from collections.abc import Callable

from hairspring_core.config import Config
from hairspring_core.store.constraints.notifications import NotificationListener

_PING_SECONDS = 1.0
_POOLED_SECONDS = 0.25


class Notifications:
    def __init__(self, config: Config, wake: Callable[[], None]) -> None:
        self._pooled, self._wake = config.database_pooled, wake
        self._listener = NotificationListener(config.database_url, wake)

    async def work(self) -> float:
        """Keeps one connection listening."""
        if self._pooled:  # LISTEN would stay on a server connection that goes to others, so look often instead
            self._wake()
            return _POOLED_SECONDS
        await self._listener.keep_listening()
        return _PING_SECONDS

    def close(self) -> None:
        self._listener.close()
