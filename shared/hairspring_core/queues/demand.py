"""How many runs a queue trigger wants."""

from hairspring_core.definitions.queues import QueueSource

_FIRST_BACKOFF, _LONGEST_BACKOFF = 1.0, 300.0


def wanted_runs(source: QueueSource, backlog: int) -> int:
    if backlog < source.min_items:
        return 0
    return min(source.max_runs, 1 + (backlog - source.min_items) // source.backlog_per_run)


def saturation(source: QueueSource) -> int:
    """The backlog that wants `max_runs`. Items beyond it need not be counted."""
    return source.min_items + (source.max_runs - 1) * source.backlog_per_run


def backoff(strikes: int) -> float:
    """The pause after runs have ended with no item this many times in a row."""
    return min(_LONGEST_BACKOFF, _FIRST_BACKOFF * 2.0 ** min(strikes - 1, 30))
