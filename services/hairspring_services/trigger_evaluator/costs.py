"""The time that triggers' templates take in one batch."""

from collections import defaultdict

_USUAL_SECONDS = 0.002  # a hundred times what most take for an event
_SLOW_SECONDS = 0.1
BATCH_SECONDS = 0.25  # the lease is renewed, and health is answered, between batches


class Costs:
    def __init__(self) -> None:
        self.seconds = 0.0
        # The quick evaluations make up for one in which the process happened to be held up.
        self._excess = defaultdict[int, float](float)

    def add(self, trigger_id: int, seconds: float) -> None:
        self.seconds += seconds
        self._excess[trigger_id] += seconds - _USUAL_SECONDS

    def slow_triggers(self) -> list[int]:
        return [trigger_id for trigger_id, excess in self._excess.items() if excess > _SLOW_SECONDS]
