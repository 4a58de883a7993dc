"""The audience step. Its records go to storage a page at a time, and its output only counts them."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from hairspring_core.connectors.sql import SqlCall
from hairspring_core.definitions.records import Audience
from hairspring_core.gates.rule import as_key
from hairspring_core.runs.outcomes import Done, Failed, Outcome
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.records.fulfilment import add_members, open_set
from hairspring_core.templates import compile_value
from hairspring_core.values import data, limits
from hairspring_services.workflow_runner.steps.base import Attempt, Executor

_PAGE = 1000
_PROBLEMS_SHOWN = 20


class AudienceStep(Executor):
    calls_out = True
    times_itself = True  # each fetch, so that the default suits an audience of any size
    default_timeout = 30.0
    only_reads = True

    def __init__(self, spec: Audience) -> None:
        self._call = SqlCall(sql) if (sql := spec.sql) else None
        self.masks = bool(self._call and self._call.masks)
        self._items, self._id = compile_value(spec.items), compile_value(spec.id)

    async def perform(self, attempt: Attempt) -> Outcome:
        try:
            return Done(await self._select(attempt))
        except UNAVAILABLE:
            return Failed("the audience could not be stored, since Hairspring's database did not answer", True)

    async def _select(self, attempt: Attempt) -> dict[str, Any]:
        database, scope = attempt.resources.database, dict(attempt.scope)
        own = await open_set_for(attempt, None)
        row = invalid = repeated = 0
        problems: list[tuple[int, str]] = []
        async with aclosing(self._pages(attempt)) as pages:
            async for page in pages:
                members: dict[int, tuple[str, bytes]] = {}
                for scope["record"] in page:
                    row += 1
                    try:
                        members[row] = self._member(scope)
                    except ValueError as error:
                        invalid += 1
                        problems.append((row, str(error)))
                again = await add_members(database, own, members)
                repeated += len(again)
                problems += [
                    (ordinal, f"an earlier record has the id {data.excerpt(members[ordinal][0])!r}")
                    for ordinal in again
                ]
                problems = sorted(problems)[:_PROBLEMS_SHOWN]
        return {
            "count": row - invalid - repeated,
            "invalid": invalid,
            "repeated": repeated,
            "problems": [{"row": ordinal, "reason": reason} for ordinal, reason in problems],
            "id": own,
        }

    def _member(self, scope: dict[str, Any]) -> tuple[str, bytes]:
        try:
            record_id = as_key(self._id(scope))
        except ValueError as error:
            raise ValueError(f"id {error}") from None
        encoded = data.encode(scope["record"])
        if len(encoded) > limits.RECORD_BYTES:
            raise ValueError(f"it takes {len(encoded):,} bytes; the limit is {limits.in_words(limits.RECORD_BYTES)}")
        data.check_depth(encoded)
        return record_id, encoded

    async def _pages(self, attempt: Attempt) -> AsyncGenerator[list[Any]]:
        if self._call:
            rows = self._call.stream(attempt.scope, attempt.resources.connections, attempt.timeout, _PAGE)
            async with aclosing(rows):
                async for page in rows:
                    yield page
        elif type(items := self._items(attempt.scope)) is not list:
            raise ValueError(f"items must give a list, and gave {data.type_name(items)}")
        else:
            for start in range(0, len(items), _PAGE):
                yield items[start : start + _PAGE]


async def open_set_for(attempt: Attempt, channel: str | None) -> int:
    return await open_set(
        attempt.resources.database,
        run_id=attempt.run_id,
        trigger_id=attempt.trigger_id,
        step=attempt.step_id,
        channel=channel,
        once=attempt.trigger.once_per_record,
        is_test=attempt.firing.mode == "test",
    )
