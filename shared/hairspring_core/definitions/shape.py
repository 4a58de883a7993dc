"""Checks plain data against a spec's types, reporting every fault rather than the first.

A spec may have `stand_in(at)`, which gives values for its required fields. They take the place of faulty ones, so
that its neighbours are still checked, and are not blamed for referring to it.
"""

import re
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from hairspring_core.definitions.fields import Spec
from hairspring_core.definitions.problems import Path, Problem
from hairspring_core.values.data import NUMBERS, as_text, excerpt, suggest, type_name

BAD: Any = object()
_PADDED = re.compile(r"(\+|-?0)[0-9]{1,30}(\.[0-9]{1,30})?")
_TAKES: dict[type, tuple[tuple[type, ...], str]] = {
    inspect.StrType: ((str,), "text"),
    inspect.IntType: ((int,), "a whole number"),
    inspect.FloatType: ((int, float), "a number"),
    inspect.BoolType: ((bool,), "true or false"),
    inspect.ListType: ((list,), "a list"),
    inspect.DictType: ((dict,), "a mapping"),
    inspect.StructType: ((dict,), "a mapping"),
    inspect.LiteralType: ((str,), "a keyword"),
    inspect.NoneType: ((), ""),
}

_type_info = cache(inspect.type_info)


def conform(spec: type[Spec], value: Any, at: Path, problems: list[Problem]) -> Any:
    """The value with its keywords in their usual letter case and its faulty fields left out, or BAD."""
    return _Checker(problems).check(_type_info(spec), value, at)


def _bare(kind: inspect.Type) -> inspect.Type:
    return _bare(kind.type) if isinstance(kind, inspect.Metadata) else kind


def _expected(kind: inspect.Type) -> str:
    if isinstance(kind, inspect.Metadata):
        return str((kind.extra or {}).get("expected") or _expected(kind.type))
    if isinstance(kind, inspect.LiteralType):
        return "one of " + ", ".join(map(str, kind.values))
    return _TAKES[type(kind)][1]


def _stand_in(kind: inspect.Type, at: Path) -> dict[str, Any]:
    make = getattr(kind.cls, "stand_in", None) if isinstance(kind, inspect.StructType) else None
    return make(at) if make else {}


def _is_quoted(text: str, expected: str) -> bool:
    return ("number" in expected and text.isdecimal()) or ("true or false" in expected and text in ("true", "false"))


def _as_meant(value: Any, choices: tuple[inspect.Type, ...]) -> Any:
    """Where a field takes both text and numbers, 01234 and 2.10 are text. Where it takes only numbers, they are numbers."""
    if not (isinstance(value, float) or (type(value) is str and _PADDED.fullmatch(value))):
        return value
    kinds = {type(_bare(choice)) for choice in choices}
    if not kinds & {inspect.IntType, inspect.FloatType}:
        return value
    if type(value) is not float and any(isinstance(choice, inspect.StrType) for choice in choices):
        return str(value)
    # In JSON 60.0 is 60, and some programs write it so.
    is_whole = inspect.FloatType not in kinds or (type(value) is str and "." not in value)
    return int(float(value)) if is_whole and float(value).is_integer() else float(value)


class _Checker:
    def __init__(self, problems: list[Problem]) -> None:
        self._problems = problems

    def _bad(self, at: Path, message: str) -> Any:
        self._problems.append(Problem(at, message))
        return BAD

    def check(self, kind: inspect.Type, value: Any, at: Path) -> Any:
        bare = _bare(kind)
        if isinstance(bare, inspect.AnyType):
            return value
        choices = bare.types if isinstance(bare, inspect.UnionType) else (kind,)
        value = _as_meant(value, choices)
        for choice in choices:
            if type(value) in _TAKES[type(_bare(choice))][0]:
                return self._check_choice(choice, value, at)
        expected = " or ".join(filter(None, map(_expected, choices)))
        found = "nothing" if value is None else type_name(value)
        if type(value) in (*NUMBERS, bool, str):
            found = excerpt(as_text(value) if type(value) is not str else repr(value), 60)
        hint = "; put it in quotes" if expected == "text" and type(value) in (*NUMBERS, bool) else ""
        if value is None and expected == "a mapping":
            hint = "; write {} for an empty one"
        if type(value) is str and _is_quoted(value, expected):
            hint = "; leave out the quotes"
        if value is not None and isinstance(bare, inspect.StructType):
            hint = "".join(f"; it needs {field.encode_name!r}" for field in bare.fields if field.required)
        self._bad(at, f"takes {expected}, not {found}{hint}")
        return _stand_in(bare, at) or BAD

    def _check_choice(self, kind: inspect.Type, value: Any, at: Path) -> Any:
        if isinstance(kind, inspect.Metadata):
            value = self._check_choice(kind.type, value, at)
            if value is not BAD and (check := (kind.extra or {}).get("check")):
                try:
                    check(value)
                except ValueError as error:
                    return self._bad(at, str(error))
            return value
        if isinstance(kind, inspect.StructType):
            return self._check_struct(kind, value, at)
        if isinstance(kind, inspect.LiteralType):
            known = {str(keyword).casefold(): keyword for keyword in kind.values}
            return known.get(value.casefold()) or self._bad(at, f"takes {_expected(kind)}, not {excerpt(value, 60)!r}")
        if isinstance(kind, inspect.IntType | inspect.FloatType):
            if kind.ge is not None and value < kind.ge:
                return self._bad(at, f"must be at least {kind.ge}")
            if kind.le is not None and value > kind.le:
                return self._bad(at, f"must be at most {kind.le:,}")
        if isinstance(kind, inspect.StrType | inspect.ListType | inspect.DictType):
            if kind.min_length and len(value) < kind.min_length:
                return self._bad(at, f"needs {kind.min_length} entries" if value else "cannot be empty")
            if kind.max_length and len(value) > kind.max_length:
                return self._bad(at, f"has a length of {len(value):,}; the limit is {kind.max_length:,}")
        if isinstance(kind, inspect.ListType):
            items = [self.check(kind.item_type, item, (*at, index)) for index, item in enumerate(value)]
            return BAD if any(item is BAD for item in items) else items
        if isinstance(kind, inspect.DictType):
            names = [self.check(kind.key_type, name, (*at, name)) for name in value]
            members = {name: self.check(kind.value_type, item, (*at, name)) for name, item in value.items()}
            return BAD if any(item is BAD for item in (*names, *members.values())) else members
        return value

    def _check_struct(self, kind: inspect.StructType, value: dict[str, Any], at: Path) -> Any:
        spec: Any = kind.cls
        fields = {field.encode_name: field for field in kind.fields}
        result, faulty, meant = {}, False, ""
        for name, member in value.items():
            if name in fields:
                member = self.check(fields[name].type, member, (*at, name))
            else:
                near = suggest(name, fields)
                hint = near or f"; the keys here are {', '.join(fields) or 'none'}"
                member = self._bad((*at, name), f"unknown key {excerpt(name, 60)!r}{hint}")
                meant += near
            if member is BAD:
                faulty = True
            else:
                result[name] = member
        absent = [name for name, field in fields.items() if field.required and name not in result]
        for name in absent:
            if name not in value and repr(name) not in meant:
                self._bad(at, f"needs {name!r}")
        if absent:
            if not (stand_in := _stand_in(kind, at)):
                return BAD
            result, faulty = stand_in | result, True
        if spec.faults is not Spec.faults:
            for path, message in msgspec.convert(result, spec).faults():
                if path or not faulty:  # a fault of the whole may only be the echo of a field that was left out
                    self._bad((*at, *path), message)
        return result
