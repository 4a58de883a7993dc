"""Joins entries into a whole set of definitions, and checks what spans them."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from hairspring_core.definitions.document import Checked, Definitions, Key, check_entries, nest
from hairspring_core.definitions.problems import InvalidDefinitions, Problem
from hairspring_core.validation.event_data import event_data_faults
from hairspring_core.validation.references import reference_faults
from hairspring_core.validation.schedules import timing_faults


def link(
    checked: Checked,
    others: Mapping[Key, Any],
    anchors: Mapping[str, float] | None = None,
    may_have_ended: Callable[[str], bool] = lambda _: False,
) -> Definitions:
    """Joins entries with others that are already applied. Raises InvalidDefinitions, with every problem.

    The schedules in `anchors` are checked as if they were first applied at those times.
    """
    definitions = msgspec.convert(nest({**others, **checked.entries}), Definitions)
    faults = [
        *reference_faults(definitions, checked.broken),
        *event_data_faults(definitions, checked.entries, checked.broken),
        *timing_faults(definitions, anchors or {}, checked.broken, may_have_ended),
    ]
    if problems := [*checked.problems, *(Problem(path, message) for path, message in faults)]:
        raise InvalidDefinitions(problems)
    return definitions


def validate(document: Any, now: float | None = None) -> Definitions:
    checked = check_entries(document)
    return link(
        checked,
        {},
        {name: now for section, name in checked.entries if section == "triggers"} if now is not None else None,
    )
