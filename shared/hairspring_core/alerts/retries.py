"""When a delivery that failed in passing is tried again."""

_PATIENCE = 86400.0
_LONGEST_WAIT = 300.0
_LONGEST_RETRY_AFTER = 3600.0


def retry_in(attempts: int, trying_for: float, retry_after: float, jitter: float) -> float | None:
    """Seconds, or None to give up. `jitter` lies between 0 and 1."""
    if trying_for >= _PATIENCE:
        return None
    doubled = min(_LONGEST_WAIT, 2.0 ** min(attempts - 1, 20)) * (1 - jitter / 4)
    return max(doubled, min(retry_after, _LONGEST_RETRY_AFTER))
