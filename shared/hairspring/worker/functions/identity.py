"""What tells one call of a step from another, in this process and in the next."""

import dis
import sys
from collections.abc import Hashable
from functools import lru_cache, partial
from hashlib import blake2b
from types import CodeType, FrameType
from typing import Any

import msgspec

from hairspring._values import as_data

_SCALARS = frozenset((str, int, bool, type(None)))


def _plain(value: Any, opaque: list[Any]) -> Any:
    if type(value) in _SCALARS:
        return value
    if type(value) in (list, tuple):
        return [member if type(member) in _SCALARS else _plain(member, opaque) for member in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(_plain(member, opaque)) for member in value)
    if isinstance(value, dict):
        return sorted((repr(_plain(name, opaque)), repr(_plain(member, opaque))) for name, member in value.items())
    if isinstance(value, list | tuple):
        return _plain(list(value), opaque)
    if fields := getattr(type(value), "__dataclass_fields__", None) or getattr(type(value), "__struct_fields__", None):
        return _plain({name: getattr(value, name) for name in fields}, opaque)
    try:
        form = as_data(value)
    except TypeError, ValueError:
        opaque.append(value)
        return type(value).__name__
    if isinstance(form, msgspec.Raw):
        return bytes(form)
    return _plain(form, opaque) if isinstance(form, dict | list) else form


def _is_fixed(value: Any) -> bool:
    """Only such a value can be a member of a set, and so be come to in another order."""
    return isinstance(value, Hashable) and not callable(value)


def _bound_values(function: Any, workflow: CodeType) -> list[Any]:
    """A lambda's variables, or a method's object, say as much about a call as its arguments do."""
    if isinstance(function, partial):
        return [function.args, function.keywords, *_bound_values(function.func, workflow)]
    values = [getattr(function, "__name__", type(function).__name__)]
    if (
        _is_fixed(owner := getattr(function, "__self__", None))
        and owner is not None
        and not isinstance(owner, type(sys))
    ):
        values.append(owner)
    code = getattr(function, "__code__", None)
    if code and (code.co_name == "<lambda>" or code.co_qualname.startswith(f"{workflow.co_qualname}.<locals>.")):
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                values += (
                    [cell.cell_contents] if name not in workflow.co_freevars and _is_fixed(cell.cell_contents) else []
                )
            except ValueError:  # it has no value yet
                continue
        values += filter(_is_fixed, function.__defaults__ or ())
    return values


def digest_of(value: Any) -> tuple[str, list[Any]]:
    """Also gives the objects in it that are not data, of which the digest has only the type."""
    opaque: list[Any] = []
    return blake2b(ascii(_plain(value, opaque)).encode(), digest_size=10).hexdigest(), opaque


def call_of(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], workflow: CodeType) -> list[Any]:
    return [_bound_values(function, workflow), args, kwargs] if kwargs else [_bound_values(function, workflow), args]


@lru_cache(maxsize=1024)
def _loops(code: CodeType) -> list[range]:
    return [range(each.offset, each.argval) for each in dis.get_instructions(code) if each.opname == "FOR_ITER"]


def may_be_in_a_loop(workflow: CodeType) -> bool:
    """Whether the caller is under a `for` of the workflow, or in a task of its own, whose maker cannot be seen."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if any(frame.f_lasti in loop for loop in _loops(frame.f_code)):
            return True
        if frame.f_code is workflow:
            return False
        frame = frame.f_back
    return True
