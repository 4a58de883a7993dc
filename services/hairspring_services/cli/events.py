"""emit, and listing events."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from typing import Any

from msgspec import Raw

from hairspring.client import Client
from hairspring.types import EventView
from hairspring_core.values import data, limits
from hairspring_core.values.errors import UserError
from hairspring_services.cli.output import count, print_json, print_list, printable

_BATCH, _READ_BYTES = 2000, limits.MIB


def parse_argument(text: str, name: str) -> Any:
    try:
        return data.parse(os.fsencode(text))
    except ValueError as error:
        raise UserError(f"""{name} is not JSON ({error}). Write it in single quotes, like '{{"id": 1}}'.""") from None


def _chunks() -> Iterator[list[bytes]]:
    """The whole lines that each read of standard input brings, so that a slow writer's events wait for no others."""
    rest = b""
    while chunk := os.read(sys.stdin.fileno(), _READ_BYTES):
        *lines, rest = (rest + chunk).split(b"\n")
        yield lines
        if len(rest) > limits.VALUE_BYTES + 4:  # which leaves room for a BOM and a CR
            break
    yield [rest]


def _batches() -> Iterator[dict[int, Raw]]:
    """The events on standard input, by line. One JSON value over several lines is one event."""
    chunks, number, first = _chunks(), 0, True
    for lines in chunks:
        batch: dict[int, Raw] = {}
        for line in (rest := iter(lines)):
            number += 1
            if not (line := line.decode("utf-8-sig", "surrogateescape").strip().encode(errors="surrogateescape")):
                continue
            if first and line in (b"{", b"["):
                line = _joined(chain([line], rest, chain.from_iterable(chunks)))
            first = False
            if fault := _fault_of(line):
                yield batch
                raise UserError(f"Line {number} {fault}.")
            batch[number] = Raw(line)
            if len(batch) == _BATCH:
                yield batch
                batch = {}
        yield batch


def _joined(lines: Iterator[bytes]) -> bytes:
    whole = bytearray()
    for line in lines:
        whole += line + b"\n"
        if len(whole) > limits.VALUE_BYTES:
            break
    return bytes(whole)


def _fault_of(line: bytes) -> str | None:
    if len(line) > limits.VALUE_BYTES:
        return f"is larger than an event's limit of {limits.in_words(limits.VALUE_BYTES)}"
    try:
        data.parse(line)
    except ValueError as error:
        return f"is not JSON in UTF-8 ({error})"
    return None


async def emit(arguments: Namespace) -> None:
    async with Client() as client:
        if arguments.data != "-":
            content = Raw(data.encode(parse_argument(arguments.data, "DATA")))
            event_id = await client.emit(arguments.topic, content, id=arguments.id)
            print_json({"id": event_id}) if arguments.json else print(printable(event_id))
            return
        ids: list[str] = []
        try:
            for batch in filter(None, _batches()):  # one after the other, so that they keep their order
                named = [f"{arguments.id}-{number}" for number in batch] if arguments.id else None
                ids += await client.emit_many(arguments.topic, batch.values(), ids=named)
        except UserError as error:
            raise UserError(f"{error} Published before that: {count(len(ids), 'event')}.") from None
    print_json({"ids": ids}) if arguments.json else print(f"Published {count(len(ids), 'event')}.")


async def list_events(arguments: Namespace) -> None:
    async with Client() as client:
        events = [event async for event in client.events(topic=arguments.topic, limit=arguments.limit)]
    columns = {"ARRIVED": "arrived_at", "TOPIC": "topic", "ID": "id", "DATA": "data"}
    print_list(
        events,
        arguments.json,
        columns,
        "No retained event is on that topic." if arguments.topic else "No events.",
        _data_in_brief,
    )


def _data_in_brief(event: EventView) -> dict[str, str]:
    return {
        "data": data.excerpt(data.as_text(event["data"]), 80) if event["has_data"] else f"({event['size']:,} bytes)"
    }
