"""What a wait gives once it is over."""

from typing import Any


def wait_output(event: Any, released: bool = False) -> dict[str, Any]:
    """With no event, the wait timed out. Every field is always there, since a template fails on a missing one."""
    return {"timed_out": event is None, "released": released, "event": event, "count": None}
