"""Data-only lookups: a template reaches members of mappings and lists, and never a Python attribute."""

from collections.abc import Mapping
from datetime import UTC, tzinfo
from itertools import islice
from typing import Any

from jinja2 import StrictUndefined
from jinja2.utils import missing as no_holder

from hairspring_core.values.data import as_text, excerpt, suggest, type_name

type Scope = Mapping[str, Any]

ZONE = "(zone)"  # a name that no template can spell


def in_zone(scope: Scope, zone: tzinfo) -> Scope:
    """The scope, with the zone of its instants that have no offset. Without one they are in UTC."""
    return scope if zone is UTC else {**scope, ZONE: zone}


def zone_of(scope: Scope) -> tzinfo:
    zone: tzinfo = scope.get(ZONE, UTC)
    return zone


class TemplateError(ValueError):
    """A template is malformed, or cannot be rendered over this data."""


class Missing(StrictUndefined):
    """What a failed lookup gives. `default` and `is defined` accept it; any other use is an error that names it.

    No list or mapping that an expression can reach holds one, so a check of the value itself is enough.
    """

    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        if self._undefined_hint:
            return self._undefined_hint
        holder, name = self._undefined_obj, excerpt(as_text(self._undefined_name), 80)
        if holder is no_holder:
            return f"{name!r} is missing"
        if type(holder) is dict:
            folded = name.casefold()
            near = [key for key in holder if key.casefold() == folded] or islice(holder, 200)
            return f"{name!r} is missing{suggest(name, near)}"
        if type(holder) is list:
            return f"{name!r} is missing from a list of {len(holder)}"
        return f"{name!r} is missing: what should hold it is {type_name(holder)}"


class Gaps(Missing):
    """A list with missing members. It counts as missing, except to the filters that can drop or fill them."""

    __slots__ = ("members",)

    def __init__(self, members: list[Any], first: Missing) -> None:
        super().__init__(first._undefined_hint, first._undefined_obj, first._undefined_name)
        self.members = members


def member(holder: Any, name: Any) -> Any:
    kind = type(holder)
    if kind is dict:
        key = name if type(name) is str else text(name)
        if key in holder:
            return holder[key]
    elif kind in (list, str) and type(name) is int and -len(holder) <= name < len(holder):
        return holder[name]
    elif isinstance(holder, Missing):
        return Missing(holder._undefined_hint, holder._undefined_obj, holder._undefined_name)
    return Missing(obj=holder, name=plain(name))


def plain(value: Any) -> Any:
    """The value, unless it is missing."""
    if isinstance(value, Missing):
        raise TemplateError(value._undefined_message)
    return value


def text(value: Any) -> str:
    return value if type(value) is str else as_text(plain(value))
