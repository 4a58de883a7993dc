"""How what happened differs from what a test expects."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hairspring_core.definitions.problems import Path
from hairspring_core.values import data
from hairspring_core.values.times import parse_instant

_INSTANTS = ("created_at", "started_at", "finished_at", "scheduled_for")
_SHOWN = 300


def _shown(value: Any) -> str:
    return data.excerpt(data.encode(value).decode(), _SHOWN)


def _is_same(wanted: Any, found: Any, name: object) -> bool:
    if name in _INSTANTS and type(wanted) is type(found) is str:
        with suppress(ValueError):
            return abs(parse_instant(found) - parse_instant(wanted)) < 1
    return data.identity(wanted) == data.identity(found)


def differences(wanted: Any, found: Any, at: Path) -> Iterator[tuple[Path, str]]:
    """A list must be whole, and a mapping needs only the fields that matter."""
    if type(wanted) is dict and type(found) is dict:
        for name, member in wanted.items():
            if name in found:
                yield from differences(member, found[name], (*at, name))
            else:
                hint = data.suggest(name, found) or f"; there are {data.excerpt(', '.join(found), _SHOWN) or 'none'}"
                yield (*at, name), f"expected {_shown(member)}, and there is no such field{hint}"
    elif type(wanted) is list and type(found) is list:
        if len(wanted) != len(found):
            yield at, f"expected {len(wanted):,}, and got {len(found):,}" + (f": {_shown(found)}" if found else "")
        else:
            for index, (one, other) in enumerate(zip(wanted, found, strict=True)):
                yield from differences(one, other, (*at, index))
    elif not _is_same(wanted, found, at[-1]):
        yield at, f"expected {_shown(wanted)}, and got {_shown(found)}"


def run_differences(wanted: list[dict[str, Any]], runs: list[Any], at: Path) -> Iterator[tuple[Path, str]]:
    """A test names steps by their ids. An unexpected state comes with its reason."""
    if len(wanted) != len(runs):
        states = ", ".join(run["state"] + (f" ({run['reason']})" if run["reason"] else "") for run in runs[:10])
        yield at, f"expected {len(wanted):,} runs, and got {len(runs):,}" + (f": {states}" if runs else "")
        return
    for index, (one, run) in enumerate(zip(wanted, runs, strict=True)):
        if type(one.get("steps")) is dict:
            run = run | {"steps": {step["id"]: step for step in run["steps"]}}
        for path, message in differences(one, run, (*at, index)):
            yield path, message + (f": {run['reason']}" if path == (*at, index, "state") and run["reason"] else "")
