"""The email step."""

import html
import time
from typing import Any

from hairspring_core.connectors.emails import OutgoingEmail
from hairspring_core.connectors.smtp import Mailer
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.steps.email import MOST_RECIPIENTS, Email
from hairspring_core.runs.outcomes import Done, Outcome
from hairspring_core.templates import Renderer, Scope, compile_template, compile_value
from hairspring_core.templates.budget import concatenate
from hairspring_core.values.data import as_text
from hairspring_core.values.mailboxes import Mailbox, one_line, parse_mailbox
from hairspring_services.workflow_runner.steps.base import Attempt, Executor


class EmailStep(Executor):
    calls_out = True

    def __init__(self, spec: Email) -> None:
        self._to, self._cc, self._bcc = (
            [compile_value(text) for text in listed(given or [])] for given in (spec.to, spec.cc, spec.bcc)
        )
        self._subject = compile_template(spec.subject)
        self._sender, self._text, self._html = (
            compile_template(text) if text else None for text in (spec.sender, spec.body, spec.html)
        )
        self._headers = compile_value(spec.headers or {})

    async def perform(self, attempt: Attempt) -> Outcome:
        mailer = await attempt.resources.connections.mailer()
        refused = await mailer.send(message := self._compose(attempt, mailer))
        return Done(_output(message, refused), log=f"the mail server refused {', '.join(refused)}" if refused else None)

    async def test_run(self, attempt: Attempt) -> Outcome:
        message = self._compose(attempt, await attempt.resources.connections.mailer())
        message.encode(time.time())  # refuses what a real run would
        shown = {
            "from": str(message.sender),
            **{name: list(map(str, getattr(message, name))) for name in ("to", "cc", "bcc")},
            "subject": message.subject,
            "body": message.text,
            "html": message.html,
            "headers": message.headers,
        }
        return Done(_output(message, {}) | {"email": shown}, log=f"would e-mail {', '.join(message.recipients)}")

    def _compose(self, attempt: Attempt, mailer: Mailer) -> OutgoingEmail:
        scope = attempt.scope
        message = OutgoingEmail(
            attempt.idempotency_key,
            parse_mailbox(self._sender.text(scope)) if self._sender else mailer.sender,
            _mailboxes(self._to, scope),
            one_line(self._subject.text(scope)),
            self._text.text(scope) if self._text else None,
            self._escaped_html(scope),
            _mailboxes(self._cc, scope),
            _mailboxes(self._bcc, scope),
            {name: one_line(as_text(value)) for name, value in self._headers(scope).items() if value is not None},
        )
        if not 0 < len(message.recipients) <= MOST_RECIPIENTS:
            raise ValueError(f"an e-mail takes 1 to {MOST_RECIPIENTS} recipients, not {len(message.recipients)}")
        return message

    def _escaped_html(self, scope: Scope) -> str | None:
        if not self._html:
            return None
        return concatenate(
            part if isinstance(part, str) else html.escape(as_text(part(scope))) for part in self._html.parts
        )


def _mailboxes(renderers: list[Renderer], scope: Scope) -> list[Mailbox]:
    values = [value for render in renderers for value in listed(render(scope)) if value not in (None, "")]
    if len(values) > MOST_RECIPIENTS:
        raise ValueError(f"an e-mail takes 1 to {MOST_RECIPIENTS} recipients, not {len(values):,}; use for_each")
    return [parse_mailbox(as_text(value)) for value in values]


def _output(message: OutgoingEmail, refused: dict[str, str]) -> dict[str, Any]:
    accepted = [address for address in message.recipients if address not in refused]
    return {"message_id": message.message_id, "accepted": accepted, "refused": refused}
