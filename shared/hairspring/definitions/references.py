"""Checks between entries: what one names must exist, and must fit."""

from collections.abc import Collection
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import UNSET

from hairspring.definitions.fields import Faults
from hairspring.definitions.triggers import Trigger
from hairspring.definitions.workflows import Workflow
from hairspring.templates import strings_in
from hairspring.values import topics
from hairspring.values.data import suggest

if TYPE_CHECKING:
    from hairspring.definitions.document import Definitions, Key


def reference_faults(definitions: "Definitions", broken: Collection["Key"]) -> Faults:
    def absent(section: str, name: str, *at: str) -> Faults:
        known = getattr(definitions, section)
        if name not in known and (section, name) not in broken:
            hint = suggest(name, islice(known, 200)) or f"; define it under {section}"
            yield at, f"there is no {section.removesuffix('s')} {name!r}{hint}"

    for name, trigger in definitions.triggers.items():
        yield from absent("workflows", trigger.workflow, "triggers", name, "workflow")
        if trigger.event and trigger.event.webhook:
            yield from absent("webhooks", trigger.event.webhook, "triggers", name, "event", "webhook")
        workflow = definitions.workflows.get(trigger.workflow)
        if workflow and ("workflows", trigger.workflow) not in broken:
            for path, message in _input_faults(trigger, workflow):
                yield ("triggers", name, "inputs", *path), message

    for name in definitions.webhooks:
        try:
            topics.check_topic(name.replace(".", " "))
        except ValueError:
            yield ("webhooks", name), "a webhook's name begins its topics, so it holds no space, dot, * or >"

    for name, workflow in definitions.workflows.items():
        for index, step in enumerate(workflow.steps):
            if step.publish is not UNSET and (root := topics.root(step.publish.topic or "")) in definitions.webhooks:
                message = f"topics that begin with {root!r} accept only that webhook's deliveries; choose another"
                yield ("workflows", name, "steps", index, "publish", "topic"), message


def _input_faults(trigger: Trigger, workflow: Workflow) -> Faults:
    for name, value in (trigger.inputs or {}).items():
        if name not in workflow.inputs:
            hint = suggest(name, workflow.inputs) or "; declare it under the workflow's inputs"
            yield (name,), f"the workflow {trigger.workflow!r} has no input {name!r}{hint}"
        elif not any("{{" in string for _, string in strings_in(value)) and (
            mismatch := workflow.inputs[name].mismatch(value)
        ):
            yield (name,), mismatch
