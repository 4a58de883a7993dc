"""A rate limit on what fails. It is consulted only after a request has been refused, so it cannot stop a valid one."""

from collections import OrderedDict
from collections.abc import Hashable

_MOST_KEYS = 10_000


class RateLimiter:
    """Each key may do `burst` at once, and then `per_second`. The longest unseen keys are forgotten."""

    def __init__(self, burst: int, per_second: float) -> None:
        self._cost, self._credit = 1 / per_second, (burst - 0.5) / per_second
        self._paid_until: OrderedDict[Hashable, float] = OrderedDict()

    def __len__(self) -> int:
        return len(self._paid_until)

    def take(self, key: Hashable, now: float) -> bool:
        until = max(self._paid_until.pop(key, now), now)
        is_allowed = until - now < self._credit
        self._paid_until[key] = until + self._cost * is_allowed
        if len(self._paid_until) > _MOST_KEYS:
            self._paid_until.popitem(last=False)
        return is_allowed
