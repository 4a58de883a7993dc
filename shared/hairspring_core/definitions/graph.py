"""The order among a workflow's steps."""

from collections.abc import Mapping, Sequence

from hairspring_core.definitions.fields import listed


def needs_of(steps: Sequence[tuple[str, str | list[str] | None]]) -> dict[str, set[str]]:
    """A step with no `needs` follows every step above it."""
    needs: dict[str, set[str]] = {}
    loose_ends: set[str] = set()  # what is above and is not already followed by something above
    for name, given in steps:
        needs.setdefault(name, set(loose_ends) if given is None else set(listed(given)))
        loose_ends = {name} if given is None else loose_ends | {name}
    return needs


def ancestors(needs: Mapping[str, set[str]]) -> dict[str, set[str]]:
    """All that each step waits for. A step in a cycle is among its own."""
    found: dict[str, set[str]] = {}
    for name, direct in needs.items():
        seen: set[str] = set()
        waiting = list(direct)
        while waiting:
            if (other := waiting.pop()) not in seen:
                seen |= {other, *found.get(other, ())}
                waiting += () if other in found else needs.get(other, ())
        found[name] = seen
    return found
