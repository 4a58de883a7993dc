"""Compiling a `when` mapping. One compiled form both decides and explains, so the two cannot disagree."""

from collections.abc import Callable, Hashable, Iterator
from datetime import UTC, tzinfo
from typing import Any, Protocol

import msgspec

from hairspring_core.conditions.operators import UNWANTED, WANTED, Check, Options
from hairspring_core.conditions.paths import compile_path
from hairspring_core.templates import Scope, TemplateError, compile_template, in_zone, strings_in
from hairspring_core.values.data import identity, suggest, type_name

type Path = tuple[str | int, ...]
type Report = Callable[[Path, str], None]


class Finding(msgspec.Struct):
    """One test, and what it met."""

    path: str
    test: Any
    found: Any  # null if the path selects nothing, and a list if it selects several values
    passed: bool  # under `not`, the test is shown as {"not": …} and passes when it does not hold
    excused: bool = False  # it did not pass, and need not: an alternative to it did

    @property
    def is_to_blame(self) -> bool:
        return not (self.passed or self.excused)


class _Node(Protocol):
    def holds(self, data: Any, scope: Scope) -> bool: ...
    def explain(self, data: Any, scope: Scope, negated: bool = False) -> Iterator[Finding]: ...


def _shown(test: Any, negated: bool) -> Any:
    return {"not": test} if negated else test


class _PathTest:
    def __init__(self, path: str, test: Any, zone: tzinfo, at: Path, report: Report) -> None:
        self.path, self.test = path, test
        self._select = compile_path(path)
        self._wanted: list[Check] = []
        self._unwanted: list[Check] = []
        tests = dict(test) if type(test) is dict else {"in" if type(test) is list else "eq": test}
        ignore_case = tests.pop("ignore_case", False)
        if type(ignore_case) is not bool:
            report((*at, "ignore_case"), "ignore_case takes true or false")
        if not tests:
            report(at, "needs a test, like {eq: paid}")
        if any("{{" in string for _, string in strings_in({**tests, "matches": None})):
            report(at, 'a test takes a fixed value; to compare with a template, write if: "{{ … }}"')
        for name, operand in tests.items():
            if build := WANTED.get(name) or UNWANTED.get(name):
                try:
                    check = build(operand, Options(bool(ignore_case), zone))
                    (self._wanted if name in WANTED else self._unwanted).append(check)
                except ValueError as error:
                    report((*at, name), f"{name} {error}")
            else:
                hint = suggest(name, [*WANTED, *UNWANTED, "ignore_case"])
                report((*at, name), f"there is no test {name!r} (for a nested field write {path}.{name}){hint}")
        self._passes_empty = all(name in ("exists", "present") and not value for name, value in tests.items())
        equals = [tests["eq"]] if "eq" in tests else tests.get("in")
        self.equals = set(map(identity, equals)) if type(equals) is list and not ignore_case else None

    def holds(self, data: Any, scope: Scope) -> bool:
        values = self._select(data)
        if not values:
            return self._passes_empty
        if self._unwanted and any(check(value) for check in self._unwanted for value in values):
            return False
        for value in values:
            for check in self._wanted:
                if not check(value):
                    break
            else:
                return True
        return False

    def explain(self, data: Any, scope: Scope, negated: bool = False) -> Iterator[Finding]:
        values = self._select(data)
        found = values[0] if len(values) == 1 else values or None
        yield Finding(self.path, _shown(self.test, negated), found, self.holds(data, scope) is not negated)


class _If:
    def __init__(self, source: str, zone: tzinfo) -> None:
        self._source, self._render, self._zone = source, compile_if(source), zone

    def _value(self, scope: Scope) -> Any:
        return self._render(in_zone(scope, self._zone))

    def holds(self, data: Any, scope: Scope) -> bool:
        return bool(self._value(scope))

    def explain(self, data: Any, scope: Scope, negated: bool = False) -> Iterator[Finding]:
        try:
            found = self._value(scope)
            yield Finding("if", _shown(self._source, negated), found, bool(found) is not negated)
        except TemplateError as error:
            yield Finding("if", _shown(self._source, negated), str(error), False)


def compile_if(source: str) -> Callable[[Scope], Any]:
    template = compile_template(source.strip())
    if template.value not in template.expressions:
        raise TemplateError('must be exactly one expression, like "{{ event.data.total > 100 }}"')
    return template.value


class _Group:
    """Stops at the first member that gives `decisive`, and then answers `verdict`."""

    def __init__(self, members: list[_Node], decisive: bool, verdict: bool) -> None:
        self.members, self._decisive, self._verdict = members, decisive, verdict

    def holds(self, data: Any, scope: Scope) -> bool:
        for member in self.members:
            if member.holds(data, scope) is self._decisive:
                return self._verdict
        return not self._verdict

    def explain(self, data: Any, scope: Scope, negated: bool = False) -> Iterator[Finding]:
        inverts = self._decisive is not self._verdict
        try:
            passes = self.holds(data, scope) is not negated
        except TemplateError:
            passes = False
        for member in self.members:
            for finding in member.explain(data, scope, negated is not inverts):
                finding.excused |= passes and not finding.passed
                yield finding


def _refuse(at: Path, message: str) -> None:
    raise ValueError(message)


class Condition(_Group):
    """All of a mapping's tests. Faults in the mapping go to `report`."""

    def __init__(self, when: Any, zone: tzinfo = UTC, at: Path = (), report: Report = _refuse) -> None:
        super().__init__([], decisive=False, verdict=False)
        self.templates: list[tuple[Path, str]] = []
        if type(when) is not dict:
            report(at, f"takes a mapping from path to test, not {type_name(when)}")
            return
        # Plain tests go first and `if` last, so that they guard a template from events that it does not suit.
        for name in sorted(when, key=lambda name: (name == "if", name in ("any", "all", "not"))):
            try:
                self.members.append(self._compile(name, when[name], zone, (*at, name), report))
            except ValueError as error:
                report((*at, name), str(error))

    def _compile(self, name: str, value: Any, zone: tzinfo, at: Path, report: Report) -> _Node:
        def nested(when: Any, where: Path) -> _Node:
            if when == {}:
                report(where, "cannot be empty")
            condition = Condition(when, zone, where, report)
            self.templates += condition.templates
            return condition

        if name in ("any", "all"):
            if type(value) is not list or not value:
                raise ValueError(f"takes a list of conditions; for a data field of this name write $.{name}")
            members = [nested(item, (*at, index)) for index, item in enumerate(value)]
            return _Group(members, decisive=name == "any", verdict=name == "any")
        if name == "not":
            return _Group([nested(value, at)], decisive=True, verdict=False)
        if name == "if":
            if type(value) is not str:
                raise ValueError("takes a template; for a data field of this name write $.if")
            test = _If(value, zone)
            self.templates.append((at, value))
            return test
        return _PathTest(name, value, zone, at, report)

    def equalities(self) -> list[tuple[str, set[Hashable]]]:
        """Paths that must select one of a fixed set of values for the condition to hold: what an index can use."""
        return [(test.path, test.equals) for test in self.members if isinstance(test, _PathTest) and test.equals]
