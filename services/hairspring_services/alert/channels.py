"""Sends one message to one contact. What users wrote stays text in every channel."""

import html
import re
from functools import lru_cache
from typing import Any

import msgspec

from hairspring_core.connectors.calls import HttpCall
from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.emails import OutgoingEmail
from hairspring_core.connectors.http import CallError, HttpConnector
from hairspring_core.connectors.secrets import Scrubber, read_secret
from hairspring_core.definitions.alerts import Contact
from hairspring_core.definitions.steps.http import Http
from hairspring_core.messages.alerts import Message
from hairspring_core.values.data import excerpt
from hairspring_core.values.mailboxes import parse_mailbox

_LONGEST_IN_SLACK = 35_000  # it cuts a message at 40,000 characters
_SHORTEST_TOKEN = 8


class Channels:
    def __init__(self, connections: Connections) -> None:
        self._connections, self._http = connections, HttpConnector()

    async def close(self) -> None:
        await self._connections.close()
        await self._http.close()

    async def send(self, contact: Contact, message: Message) -> None:
        """Raises CallError. The caller sets the timeout."""
        if contact.email:
            await self._mail(contact.email, message)
        elif contact.slack:
            await self._post(contact.slack, None, _for_slack(message), message.delivery_id)
        elif contact.webhook:
            await self._post(contact.webhook, contact.sign, msgspec.to_builtins(message), message.delivery_id)

    async def _mail(self, address: str, message: Message) -> None:
        mailer = await self._connections.mailer()
        heading = f"<h2>{html.escape(message.heading)}</h2>\n" if message.heading else ""
        await mailer.send(
            OutgoingEmail(
                message.delivery_id,
                mailer.sender,
                [parse_mailbox(address)],
                message.subject,
                "\n\n".join(filter(None, (message.heading, message.text))),
                f"{heading}<p>{html.escape(message.text)}</p>".replace("\n", "<br>\n"),
                headers={"Auto-Submitted": "auto-generated"},  # so that no out-of-office reply comes back
            )
        )

    async def _post(self, secret: str, sign: str | None, body: Any, delivery_id: str) -> None:
        try:
            url = read_secret(secret)
        except ValueError as error:
            raise CallError(str(error), False) from None
        try:
            await _call(secret, sign).send(
                {"body": body}, http=self._http, connections=self._connections, idempotency_key=delivery_id
            )
        except CallError as error:
            # A reply can quote the path alone, and that is where such a URL keeps its credential.
            pieces = [piece for piece in re.split("[/?&=@:]", url) if len(piece) >= _SHORTEST_TOKEN]
            error.args = (Scrubber(pieces).text(str(error)),)
            raise


@lru_cache(maxsize=1024)
def _call(secret: str, sign: str | None) -> HttpCall:
    return HttpCall(Http(f"{{{{ secrets.{secret} }}}}", json="{{ body }}", sign=sign))


def _for_slack(message: Message) -> dict[str, Any]:
    """Slack reads <…> as a link or a mention, and undoes only the escapes of &, < and >."""
    parts = (*dict.fromkeys((message.subject, message.heading)), message.text)
    text = excerpt(html.escape("\n".join(filter(None, parts)), quote=False), _LONGEST_IN_SLACK)
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
