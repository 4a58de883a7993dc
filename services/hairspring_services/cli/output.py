"""Printing. Text from events is shown as text: never as markup, and never as terminal control codes."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from hairspring.types import Finding
from hairspring_core.values import data

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(value: Any) -> str:
    return _CONTROL.sub(lambda found: repr(found.group())[1:-1], "" if value is None else data.as_text(value))


def print_json(value: Any) -> None:
    print(msgspec.json.format(data.encode(value), indent=2).decode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], indent: str = "") -> None:
    """Columns line up for wide scripts too. Nothing is cut, so that ids can be copied."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (*([headings] if headings else []), *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            indent
            + "  ".join(
                cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
            ).rstrip()
        )


def print_list[Item: Mapping[str, object]](
    items: list[Item],
    as_json: bool,
    columns: dict[str, str],
    if_empty: str,
    derive: Callable[[Item], Mapping[str, object]] = lambda _: {},
) -> None:
    """`columns` gives each heading's field. `derive` gives the fields that the table adds to an item, or replaces."""
    if as_json:
        print_json({"items": items})
    elif items:
        shown = ({**item, **derive(item)} for item in items)
        print_table(list(columns), ([item[field] for field in columns.values()] for item in shown))
    else:
        print(if_empty)


def print_findings(tests: list[Finding]) -> None:
    def short(value: Any) -> str:
        return data.excerpt(data.encode(value).decode(), 100)

    def verdict(test: Finding) -> str:
        return "pass" if test["passed"] else "-" if test["excused"] else "FAIL"

    rows = ((verdict(test), test["path"], short(test["test"]), f"found {short(test['found'])}") for test in tests)
    print_table((), rows, indent="  ")


def print_yaml(value: Any) -> None:
    from hairspring_core.definitions.yaml_writer import write_yaml

    write_yaml(value, sys.stdout)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def report_failure(error: Exception, as_json: bool) -> None:
    for line in str(error).split("\n"):
        print(printable(line), file=sys.stderr)
    if as_json:
        print_json({"ok": False, "detail": str(error), "errors": getattr(error, "problems", [])})
