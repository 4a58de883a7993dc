"""Bounds on the memory and time of one expression, which Jinja itself does not have.

Every filter, test and operator pays for what it reads and makes, in bytes of JSON. A list that holds one value many
times pays for each, so sharing by reference hides nothing.
"""

from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context

from hairspring_core.templates.lookup import Scope, TemplateError, plain
from hairspring_core.values import limits
from hairspring_core.values.data import Number, encode

STEP = 256  # the price of one call, or of visiting one member of a list
SHARED_WORK = "(work)"  # in a scope


def check_size(size: int) -> None:
    if size > limits.VALUE_BYTES:
        raise TemplateError(f"the result would be larger than the limit of {limits.in_words(limits.VALUE_BYTES)}")


def size_of(value: Any) -> int:
    """Raises for a value that is missing or is not JSON data."""
    kind = type(value)
    if kind is str:
        return len(value)
    if kind is int:
        return value.bit_length() // 3 + 1  # type: ignore[no-any-return]
    if kind is list or kind is dict:
        return len(encode(value))
    if kind is Number:
        return len(value.text)
    if kind is float and value - value:
        raise TemplateError("the result is not a finite number")
    if kind is float or kind is bool or plain(value) is None:
        return 4
    raise TemplateError("the result is not JSON data")


def concatenate(parts: Iterable[str], separator: str = "") -> str:
    kept, size = [], -len(separator)
    for part in parts:
        size += len(part) + len(separator)
        check_size(size)
        kept.append(part)
    return separator.join(kept)


def collect(members: Iterable[Any]) -> list[Any]:
    """A list, given up as soon as it passes the size limit."""
    kept, size = [], 0
    for item in members:
        size += size_of(item) + 1
        check_size(size)
        kept.append(item)
    return kept


class Budget(Context):
    """The context of one evaluation, which Jinja hands to filters, tests and operators."""

    spent = 0

    def spend(self, amount: int) -> None:
        self.spent += amount
        if self.spent > limits.EXPRESSION_WORK:
            raise TemplateError("the expression does too much work over this data; give it shorter lists or text")

    def made(self, result: Any) -> Any:
        size = size_of(result)
        check_size(size)
        self.spend(size)
        return result


class SharedWork:
    """Many expressions that are rendered in one go, and so would hold up all else for as long as they take together."""

    spent = 0

    def spend(self, amount: int) -> None:
        self.spent += amount
        if self.spent > limits.RENDERING_WORK:
            raise TemplateError(
                "the expressions together do too much work over this data; spread them over several steps"
            )


def with_shared_work[T](render: Callable[[Scope], T]) -> Callable[[Scope], T]:
    return lambda scope: render(scope if SHARED_WORK in scope else {**scope, SHARED_WORK: SharedWork()})


def metered(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose time is in proportion to its arguments."""

    @pass_context
    def call(budget: Budget, /, *arguments: Any, **options: Any) -> Any:
        budget.spend(STEP)
        for argument in (*arguments, *options.values()) if options else arguments:
            budget.spend(size_of(argument))
        result = function(*arguments, **options)
        return result if type(result) is bool else budget.made(result)

    return call
