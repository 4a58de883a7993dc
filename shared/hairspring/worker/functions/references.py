"""The workflows that a function calls and the waits that it uses, as far as its source shows them."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from hairspring.worker.functions.context import WORKFLOW_NAME


class Reference(NamedTuple):
    method: str  # call or wait_for
    name: str
    file: str
    line: int


def source_of(function: Any) -> tuple[str, int]:
    """With its first line. A function that was typed at a prompt may have none."""
    try:
        lines, first = inspect.getsourcelines(function)
    except OSError, TypeError:
        return "", 0
    return textwrap.dedent("".join(lines)), first


def references_of(function: Any, seen: set[Any] | None = None) -> Iterator[Reference]:
    """Also those of the functions to which it hands its context."""
    (seen := set() if seen is None else seen).add(function := inspect.unwrap(function))
    source, first = source_of(function)
    code, known = function.__code__, dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            known[name] = cell.cell_contents
    contexts = {"ctx", *code.co_varnames[:1]}
    try:
        calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    except SyntaxError:  # a string's lines kept it from being dedented
        calls = [
            node for node in ast.walk(ast.parse(f"if 1:\n{textwrap.indent(source, ' ')}")) if isinstance(node, ast.Call)
        ]
        first -= 1
    for node in calls:
        match node:
            case ast.Call(ast.Attribute(ast.Name(holder), "call" | "wait_for" as method), [target, *_]) if (
                holder in contexts
            ):
                named = target.value if isinstance(target, ast.Constant) else known.get(getattr(target, "id", ""))
                if isinstance(named := getattr(named, WORKFLOW_NAME, named), str):
                    yield Reference(method, named, code.co_filename, first + node.lineno - 1)
            case ast.Call(ast.Name(name), arguments) if any(
                getattr(each, "id", None) in contexts for each in arguments
            ):
                if inspect.iscoroutinefunction(helper := known.get(name)) and inspect.unwrap(helper) not in seen:
                    yield from references_of(helper, seen)
