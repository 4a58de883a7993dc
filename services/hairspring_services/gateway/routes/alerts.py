"""Messages to contacts: what was sent, what waits, and what could not be delivered."""

from types import SimpleNamespace
from typing import Any, get_args

import msgspec
from aiohttp import web
from asyncpg import Record

from hairspring_core.alerts.wording import compose
from hairspring_core.messages.alerts import AlertView, MessageState, Resend, Resent
from hairspring_core.messages.api import Page
from hairspring_services.gateway.access.roles import ACT
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views.paging import instant, paged
from hairspring_services.gateway.web import PAGING, Refusal, id_cursor, number, page_size, parameter, read_json, text_of

_BATCH = 5000
_SELECT = """select *, case when state <> 'sending' and isfinite(due_at) then due_at end as next_attempt_at
             from hairspring.messages"""
_AGAIN = "update hairspring.messages set state = 'pending', due_at = now(), trying_since = null, settled_at = null"


def _view(row: Record) -> AlertView:
    times: dict[str, Any] = {
        name: row[name] and instant(row[name]) for name in ("created_at", "next_attempt_at", "settled_at")
    }
    return AlertView(
        **msgspec.structs.asdict(compose(SimpleNamespace(**row))),
        **{name: row[name] for name in ("contact", "state", "attempts", "error")},
        **times,
        id=str(row["id"]),
    )


async def list_alerts(gateway: Gateway, request: web.Request) -> Page[AlertView]:
    """Messages of alerts and notify steps, one for each contact, newest first."""
    size = page_size(request)
    rows = await gateway.database.fetch(
        f"""{_SELECT} where id < $1 and ($3::hairspring.message_state is null or state = $3) and ($4::text is null or contact = $4)
            order by id desc limit $2""",
        *(id_cursor(request), size + 1, parameter(request, "state", get_args(MessageState))),
        parameter(request, "contact"),
    )
    return paged(rows, size, "id", _view)


async def show(gateway: Gateway, request: web.Request) -> AlertView:
    """One message."""
    message_id = number(request.match_info["id"], "The id", 0)
    if not (row := await gateway.database.fetchrow(f"{_SELECT} where id = $1", message_id)):
        raise Refusal(404, f"There is no alert {message_id}.")
    return _view(row)


async def resend(gateway: Gateway, request: web.Request) -> AlertView:
    """Tries a failed or pending message again now, with the same delivery id."""
    message = await show(gateway, request)
    if message.state in ("sent", "collecting"):
        raise Refusal(409, f"The alert is {message.state}; only one that is failed or pending can be sent again.")
    await gateway.database.execute(f"{_AGAIN} where id = $1 and state in ('failed', 'pending')", int(message.id))
    await gateway.bus.hint("notices")
    return await show(gateway, request)


async def resend_failed(gateway: Gateway, request: web.Request) -> Resent:
    """Tries every failed message again, or those of one contact."""
    contact = (await read_json(request, Resend)).contact
    count, after = 0, 0
    while rows := await gateway.database.fetch(
        f"""{_AGAIN} where state = 'failed' and id = any(array(
                select id from hairspring.messages where state = 'failed' and id > $1 and ($2::text is null or contact = $2)
                order by id limit $3 for update))
            returning id""",
        *(after, contact and text_of(contact, "contact"), _BATCH),
    ):
        count, after = count + len(rows), max(row[0] for row in rows)
    await gateway.bus.hint("notices")
    return Resent(count)


_FILTERS = {"state": f"One of {', '.join(get_args(MessageState))}.", "contact": "Only this contact's."}

ROUTES = [
    Route("GET", "/v1/alerts", list_alerts, Page[AlertView], query=_FILTERS | PAGING),
    Route("POST", "/v1/alerts/resend", resend_failed, Resent, Resend, who=ACT),
    Route("GET", "/v1/alerts/{id}", show, AlertView),
    Route("POST", "/v1/alerts/{id}/resend", resend, AlertView, who=ACT),
]
