"""The base of every spec, and the kinds of field that they share.

A field's `check` runs during validation, and raises ValueError with the remedy.
"""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from hairspring._names import check_name as check_name
from hairspring_core.definitions.problems import Path
from hairspring_core.values import topics
from hairspring_core.values.times import parse_duration, parse_instant, parse_zone

T = TypeVar("T")
Faults = Iterator[tuple[Path, str]]


class Spec(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    def faults(self) -> Faults:
        """What is wrong between this spec's fields, by path from the spec."""
        return iter(())


def checked(check: Callable[[Any], object], expected: str) -> Meta:
    return Meta(description=expected, extra={"check": check, "expected": expected})


def listed[T](value: T | list[T]) -> list[T]:
    return value if isinstance(value, list) else [value]


def check_secret_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,127}", name):
        raise ValueError("takes a secret's name, like GITHUB_WEBHOOK; its value belongs in HAIRSPRING_SECRET_<name>")


def _check_positive(text: str) -> None:
    if parse_duration(text) < 0.001:
        raise ValueError("must be at least 1ms")


def _check_revealed(name: str) -> None:
    if not re.fullmatch(r"[\w-]{1,128}", name, re.ASCII):
        raise ValueError("takes the name of a secret or of a reply's header, like TENANT or X-CSRF-Token")


Text = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=1, le=1_000_000_000)]
Name = Annotated[str, checked(check_name, "a name")]
Mode = Literal["production", "test"]
Contacts = Annotated[list[Name], Meta(min_length=1, max_length=100)]
SecretName = Annotated[str, checked(check_secret_name, "a secret's name")]
Revealed = Annotated[str, checked(_check_revealed, "the name of a secret or a header")]
Duration = Annotated[str, checked(parse_duration, "a duration with its unit, like 30s or 5m")]
Span = Annotated[str, checked(_check_positive, "a duration with its unit, like 30s or 5m")]
Instant = Annotated[str, checked(parse_instant, "an instant, like 2027-03-01T09:00")]
Zone = Annotated[str, checked(parse_zone, "a time zone")]
TopicPattern = Annotated[str, checked(topics.check_pattern, "a topic")]
Some = Annotated[list[T], Meta(min_length=1)]
