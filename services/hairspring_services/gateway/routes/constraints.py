"""Signals for external constraints."""

from aiohttp import web

from hairspring_core.messages.constraints import Signalled
from hairspring_core.store.constraints.signals import NO_SUCH_SIGNAL, SentSignal, send_signals
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.web import Refusal, idempotency_key


async def satisfy(gateway: Gateway, request: web.Request) -> Signalled:
    """Sends an external constraint's signal. The GUID is the credential. Repeats of an Idempotency-Key count once."""
    guid, key = request.match_info["guid"], idempotency_key(request)
    if guid.isascii() and guid.isprintable() and await gateway.signal_guids.is_known(guid):
        [receipt] = await send_signals(gateway.database, [SentSignal(guid, key)])
        if receipt:
            return receipt
    raise Refusal(404, NO_SUCH_SIGNAL)


ROUTES = [Route("POST", "/v1/constraints/{guid}", satisfy, Signalled, status=202, needs_token=False)]
