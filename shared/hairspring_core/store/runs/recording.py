"""What a runner writes."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from hairspring_core.runs.outcomes import Effect
from hairspring_core.store.database import Database
from hairspring_core.store.runs.stages import Move

# Each is called as fn.name(rows, recorded), and must apply only the rows of the recorded runs. Every runner takes their
# locks in this order, so add to it, and never reorder it: two releases run side by side.
EFFECT_ORDER = (
    "abandon_waits",
    "await_children",
    "await_records",
    "begin_count_waits",
    "begin_waits",
    "compact_journals",
    "emit_events",
    "end_count_waits",
    "enqueue_items",
    "note_activity",
    "notify_contacts",
    "offer_tasks",
    "open_approvals",
    "raise_notices",
    "set_deadlines",
    "settle_items",
    "settle_records",
    "shut_approvals",  # after open_approvals
    "stop_children",
    "take_arrivals",
    "wind_up_records",  # after settle_records, since it gives up the claims that are left
    "withdraw_tasks",  # after offer_tasks, since a task may be offered and withdrawn in one write
)


class RecordedMoves(NamedTuple):
    recorded: list[int]  # the runs whose fence held
    going_on: list[int]  # those of them that are still the runner's
    with_incoming: list[int]  # those that have incoming entries which the runner has not read
    made_room: bool  # a waiting run may now be able to start


async def record_moves(
    database: Database, moves: Sequence[Move], effects: Iterable[Effect], read_ids: Sequence[int]
) -> RecordedMoves:
    """In one statement. `read_ids` are the incoming entries that the moves' own entries include."""
    rows: dict[str, list[tuple[Any, ...]]] = {}
    for effect in effects:
        rows.setdefault(effect.function, []).append(effect.row)
    functions = sorted(rows, key=EFFECT_ORDER.index)
    calls = "".join(f", fn.{function}(${number}, recorded)" for number, function in enumerate(functions, 3))
    query = f"select r.*{calls} from fn.record_moves($1, $2) r"
    [result] = await database.fetch(query, moves, read_ids, *map(rows.get, functions))
    return RecordedMoves(result["recorded"], result["going_on"], result["with_incoming"], result["made_room"])


async def release_unheld(database: Database, runner: UUID, held: Sequence[int]) -> None:
    """Hands back the runner's runs, other than those that it is working on."""
    await database.execute("select fn.release_runs($1, $2)", runner, held)


async def hold_run(database: Database, run_id: int, runner: UUID, cause: str, due_at: float | None) -> bool:
    """Until `due_at`, or else until it is resumed. One that has been asked to stop ends instead, and gives False."""
    return bool(await database.fetchval("select fn.hold_run($1, $2, $3, $4)", run_id, runner, cause, due_at))
