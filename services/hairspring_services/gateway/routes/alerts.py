"""Messages to contacts: what was sent, what waits, and what could not be delivered."""

from typing import get_args

from aiohttp import web
from msgspec.structs import asdict

from hairspring_core.alerts.wording import compose
from hairspring_core.messages.alerts import AlertView, MessageState, Resend, Resent
from hairspring_core.messages.api import Page
from hairspring_core.store.alerts.reading import MessageRow, message_by_id, newest_messages
from hairspring_core.store.alerts.resending import resend_failed_messages, resend_message
from hairspring_services.gateway.access.roles import ACT
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views.paging import instant, paged
from hairspring_services.gateway.web import PAGING, Refusal, id_cursor, number, page_size, parameter, read_json, text_of

_BATCH = 5000


def _view(row: MessageRow) -> AlertView:
    return AlertView(
        **asdict(compose(row)),
        id=str(row.id),
        contact=row.contact,
        state=row.state,
        attempts=row.attempts,
        error=row.error,
        created_at=instant(row.created_at),
        next_attempt_at=instant(row.next_attempt_at) if row.next_attempt_at else None,
        settled_at=instant(row.settled_at) if row.settled_at else None,
    )


async def list_alerts(gateway: Gateway, request: web.Request) -> Page[AlertView]:
    """Messages of alerts and notify steps, one for each contact, newest first."""
    size = page_size(request)
    state, contact = parameter(request, "state", get_args(MessageState)), parameter(request, "contact")
    rows = await newest_messages(
        gateway.database, state=state, contact=contact, before=id_cursor(request), most=size + 1
    )
    return paged(rows, size, "id", _view)


async def show(gateway: Gateway, request: web.Request) -> AlertView:
    """One message."""
    message_id = number(request.match_info["id"], "The id", 0)
    if not (row := await message_by_id(gateway.database, message_id)):
        raise Refusal(404, f"There is no alert {message_id}.")
    return _view(row)


async def resend(gateway: Gateway, request: web.Request) -> AlertView:
    """Tries a failed or pending message again now, with the same delivery id."""
    message = await show(gateway, request)
    if message.state in ("sent", "collecting"):
        raise Refusal(409, f"The alert is {message.state}; only one that is failed or pending can be sent again.")
    await resend_message(gateway.database, int(message.id))
    await gateway.bus.hint("notices")
    return await show(gateway, request)


async def resend_failed(gateway: Gateway, request: web.Request) -> Resent:
    """Tries every failed message again, or those of one contact."""
    contact = (await read_json(request, Resend)).contact
    contact, count, after = contact and text_of(contact, "contact"), 0, 0
    while ids := await resend_failed_messages(gateway.database, contact, after, _BATCH):
        count, after = count + len(ids), max(ids)
    await gateway.bus.hint("notices")
    return Resent(count)


_FILTERS = {"state": f"One of {', '.join(get_args(MessageState))}.", "contact": "Only this contact's."}

ROUTES = [
    Route("GET", "/v1/alerts", list_alerts, Page[AlertView], query=_FILTERS | PAGING),
    Route("POST", "/v1/alerts/resend", resend_failed, Resent, Resend, who=ACT),
    Route("GET", "/v1/alerts/{id}", show, AlertView),
    Route("POST", "/v1/alerts/{id}/resend", resend, AlertView, who=ACT),
]
