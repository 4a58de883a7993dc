"""Checks that a template uses only what will exist where it stands."""

from collections.abc import Collection, Mapping
from typing import Any

from hairspring_core.definitions.fields import Faults, check_secret_name
from hairspring_core.definitions.problems import Path
from hairspring_core.templates import TemplateError, compile_template, strings_in, unrendered
from hairspring_core.values.data import suggest

# Each name that is in scope, with its members where they are known in advance.
Names = Mapping[str, Collection[str] | None]

EVENT: Names = {"event": ("id", "topic", "time", "headers", "data", "query")}
FIRING: Names = {**EVENT, "events": None, "run": ("id", "trigger", "key", "mode", "scheduled_for")}


def template_faults(value: Any, at: Path, names: Names) -> Faults:
    yield from unrendered(value, at)
    for path, source in strings_in(value, at):
        if "{{" not in source:
            continue
        try:
            for expression in compile_template(source).expressions:
                for used in expression.paths:
                    _check_use(used, names)
        except ValueError as error:
            yield path, str(error)


def _check_use(used: Path, names: Names) -> None:
    root = str(used[0])
    if root == "secrets":
        if root not in names:
            raise TemplateError("a secret here would be stored; use it in the step that sends it, such as http")
        if len(used) < 2:
            raise TemplateError("name the secret, as in secrets.API_KEY")
        check_secret_name(str(used[1]))
    elif root not in names:
        hint = suggest(root, names) or f"; templates here can use {', '.join(names)}"
        raise TemplateError(f"{root!r} is not known here{hint}")
    elif (members := names[root]) is not None and len(used) > 1 and used[1] not in members:
        name = str(used[1])
        if root == "steps":
            raise TemplateError(f"no earlier step has the id {name!r}{suggest(name, members)}")
        hint = suggest(name, members) or {
            "event": f"; the event's own fields are under event.data, as in event.data.{name}",
            "inputs": "; declare it under the workflow's inputs",
        }.get(root, "")
        raise TemplateError(f"{root} has no {name!r}{hint}")
    elif root == "steps" and len(used) > 2 and used[2] not in ("output", "state", "error"):
        raise TemplateError(f"a step's result is steps.{used[1]}.output")
