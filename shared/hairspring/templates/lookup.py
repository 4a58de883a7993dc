"""Data-only lookups: a template reaches members of mappings and lists, and never a Python attribute."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from jinja2 import StrictUndefined

from hairspring.values.data import as_text, excerpt, suggest, type_name

Scope = Mapping[str, Any]


class TemplateError(ValueError):
    """A template is malformed, or cannot be rendered over this data."""


class Missing(StrictUndefined):
    """What a failed lookup gives. `default` and `is defined` accept it; any other use is an error that names it."""

    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        if self._undefined_hint:
            return self._undefined_hint
        holder, name = self._undefined_obj, excerpt(str(self._undefined_name), 80)
        if type(holder) is dict:
            return f"{name!r} is missing{suggest(name, islice(holder, 200))}"
        if type(holder) is list:
            return f"{name!r} is missing from a list of {len(holder)}"
        return f"{name!r} is missing: what should hold it is {type_name(holder)}"


def member(holder: Any, name: Any) -> Any:
    kind = type(holder)
    if kind is Missing:
        return holder
    if kind is dict:
        key = name if type(name) is str else as_text(plain(name))
        if key in holder:
            return holder[key]
    elif kind in (list, str) and type(name) is int and -len(holder) <= name < len(holder):
        return holder[name]
    return Missing(obj=holder, name=plain(name))


def plain(value: Any) -> Any:
    """The value as JSON data. Raises if a missing value hides anywhere in it."""
    kind = type(value)
    if kind in (str, int, bool) or value is None:
        return value
    if kind is float:
        if value - value:
            raise TemplateError("the result is not a finite number")
        return value
    if kind is dict:
        return {as_text(plain(name)): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if kind is Missing:
        raise TemplateError(value._undefined_message)
    raise TemplateError("the result is not JSON data")


def text(value: Any) -> str:
    return value if type(value) is str else as_text(plain(value))
