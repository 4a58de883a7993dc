"""Renaming triggers. A trigger keeps its row, and so all that it holds; the entries that name it are rewritten."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hairspring_core.definitions.document import Key
from hairspring_core.definitions.problems import Problem
from hairspring_core.store.definitions.applying import Stored
from hairspring_core.validation.alert_references import own_alerts
from hairspring_core.values import data


def renames_in(entries: Mapping[Key, Any], stored: Mapping[Key, Stored]) -> tuple[dict[str, str], list[Problem]]:
    """New names by old. A `renamed_from` that has done its work, or names nothing, is left alone."""
    renames: dict[str, str] = {}
    problems = []
    for key, entry in entries.items():
        if key[0] != "triggers" or ("triggers", old := entry.get("renamed_from")) not in stored or old == key[1]:
            continue
        if key not in stored:
            if renames.setdefault(old, key[1]) != key[1]:
                problems.append(Problem((*key, "renamed_from"), f"{old!r} is also renamed to {renames[old]!r}"))
        elif data.decode(stored[key].spec).get("renamed_from") != old:
            problems.append(
                Problem((*key, "renamed_from"), f"{old!r} and {key[1]!r} both exist; delete {key[1]!r} first")
            )
    return renames, problems


def renamed(
    stored: Mapping[Key, Stored], renames: Mapping[str, str], given: Mapping[Key, Any]
) -> tuple[dict[Key, Stored], set[Key]]:
    """What is stored as it would stand, and the keys in it that differ. A trigger's own alert takes its new name too."""
    specs = {key: data.decode(entry.spec) for key, entry in stored.items() if key[0] in ("triggers", "alerts")}
    moves = {("triggers", old): ("triggers", new) for old, new in renames.items()}
    for key in own_alerts(list(moves), specs):
        if key not in given and (moved := ("alerts", renames[key[1]])) not in stored:
            moves[key] = moved
    result, touched = {moves.get(key, key): entry for key, entry in stored.items()}, set(moves.values())
    for key, spec in specs.items():
        if _rewrite(spec, renames):
            touched.add(key := moves.get(key, key))
            result[key] = replace(result[key], spec=data.encode(spec).decode())
    return result, touched


def _rewrite(spec: dict[str, Any], renames: Mapping[str, str]) -> bool:
    has_changed = False
    for holder, field in ((spec, "input_from"), (spec.get("activity") or {}, "trigger"), (spec, "triggers")):
        if old := holder.get(field):
            holder[field] = [renames.get(name, name) for name in old] if type(old) is list else renames.get(old, old)
            has_changed |= holder[field] != old
    return has_changed
