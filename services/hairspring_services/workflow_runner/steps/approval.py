"""The approval step. The gateway answers it with a person's decision."""

from msgspec.structs import replace

from hairspring_core.alerts.wording import LONGEST_SUBJECT
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.steps.approval import Approval
from hairspring_core.runs.outcomes import Done, Effect, Failed, Outcome, Sleep
from hairspring_core.store.alerts.effects import Notification, notify_contacts
from hairspring_core.store.runs.approvals import OpenApproval, open_approval, shut_approval
from hairspring_core.templates import compile_template
from hairspring_core.values import data
from hairspring_core.values.mailboxes import one_line
from hairspring_core.values.times import format_duration, format_instant
from hairspring_services.workflow_runner.steps.base import Attempt, Executor

_LONGEST_MESSAGE = 30_000


class ApprovalStep(Executor):
    times_itself = True
    output_is_external = True

    def __init__(self, spec: Approval, is_literal: bool = False) -> None:
        """A function's message is literal: it holds no template."""
        self._spec, self._message = spec, None if is_literal else compile_template(spec.message)
        self._to: list[str] = list(dict.fromkeys(listed(spec.to or [])))

    def _text(self, attempt: Attempt) -> str:
        return data.excerpt(
            self._message.text(attempt.scope) if self._message else self._spec.message, _LONGEST_MESSAGE
        )

    async def perform(self, attempt: Attempt) -> Outcome:
        if came := attempt.answer:
            if came.output["approved"]:
                return Done(came.output, f"approved by {came.output['by']}")
            error = f"rejected by {came.output['by']}: {came.output['comment'] or ''}".removesuffix(": ")
            return Failed(error, output=came.output, final=True)
        if attempt.slept:
            effects, _ = self.interrupt(attempt, False)
            return Failed(
                f"timeout after {format_duration(attempt.timeout or 0)}, with no decision", final=True, effects=effects
            )
        due_at, text = attempt.started_at + attempt.timeout if attempt.timeout else None, self._text(attempt)
        request = data.encode(replace(self._spec, message=text)).decode()
        effects = (open_approval(attempt.run_id, OpenApproval(attempt.attempt_id, attempt.step_id, request), due_at),)
        if self._to:
            subject = data.excerpt(one_line(f"Approval needed: {text}"), LONGEST_SUBJECT // 2)
            wording = data.encode(
                {"subject": subject, "text": text.replace("\0", ""), "approval": attempt.attempt_id}
            ).decode()
            told = Notification(attempt.run_id, attempt.trigger_id, attempt.key, attempt.step_id, self._to, wording)
            effects += (notify_contacts(told),)
        whose = f" from {' or '.join(self._to)}" if self._to else ""
        return Sleep(
            due_at, f"waiting for approval{whose}" + (f", until {format_instant(due_at)}" if due_at else ""), effects
        )

    def interrupt(self, attempt: Attempt, kill: bool) -> tuple[tuple[Effect, ...], bool]:
        return (shut_approval(attempt.run_id, attempt.attempt_id),), False

    async def test_run(self, attempt: Attempt) -> Outcome:
        fields = {name: field.default or None for name, field in self._spec.fields.items()}
        output = {"approved": True, "by": None, "at": None, "comment": None, "fields": fields}
        return Done(output, f"would ask for approval: {self._text(attempt)}")
