"""The notify step. Its messages are stored with the step's result, and so are made once."""

from typing import Any

from hairspring_core.alerts.wording import LONGEST_SUBJECT
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.steps.notify import Notify
from hairspring_core.runs.outcomes import Done, Outcome
from hairspring_core.store.alerts.effects import Notification, notify_contacts
from hairspring_core.templates import compile_template
from hairspring_core.values.data import encode, excerpt
from hairspring_core.values.mailboxes import one_line
from hairspring_services.workflow_runner.steps.base import Attempt, Executor

_LONGEST_TEXT = 30_000


class NotifyStep(Executor):
    def __init__(self, spec: Notify) -> None:
        self._to = list(dict.fromkeys(listed(spec.to)))
        self._subject, self._text = compile_template(spec.subject or ""), compile_template(spec.text or "")

    async def perform(self, attempt: Attempt) -> Outcome:
        subject = excerpt(one_line(self._subject.text(attempt.scope)), LONGEST_SUBJECT)
        text = excerpt(self._text.text(attempt.scope), _LONGEST_TEXT)
        output: dict[str, Any] = {"to": self._to}
        if attempt.firing.mode == "test":
            return Done(output | {"subject": subject, "text": text}, log=f"would notify {', '.join(self._to)}")
        wording = encode({"subject": subject, "text": text}).decode()
        notification = Notification(
            run_id=attempt.run_id,
            trigger_id=attempt.trigger_id,
            key=attempt.key,
            step=attempt.step_id,
            contacts=self._to,
            wording=wording,
        )
        return Done(output, effects=(notify_contacts(notification),))
