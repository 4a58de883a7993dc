"""The filters that visit each member of a list. They pay for the whole walk before they start."""

from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import pass_context
from jinja2.filters import FILTERS as JINJA_FILTERS
from jinja2.filters import make_attrgetter

from hairspring_core.templates.budget import STEP, Budget, check_size, concatenate, size_of
from hairspring_core.templates.lookup import Gaps, Missing, TemplateError, plain, text
from hairspring_core.templates.operators import number
from hairspring_core.values.arithmetic import as_fraction, from_fraction
from hairspring_core.values.data import plainest, type_name


def _walking(function: Callable[..., Any], takes_gaps: bool = False) -> Callable[..., Any]:
    @pass_context
    def call(budget: Budget, items: Any, /, *arguments: Any, **options: Any) -> Any:
        if takes_gaps and type(items) is Gaps:
            items = items.members
        else:
            budget.spend(size_of(items))
        if type(items) not in (list, dict, str):
            raise TemplateError(f"a list is needed, not {type_name(items)}")
        # Each member meets each argument, as in select('in', others).
        budget.spend(STEP + len(items) * (STEP + sum(map(size_of, (*arguments, *options.values())))))
        result = function(budget, items, *arguments, **options)
        return result if isinstance(result, Missing) else budget.made(result)

    return call


def _listing(name: str) -> Callable[..., Any]:
    def listed(budget: Budget, items: Any, *arguments: Any, **options: Any) -> Any:
        members: list[Any] = []
        size, gap = 0, None
        for item in JINJA_FILTERS[name](budget, items, *arguments, **options):
            if isinstance(item, Missing):
                gap = item if gap is None else gap
            else:
                size += size_of(item)
                check_size(size)
            members.append(item)
        return members if gap is None else Gaps(members, gap)

    return _walking(listed, takes_gaps=True)


def _picked(budget: Budget, items: Any, attribute: Any) -> Iterable[Any]:
    return map(plain, map(make_attrgetter(budget.environment, attribute), items))


def _ordering(name: str) -> Callable[..., Any]:
    def ordered(budget: Budget, items: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return JINJA_FILTERS[name](budget.environment, items, *arguments, **options)
        except TypeError as error:
            if "not supported between" not in str(error):
                raise
            raise TemplateError(f"{name} needs values that are all numbers or all text") from None

    return _walking(ordered)


def _join(budget: Budget, items: Any, separator: Any = "", attribute: Any = None) -> str:
    return concatenate(map(text, _picked(budget, items, attribute)), text(separator))


def _sum(budget: Budget, items: Any, attribute: Any = None, start: Any = 0) -> Any:
    """Numbers only: adding lists one to another takes quadratic time."""
    numbers = [number(start), *map(number, _picked(budget, items, attribute))]
    if all(type(each) is int for each in numbers):
        return sum(numbers)
    return from_fraction(sum(map(as_fraction, numbers)), numbers)


def _spelling(value: Any) -> str:
    """Text that equal values share. Numbers would make poor keys: a sender can pick them so that all hashes collide."""
    if type(value) is list:
        return f"[{','.join(map(_spelling, value))}]"
    if type(value) is dict:
        return f"{{{','.join(f'{name!r}:{_spelling(value[name])}' for name in sorted(value))}}}"
    return repr(plainest(value))


def _unique(budget: Budget, items: Any, attribute: Any = None) -> list[Any]:
    """Unlike Jinja's, this keeps ids that differ only in letter case, and takes mappings."""
    firsts: dict[str, Any] = {}
    for item, value in zip(items, _picked(budget, items, attribute), strict=True):
        firsts.setdefault(_spelling(value), item)
    return list(firsts.values())


LIST_FILTERS: dict[str, Any] = {
    "join": _walking(_join),
    "sum": _walking(_sum),
    "unique": _walking(_unique),
    **{name: _ordering(name) for name in ("sort", "min", "max")},
    **{name: _listing(name) for name in ("map", "select", "reject", "selectattr", "rejectattr")},
}
