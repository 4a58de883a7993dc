"""What evaluating an event left in PostgreSQL: runs, drops and windows."""

from collections import defaultdict

from hairspring_core.bus.history import Retained
from hairspring_core.gates.windows import Window
from hairspring_core.messages.answers import RunBrief
from hairspring_core.runs.states import state_of
from hairspring_core.store.database import Database
from hairspring_core.store.evaluation import reading
from hairspring_core.store.evaluation.gates import find_states
from hairspring_core.store.evaluation.reading import DropRow
from hairspring_core.store.runs.explaining import BriefRow
from hairspring_core.store.runs.searching import SoughtEvent, Span, runs_made_by, search_trigger
from hairspring_core.values import data, limits
from hairspring_services.gateway.views.paging import instant
from hairspring_services.gateway.why.event_search import Found

_SKEW = 1.0  # between the clocks of NATS, PostgreSQL and the evaluator
_ON_TIME = 10.0  # a commit later than this is in late_commits
_MOST_ROWS = 200_000
_LAST_ID = 2**63 - 1
_decode_window = data.decoder(Window).decode


def brief(row: BriefRow) -> RunBrief:
    return RunBrief(str(row.id), state_of(row.stage), row.reason, row.event_id, instant(row.created_at))


async def progress(database: Database, found: Found) -> tuple[bool, set[int]]:
    """Whether live evaluation has passed the event, and which triggers are still replaying."""
    reached = await reading.evaluator_progress(database, found.message.stream if found.message else "")
    if found.retained.inbox_id or found.message is None:
        return found.retained.inbox_id <= reached.inbox_id, set(reached.replaying)
    return found.message.sequence <= reached.sequence, set(reached.replaying)


async def evaluated_in(database: Database, at: float) -> list[Span]:
    """When what arrived, or fell due, at that time can have been evaluated: the likeliest first."""
    spans = await reading.late_commit_spans(database, at)
    early, soon, late = (int((at + seconds) * 1e6) for seconds in (-_SKEW, _SKEW, _ON_TIME + 2 * _SKEW))
    return [*(Span(max(span.first, early), span.last) for span in spans), Span(early, soon), Span(soon + 1, late)]


class EventEffects:
    def __init__(self, database: Database, retained: Retained) -> None:
        self._database, self._event = database, retained.event
        view = self._event.view()
        # Its time tells it from its repeats. Where its headers were not kept, that is not known.
        known = {name: view[name] for name in ("id", "topic", "time")[: 2 + retained.is_whole]}
        self._sought = SoughtEvent(data.encode(known)[:-1], data.excerpt(self._event.id, limits.EVENT_ID_BYTES))

    async def drops(self, span: Span) -> dict[int, list[DropRow]]:
        since, until = span.first / 1e6 - _SKEW, span.last / 1e6 + 2 * _SKEW
        return _by_trigger(
            await reading.drops_of_event(
                self._database, self._sought.id, self._event.arrived_at, since=since, until=until, most=_MOST_ROWS
            )
        )

    async def runs(self, span: Span) -> dict[int, list[BriefRow]]:
        return _by_trigger(await runs_made_by(self._database, self._sought, span, _MOST_ROWS))

    async def runs_of(self, trigger_id: int, key: str | None, gathers: bool, span: Span) -> list[BriefRow] | None:
        """None if the trigger made too many runs in the span to look through. One that `gathers` has several events."""
        for most in (50, 2000, 50_000):
            search = await search_trigger(
                self._database, self._sought, span, trigger_id=trigger_id, key=key, gathers=gathers, most=most
            )
            if search.runs or search.read < most:
                return search.runs
            if gathers and search.of_key > 1000:  # each of these has to be opened
                break
        return None

    async def span_until(self, first: int, at: float) -> Span:
        """From `first` to whenever what fell due at that time was evaluated."""
        return Span(first, max(span.last for span in await evaluated_in(self._database, at)) if at < 1e12 else _LAST_ID)

    async def holding(self, identities: list[bytes]) -> dict[bytes, Window]:
        """Those of these windows that have the event."""
        states = await find_states(self._database, [], identities) if identities else []
        arrival = self._event.arrived_at, self._event.topic
        windows = ((row.fingerprint, _decode_window(row.state)) for row in states)
        return {
            identity: window
            for identity, window in windows
            if arrival in [(held.at, held.topic) for held in window.events]
        }


def _by_trigger[R: (BriefRow, DropRow)](rows: list[R]) -> dict[int, list[R]]:
    grouped = defaultdict[int, list[R]](list)
    for row in rows:
        grouped[row.trigger_id].append(row)
    return grouped
