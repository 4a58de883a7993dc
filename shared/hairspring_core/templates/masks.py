"""Keeps a value that was masked, because it held a secret, from passing for the real one."""

from functools import reduce
from typing import Any

from hairspring_core.templates.lookup import Missing, Scope, TemplateError, member
from hairspring_core.values import data
from hairspring_core.values.headers import is_credential

MASK = "[secret]"
MASKED = "(masked)"  # in a scope: the names in it under which something was masked
_MASK = MASK.encode()


def has_mask(encoded: bytes) -> bool:
    return _MASK in encoded


def check_unmasked(paths: tuple[tuple[Any, ...], ...], scope: Scope) -> None:
    for path in paths:
        if path[0] in scope[MASKED] and not (path[0] == "steps" and path[2:] == ("error",)):
            value = reduce(member, path, scope)
            if not isinstance(value, Missing) and has_mask(data.encode(value)):
                raise TemplateError(
                    f"{'.'.join(map(str, path))} held a secret's value, which was masked. "
                    "If that may be stored, name the secret in `reveal` on the step or poll that got it"
                )


def header_hint(paths: tuple[tuple[Any, ...], ...], cause: str) -> str:
    for path in paths:
        if (
            path[-2:-1] == ("headers",)
            and cause.startswith(f"{path[-1]!r} is missing")
            and is_credential(str(path[-1]))
        ):
            remedy = "; to keep it, name it in `reveal` on the step that got it" if path[0] == "steps" else ""
            return f"the header {path[-1]!r} was left out as a credential, or is missing{remedy}"
    return cause
