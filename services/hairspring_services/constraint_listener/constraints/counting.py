"""One count query."""

import asyncio
from contextlib import aclosing, suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.http import CallError
from hairspring_core.connectors.sql import SqlCall
from hairspring_core.definitions.steps.sql import Sql
from hairspring_core.runs.constraints import Check
from hairspring_core.templates import in_zone
from hairspring_core.values import data
from hairspring_core.values.times import format_duration, parse_zone


async def count(check: Check, connections: Connections) -> Decimal:
    """Raises CallError."""
    # The values are data by now, so they go in by reference and are never read as templates.
    params = [f"{{{{ params[{index}] }}}}" for index in range(len(check.params))]
    call = SqlCall(Sql(check.connection, check.query, params))
    scope = in_zone({"params": check.params}, parse_zone(check.timezone))
    rows: list[dict[str, Any]] = []
    try:
        async with (
            asyncio.timeout(check.timeout),
            aclosing(call.stream(scope, connections, None, 2)) as chunks,
        ):
            async for rows in chunks:  # a stream that is left before its end costs its session
                if len(rows) > 1:
                    break
    except TimeoutError:
        raise CallError(f"timeout after {format_duration(check.timeout)}", True) from None
    return number_in(rows)


def number_in(rows: list[dict[str, Any]]) -> Decimal:
    if len(rows) != 1:
        raise CallError(f"it must give one row, and gave {'several' if rows else 'none'}", False)
    if len(rows[0]) != 1:
        raise CallError(f"it must give one column, and gave {len(rows[0])}", False)
    [value] = rows[0].values()
    if value is None:
        raise CallError("it gave null; coalesce(…, 0) makes a number of that", False)
    if type(value) in (*data.NUMBERS, str):
        with suppress(InvalidOperation):
            number = Decimal(str(value))
            if number.is_finite() and abs(number.adjusted()) < 300 and len(str(value)) < 1000:
                return number
    raise CallError(f"it must give a number, and gave {data.type_name(value)}", False)
