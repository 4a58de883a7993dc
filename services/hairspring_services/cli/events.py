"""emit, and listing events."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from msgspec import Raw

from hairspring.client import Client
from hairspring.values import data, limits
from hairspring.values.errors import UserError
from hairspring_services.cli.output import count, print_json, print_list, printable


def parse_argument(text: str, name: str) -> Any:
    try:
        return data.parse(os.fsencode(text))
    except ValueError as error:
        raise UserError(f"""{name} is not JSON ({error}). Write it in single quotes, like '{{"id": 1}}'.""") from None


def _lines() -> Iterator[tuple[int, Raw]]:
    """Each event on standard input, with its line. One JSON value over several lines is one event."""
    read = lambda: sys.stdin.buffer.readline(limits.VALUE_BYTES + 3)  # noqa: E731
    first = True
    for number, line in enumerate(iter(read, b""), 1):
        if not (line := line.decode("utf-8-sig", "surrogateescape").strip().encode(errors="surrogateescape")):
            continue
        if first and line in (b"{", b"["):
            line += sys.stdin.buffer.read(limits.VALUE_BYTES)
        first = False
        if len(line) > limits.VALUE_BYTES:
            raise UserError(f"Line {number} is larger than an event's limit of {limits.in_words(limits.VALUE_BYTES)}.")
        try:
            data.parse(line)
        except ValueError as error:
            raise UserError(f"Line {number} is not JSON in UTF-8 ({error}).") from None
        yield number, Raw(line)


async def emit(arguments: Namespace) -> None:
    async with Client() as client:
        if arguments.data != "-":
            content = Raw(data.encode(parse_argument(arguments.data, "DATA")))
            event_id = await client.emit(arguments.topic, content, id=arguments.id)
            print_json({"id": event_id}) if arguments.json else print(printable(event_id))
            return
        ids: list[str] = []
        try:
            for number, line in _lines():  # one at a time, so that they keep their order
                ids.append(await client.emit(arguments.topic, line, id=arguments.id and f"{arguments.id}-{number}"))
        except UserError as error:
            raise UserError(f"{error} Published before that: {count(len(ids), 'event')}.") from None
    print_json({"ids": ids}) if arguments.json else print(f"Published {count(len(ids), 'event')}.")


async def list_events(arguments: Namespace) -> None:
    async with Client() as client:
        events = [event async for event in client.events(topic=arguments.topic, limit=arguments.limit)]
    for event in () if arguments.json else events:
        event["data"] = (
            data.excerpt(data.as_text(event["data"]), 80) if event["has_data"] else f"({event['size']:,} bytes)"
        )
    columns = {"ARRIVED": "arrived_at", "TOPIC": "topic", "ID": "id", "DATA": "data"}
    print_list(
        events, arguments.json, columns, "No retained event is on that topic." if arguments.topic else "No events."
    )
