"""`queues load`. It checks the whole file before it sends any of it, so that a fault loads nothing."""

import io
import json
import os
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC
from functools import cached_property
from typing import Any, BinaryIO

from msgspec import Raw
from rich.console import Console
from rich.progress import Progress

from hairspring.client import Client, HairspringError
from hairspring_core.definitions.item_schema import ItemSchema
from hairspring_core.messages.queues import NewItem
from hairspring_core.queues.items import check_item
from hairspring_core.values import data, limits
from hairspring_core.values.errors import UserError
from hairspring_core.values.times import parse_instant
from hairspring_services.cli.loading.cells import Conventions
from hairspring_services.cli.loading.rows import Row, row_reader
from hairspring_services.cli.output import count, print_json, printable

_BATCH, _BATCH_BYTES = 1000, limits.MIB
_LISTED = 20


@dataclass(slots=True)
class _Report:
    loaded: int = 0
    duplicates: int = 0
    invalid: int = 0
    faults: list[str] = field(default_factory=list)
    totals: list[int] = field(default_factory=list)  # the rows that were left out as sums


class _Load:
    def __init__(self, arguments: Namespace, text: io.TextIOWrapper, schema: dict[str, Any], bar: Progress) -> None:
        self._arguments, self._text, self._schema, self._bar = arguments, text, schema, bar
        self._faulty: set[int] = set()
        self.report = _Report()

    @cached_property
    def _read(self) -> Callable[[], Iterator[Row]]:
        given = self._arguments
        conventions = Conventions(given.decimal, given.dates, given.header_row, given.keep_totals)
        return row_reader(self._text, given.file, self._schema, conventions)

    def _rows(self, doing: str) -> Iterator[Row]:
        arguments, file = self._arguments, self._text.fileno()
        task = self._bar.add_task(doing, total=os.fstat(file).st_size)
        for row in self._read():
            if row.number % 100 == 0:
                self._bar.update(task, completed=os.lseek(file, 0, os.SEEK_CUR))
            if row.number >= arguments.from_row:
                yield row
        self._bar.remove_task(task)

    def _finished(self, item: NewItem | ValueError) -> NewItem:
        """With what the options add."""
        if isinstance(item, ValueError):
            raise item
        arguments = self._arguments
        if item.reference is None and type(item.data) is dict:
            item.reference = item.data.get(arguments.reference or "reference")
            if item.reference is None and arguments.reference:
                hint = data.suggest(arguments.reference, item.data)
                raise ValueError(f"has no {arguments.reference!r}, which --reference names{hint}")
        item.priority, item.defer_until = item.priority or arguments.priority, item.defer_until or arguments.defer_until
        return item

    def check(self) -> None:
        schema, report, rows = ItemSchema(self._schema), self.report, 0
        for number, item in self._rows("Checking"):
            if item is None:
                report.totals.append(number)
                continue
            rows += 1
            try:
                check_item(self._finished(item), schema, UTC)
            except ValueError as error:
                self._faulty.add(number)
                report.invalid += 1
                if report.invalid <= _LISTED or self._arguments.skip_invalid:
                    report.faults.append(f"Row {number}: {error}")
        if not rows:
            raise UserError("The file holds no items.")
        if report.invalid and not self._arguments.skip_invalid:
            advice = f"Faults in {report.invalid:,} of {count(rows, 'row')}. Mend them, or give --skip-invalid."
            raise UserError("\n".join((*report.faults, advice)))

    def batches(self) -> Iterator[dict[int, bytes]]:
        batch, size = dict[int, bytes](), 0
        for number, item in self._rows("Loading"):
            if item is not None and number not in self._faulty:
                batch[number] = data.encode(self._finished(item))
                size += len(batch[number])
            if len(batch) == _BATCH or size > _BATCH_BYTES:
                yield batch
                batch, size = {}, 0
        if batch:
            yield batch

    async def send(self, client: Client) -> None:
        report = self.report
        for batch in self.batches():
            try:
                added = await client.add_items(self._arguments.name, map(Raw, batch.values()))
            except BaseException as error:  # Ctrl-C too must say where the load stands
                refused = isinstance(error, HairspringError) and 400 <= (error.status or 0) < 500
                raise UserError(
                    f"{str(error) or 'Interrupted.'}\nLoaded {count(report.loaded, 'item')}, from before row {min(batch)}. "
                    f"Rows {min(batch)} to {max(batch)} {'were not' if refused else 'may have been'} loaded, and no "
                    f"later one was. Go on with --from-row {min(batch)}."
                ) from None
            duplicates = sum(item["duplicate"] for item in added)
            report.duplicates += duplicates
            report.loaded += len(added) - duplicates


@contextmanager
def _opened(name: str, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    with ExitStack() as stack:
        try:
            file: BinaryIO = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))
            if name == "-" or not file.seekable():
                shutil.copyfileobj(file, copy := stack.enter_context(tempfile.TemporaryFile()))
                file = copy
            file.seek(0)
            if (head := file.read(4)) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                raise UserError(f"{name} is a workbook or an archive; save it as CSV.")
            text = io.TextIOWrapper(file, encoding or json.detect_encoding(head), newline="")
        except OSError as error:
            raise UserError(f"Cannot read {name}: {error.strerror}.") from None
        except LookupError:
            raise UserError(f"There is no encoding {encoding!r}.") from None
        yield text


async def load(arguments: Namespace) -> None:
    try:
        if arguments.defer_until:
            parse_instant(arguments.defer_until)
    except ValueError as error:
        raise UserError(f"--defer-until {error}.") from None
    bar = Progress(console=Console(stderr=True), transient=True, disable=arguments.dry_run or not sys.stderr.isatty())
    async with Client() as client:
        schema = (await client.queue(arguments.name))["definition"].get("schema", {})
        with _opened(arguments.file, arguments.encoding) as text, bar:
            loading = _Load(arguments, text, schema, bar)
            try:
                loading.check()
            except UnicodeError:
                remedy = "save it as CSV UTF-8, or give its encoding, as in --encoding cp1252"
                raise UserError(f"The file is not in {text.encoding}; {remedy}.\nNothing was loaded.") from None
            except UserError as error:
                raise UserError(f"{error}\nNothing was loaded.") from None
            if arguments.dry_run:
                for batch in loading.batches():
                    print(b"\n".join(batch.values()).decode())
            else:
                await loading.send(client)
    _print_report(loading.report, arguments)


def _print_report(report: _Report, arguments: Namespace) -> None:
    for fault in report.faults:
        print(printable(fault), file=sys.stderr)
    for number in report.totals[:_LISTED]:
        print(f"Row {number} is a sum of others, and was left out; --keep-totals loads it.", file=sys.stderr)
    if arguments.dry_run:
        return
    if arguments.json:
        print_json(asdict(report))
        return
    print(f"Loaded {count(report.loaded, 'item')}.")
    if report.duplicates:
        print(f"Left out {count(report.duplicates, 'row')} with a reference that the queue already had.")
    if report.invalid:
        print(f"Left out {count(report.invalid, 'faulty row')}.")
