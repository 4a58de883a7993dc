"""Reads the bodies that workers send. A newer worker may add fields, so one that is unknown is ignored.

The exception is a field that looks like a misspelling of one that the body leaves out: ignoring `eror` would make a
failure a success. So a field that is added to the protocol must not resemble one that it has.
"""

from collections.abc import Callable
from functools import cache
from types import GenericAlias
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Raw, Struct

from hairspring_core.values import data
from hairspring_core.values.data import excerpt
from hairspring_services.gateway.web import Refusal

_RESULTS = "results"  # the one field that holds objects of the protocol
_NULL = Raw(b"null")


def parse_worker_body[T: Struct](
    body: bytes, kind: type[T], decode: Callable[[bytes, type[T]], T] = data.parse_as
) -> T:
    """A body with no unknown field, which is the usual case, is decoded only once."""
    try:
        try:
            return decode(body, _strict(kind))
        except msgspec.ValidationError:
            parsed = decode(body, kind)
            _check_spelling(body, kind)
            return parsed
    except ValueError as error:
        raise Refusal(400, f"The body is not what this route takes: {error}.") from None


@cache
def _results_type(kind: type[Struct]) -> tuple[type[Struct], msgspec.Meta] | None:
    """The type of one result, and the bound on their number."""
    for field in msgspec.structs.fields(kind):
        if field.name == _RESULTS:
            results, bound = get_args(field.type)
            return get_args(results)[0], bound
    return None


@cache
def _strict(kind: type[Struct]) -> Any:
    """A subclass that refuses unknown fields."""
    fields: list[Any] = []
    if results := _results_type(kind):
        fields.append((_RESULTS, Annotated[GenericAlias(list, _strict(results[0])), results[1]]))
    return msgspec.defstruct(kind.__name__, fields, bases=(kind,), forbid_unknown_fields=True)


def _check_spelling(body: bytes | Raw, kind: type[Struct]) -> None:
    given = msgspec.json.decode(body, type=dict[str, Raw])
    left_out = [name for name in kind.__struct_fields__ if given.get(name, _NULL) == _NULL]
    for name in given.keys() - kind.__struct_fields__:
        for known in left_out:
            if _resembles(name.casefold(), known):
                raise ValueError(f"{excerpt(name, 60)!r} is not a field, and looks like a misspelling of {known!r}")
    if results := _results_type(kind):
        for result in msgspec.json.decode(given[_RESULTS], type=list[Raw]):
            _check_spelling(result, results[0])


def _resembles(name: str, known: str) -> bool:
    """Its first three letters or more, or the same but for one letter added, dropped, changed or swapped with the next."""
    if len(name) >= 3 and known.startswith(name):
        return True
    same = next(
        (index for index, (a, b) in enumerate(zip(name, known, strict=False)) if a != b), min(len(name), len(known))
    )
    a, b = name[same:], known[same:]
    return a[1:] == b or a == b[1:] or a[1:] == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
