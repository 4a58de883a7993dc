"""The `records` commands."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice

from hairspring.client import Client
from hairspring.types import RecordView, Reported
from hairspring_core.values import data
from hairspring_core.values.errors import UserError
from hairspring_services.cli.output import print_json, print_list, printable

_AT_ONCE = 1000
_REFUSALS_SHOWN = 100
_COLUMNS = {"STEP": "step", "RECORD": "record", "STATE": "state", "ATTEMPTS": "attempts", "RESULT": "result"}


async def list_records(arguments: Namespace) -> None:
    wanted = {name: getattr(arguments, name) for name in ("step", "state", "limit")}
    async with Client() as client:
        found = [record async for record in client.records(arguments.run, **wanted)]
    print_list(found, arguments.json, _COLUMNS, "No records.", _result)


def _result(record: RecordView) -> dict[str, str]:
    result = record["error"] or record["log"] or record["output"]
    return {"result": "" if result is None else data.excerpt(data.as_text(result), 120)}


def _ids(given: list[str]) -> Iterator[str]:
    if given != ["-"]:
        yield from given
        return
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            if record_id := line.decode("utf-8-sig").rstrip("\r\n"):
                yield record_id
        except UnicodeDecodeError:
            raise UserError(
                f"Line {number} is not UTF-8. Mend it and send them all again; repeats do no harm."
            ) from None


async def report(arguments: Namespace) -> None:
    common = {name: getattr(arguments, name) for name in ("trigger", "channel", "state")}
    total: Reported = {"recorded": 0, "repeated": 0, "unknown": 0, "refusals": []}
    ids, sent = _ids(arguments.records), 0
    async with Client() as client:
        while batch := list(islice(ids, _AT_ONCE)):
            part = await client.report_states(common | {"record": record_id} for record_id in batch)
            for refusal in part["refusals"]:
                refusal["index"] += sent
            for name in ("recorded", "repeated", "unknown"):
                total[name] += part[name]
            total["refusals"] = (total["refusals"] + part["refusals"])[:_REFUSALS_SHOWN]
            sent += len(batch)
    if arguments.json:
        print_json(total)
    else:
        print("{recorded:,} recorded, {repeated:,} repeated, {unknown:,} unknown.".format(**total))
        for refusal in total["refusals"]:
            print(f"  {printable(refusal['reason'])}")
    if total["unknown"]:
        raise SystemExit(1)
