"""What the commands' options share."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import Any

PATH = "a YAML or JSON file, a folder of them, or a Python worker as MODULE:NAME"


def number(most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isascii() and text.isdigit() and 1 <= int(text) <= most):
            raise ArgumentTypeError(f"takes a whole number from 1 to {most:,}")
        return int(text)

    return read


def command(group: Any, name: str, handler: str, summary: str, reports: bool = True) -> ArgumentParser:
    parser: ArgumentParser = group.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(handler=handler)
    if reports:
        parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def add_limit(parser: ArgumentParser, default: int | None) -> None:
    parser.add_argument(
        "--limit", type=number(10**9), default=default, help=f"at most this many (default: {default or 'all'})"
    )
