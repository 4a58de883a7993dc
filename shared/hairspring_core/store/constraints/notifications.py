"""The connection that listens for fn.wake_listeners."""

from collections.abc import Callable

from hairspring_core.store import urls
from hairspring_core.store.database import connect_options


class NotificationListener:
    def __init__(self, url: str, on_notification: Callable[[], None]) -> None:
        self._url, self._on_notification = url, on_notification
        self._connection: urls.Connection | None = None

    async def keep_listening(self) -> None:
        """Checks the connection, or opens one. A new one calls back at once, for what it may have missed."""
        try:
            if self._connection is None:
                options = connect_options("constraint-listener", pooled=False)
                self._connection = await urls.connect(self._url, timeout=3, command_timeout=3, **options)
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
