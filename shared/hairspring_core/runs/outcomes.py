"""How an attempt at a step can end, and whether a failed one is tried again."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from hairspring_core.definitions.limits import Retry
from hairspring_core.hints import Hint
from hairspring_core.values.times import parse_duration

LONGEST_DELAY = 3600.0
_DEFAULT = Retry()


class Effect(NamedTuple):
    """Something that is stored in the transaction that records an outcome, and so happens exactly once.

    Each subject of the store makes its own, in effects.py. store/runs/recording.py applies them.
    """

    function: str
    row: tuple[Any, ...]
    hint: Hint | None = None


@dataclass(slots=True)
class Done:
    output: Any
    log: str | None = None
    effects: tuple[Effect, ...] = ()


@dataclass(slots=True)
class Failed:
    error: str
    transient: bool = False
    retry_after: float = 0.0
    output: Any = None
    log: str | None = None
    withdrawn: bool = False  # the run is stopping, and the work was never begun
    incident: Literal["event_loop"] | None = None


@dataclass(slots=True)
class Sleep:
    """The step goes on at this instant, or when its answer comes. Until then the run holds no memory."""

    until: float | None
    reason: str
    effects: tuple[Effect, ...] = ()


Outcome = Done | Failed | Sleep


def retry_delay(policy: Retry | None, failure: Failed, failures: int, jitter: float) -> float | None:
    """Seconds until the next attempt, or None to give up. `failures` counts this one; `jitter` is in [0, 1).

    With no policy only transient failures are retried. A policy that a user wrote covers every failure,
    or those that its `errors` name.
    """
    if policy is None:
        policy, wanted = _DEFAULT, failure.transient
    else:
        wanted = policy.errors is None or any(text in failure.error for text in policy.errors)
    if not wanted or failures > policy.max:
        return None
    backoff = parse_duration(policy.delay) * 2.0 ** (failures - 1) * (1 + jitter / 4)
    return min(LONGEST_DELAY, max(backoff, failure.retry_after))
