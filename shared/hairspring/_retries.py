"""Whether a failed attempt is tried again, and when. The runner and a function's worker go by the same rule."""

from collections.abc import Sequence
from typing import Protocol

from hairspring._durations import parse_duration

LONGEST_DELAY = 3600.0
DEFAULT_MAX, DEFAULT_DELAY = 3, "1s"


class Policy(Protocol):
    @property
    def max(self) -> int: ...
    @property
    def delay(self) -> str: ...
    @property
    def errors(self) -> Sequence[str] | None: ...


class Failure(Protocol):
    @property
    def error(self) -> str: ...
    @property
    def transient(self) -> bool: ...
    @property
    def retry_after(self) -> float: ...


def retry_delay(policy: Policy | None, failure: Failure, failures: int, jitter: float) -> float | None:
    """Seconds until the next attempt, or None to give up. `failures` counts this one; `jitter` is in [0, 1).

    With no policy only transient failures are retried. A policy that a user wrote covers every failure,
    or those that its `errors` name.
    """
    if policy is None:
        most, delay, wanted = DEFAULT_MAX, DEFAULT_DELAY, failure.transient
    else:
        most, delay = policy.max, policy.delay
        wanted = policy.errors is None or any(text in failure.error for text in policy.errors)
    if not wanted or failures > most:
        return None
    backoff = parse_duration(delay) * 2.0 ** (failures - 1) * (1 + jitter / 4)
    return min(LONGEST_DELAY, max(backoff, failure.retry_after))
