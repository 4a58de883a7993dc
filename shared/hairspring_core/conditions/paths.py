"""RFC 9535 JSONPath, with the leading `$.` optional and hyphens allowed in names."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import re2
from jsonpath_rfc9535 import LOGICAL_TYPE, VALUE_TYPE, FunctionExtension, JSONPathEnvironment, JSONPathError

from hairspring_core.values import limits
from hairspring_core.values.data import excerpt

_NAME = r"[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_\x80-\U0010ffff-]*"
_DOTTED = re.compile(rf"\$(?:\.{_NAME})+")
_STRING_OR_NAME = re.compile(rf"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(\.\.?)({_NAME})""")


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str, ignore_case: bool = False) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"{excerpt(pattern)!r} is not an RE2 pattern: {error.args[0].decode()}") from None


class _Re2(FunctionExtension):
    """match() and search() in linear time."""

    arg_types = (VALUE_TYPE, VALUE_TYPE)
    return_type = LOGICAL_TYPE

    def __init__(self, method: str) -> None:
        self._method = method

    def __call__(self, string: object, pattern: object) -> bool:
        if not isinstance(string, str) or not isinstance(pattern, str):
            return False
        try:
            return bool(getattr(compile_pattern(pattern), self._method)(string))
        except ValueError:
            return False


_environment = JSONPathEnvironment(max_recursion_depth=limits.DEPTH + 2)
_environment.functions.update(match=_Re2("fullmatch"), search=_Re2("search"))


def _bracket(found: re.Match[str]) -> str:
    dots, name = found.groups()
    return f"{'..' if dots == '..' else ''}['{name}']" if name else found.group()


@lru_cache(maxsize=20_000)
def compile_path(path: str) -> Callable[[Any], list[Any]]:
    """A function from data to the values that the path selects."""
    whole = path if path.startswith("$") else ("$" if path.startswith(("[", ".")) else "$.") + path
    if _DOTTED.fullmatch(whole):
        names = whole.split(".")[1:]

        def walk(value: Any) -> list[Any]:
            for name in names:
                if type(value) is not dict or name not in value:
                    return []
                value = value[name]
            return [value]

        return walk
    try:
        query = _environment.compile(_STRING_OR_NAME.sub(_bracket, whole))
    except (JSONPathError, RecursionError, OverflowError, ValueError) as error:
        raise ValueError(
            f"{excerpt(path)!r} is not a path ({excerpt(str(error.args[0]), 80)}); "
            "write one like customer.name, items[0].sku, items[*].sku or $['odd name']"
        ) from None
    return query.findall
