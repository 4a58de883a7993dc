"""Gathers notices into messages, and delivers those that are due: to each contact one at a time, and to all at once."""

import asyncio
import random
from collections.abc import Sequence

import msgspec
import structlog
from prometheus_client import Counter

from hairspring_core.alerts.retries import retry_in
from hairspring_core.alerts.wording import compose
from hairspring_core.connectors.http import CallError
from hairspring_core.definitions.alerts import Contact
from hairspring_core.messages.alerts import Message
from hairspring_core.runs.approvals import Link, token_of
from hairspring_core.runtime.leases import Backoffs, Claimed, LeaseRunner
from hairspring_core.store.admission.runners import installation_id
from hairspring_core.store.alerts import messages
from hairspring_core.store.alerts.messages import ClaimedMessage
from hairspring_core.store.database import UNAVAILABLE, Pool
from hairspring_core.store.monitoring.incidents import raise_incident_once
from hairspring_core.values import data
from hairspring_core.values.data import excerpt
from hairspring_services.alert.channels import Channels

_AT_ONCE, _NOTICES_AT_ONCE = 1000, 5000
_TIMEOUT = 30
# Runs end inside SQL, which sends no hint. So while there are alerts it looks often.
_LOOK_SECONDS, _LOOK_SECONDS_WITHOUT_ALERTS = 0.25, 2.0
# After a passing failure, so that a dead contact with a backlog costs little.
_LEAST_BACKOFF, _LONGEST_BACKOFF = 0.5, 60.0
_UNREADABLE_SECONDS = 5.0
_log = structlog.get_logger()
_ATTEMPTS = Counter("hairspring_alert_attempts", "Attempts to deliver a message to a contact, by outcome.", ["outcome"])
_ATTEMPTS.labels("failed")  # exported from the start, so that the first shows as a rise


class Delivery:
    def __init__(self, database: Pool, channels: Channels, public_url: str = "") -> None:
        self._database, self._channels, self._public_url = database, channels, public_url
        self._backoffs = Backoffs[str]()
        self.runner: LeaseRunner[ClaimedMessage] = LeaseRunner("message", self)

    async def claim(self, held: Sequence[ClaimedMessage]) -> Claimed[ClaimedMessage]:
        busy = [message.contact for message in held] + self._backoffs.current()
        found = await messages.gather(self._database, _NOTICES_AT_ONCE, busy)
        is_due = found.due_in is not None and found.due_in <= 0
        claimed = []
        if (found.gathered or is_due) and (room := _AT_ONCE - len(held)):
            claimed = await messages.claim(self._database, room, busy)
        if found.gathered == _NOTICES_AT_ONCE:
            return Claimed(claimed, 0.0)
        pause = _LOOK_SECONDS if found.has_alerts or busy or is_due else _LOOK_SECONDS_WITHOUT_ALERTS
        return Claimed(claimed, pause if is_due else min(pause, found.due_in or pause))

    async def renew(self, held: Sequence[ClaimedMessage]) -> None:
        await messages.renew(self._database, held)

    async def release(self, held: Sequence[ClaimedMessage]) -> None:
        await messages.renew(self._database, held, 0)

    def log_fields(self, message: ClaimedMessage) -> dict[str, object]:
        return {"id": message.id, "contact": message.contact}

    async def run(self, message: ClaimedMessage) -> None:
        try:
            error, delay = await self._send(message), None
        except msgspec.ValidationError as unreadable:  # it stays due, for a replica that can read it
            self._backoffs.add(message.contact, _UNREADABLE_SECONDS)
            detail = excerpt(
                f"An alert service cannot read how to reach {message.contact!r}, and leaves its messages to a newer one: {unreadable}",
                1000,
            )
            await messages.put_back(self._database, message, detail)
            await raise_incident_once(self._database, "definition_unreadable", detail)
            return
        if error and error.transient:
            delay = retry_in(message.attempts, message.trying_for, error.retry_after, random.random())
            asked = error.retry_after if error.reply and error.reply.status in (403, 429) else 0
            self._backoffs.add(message.contact, min(_LONGEST_BACKOFF, max(_LEAST_BACKOFF, asked)))
        await self._record(message, excerpt(str(error), 1000) if error else None, delay)
        _ATTEMPTS.labels("sent" if not error else "retry" if delay else "failed").inc()
        if error and not delay:
            _log.error("alert_undelivered", id=message.id, contact=message.contact, cause=str(error))

    async def _composed(self, row: ClaimedMessage) -> Message:
        """A link to an approval is added only here, since whoever may read stored messages may not decide."""
        message = compose(row)
        if attempt_id := data.decode(row.wording).get("approval"):
            link = Link(int(message.items[0].run_id or 0), attempt_id, row.contact)
            if self._public_url:
                token = token_of(link, await installation_id(self._database))
                message.text += f"\n\nApprove or reject: {self._public_url}/approvals/{token}"
            else:
                message.text += f"\n\nDecide with: hairspring runs approve {link.run_id}, or runs reject {link.run_id}"
        return message

    async def _send(self, message: ClaimedMessage) -> CallError | None:
        """Raises ValidationError if this release cannot read the contact, or the settings for mail."""
        if message.contact_spec is None:
            return CallError(f"there is no contact {message.contact!r} any more", False)
        try:
            async with asyncio.timeout(_TIMEOUT):
                await self._channels.send(data.decode_as(message.contact_spec, Contact), await self._composed(message))
        except msgspec.ValidationError:
            raise
        except CallError as error:
            return error
        except TimeoutError:
            return CallError(f"timeout after {_TIMEOUT}s", True)
        except Exception as error:  # its text could hold a secret
            return CallError(f"internal error: {type(error).__name__}", False)
        return None

    async def _record(self, message: ClaimedMessage, fault: str | None, delay: float | None) -> None:
        """Keeps trying, so that an outage of the database repeats no delivery."""
        while True:
            try:
                return await messages.record_attempt(self._database, message, fault, delay)
            except UNAVAILABLE:
                await asyncio.sleep(_LOOK_SECONDS)
