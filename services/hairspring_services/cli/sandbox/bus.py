"""A bus whose hints arrive at once, so that none is on its way when everything seems to be at rest."""

from collections.abc import Callable

from hairspring_core.bus.bus import Bus
from hairspring_core.config import Config
from hairspring_core.hints import Hint


class LocalBus(Bus):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "sandbox")
        self.hints = 0  # how many the services have sent, each of which tells of a change
        self._wakers: dict[Hint, list[Callable[[], None]]] = {}

    async def on_hint(self, hint: Hint, *wakers: Callable[[], None]) -> None:
        self._wakers.setdefault(hint, []).extend(wakers)

    async def hint(self, hint: Hint) -> None:
        self.hints += 1
        self.wake(hint)

    def wake(self, hint: Hint) -> None:
        for wake in self._wakers.get(hint, ()):
            wake()
