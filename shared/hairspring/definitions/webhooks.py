"""Webhooks: signed ways in, at POST /hooks/{name}."""

from typing import ClassVar, Literal

from hairspring.definitions.fields import Faults, SecretName, Some, Spec, Text
from hairspring.definitions.scopes import EVENT, template_faults


class Webhook(Spec, frozen=True):
    """How deliveries are verified. `secret` is a list while one secret replaces another."""

    unavailable: ClassVar = ("items", "header", "algorithm", "encoding", "prefix")

    verify: Literal["github"]
    secret: SecretName | Some[SecretName]
    topic: Text | None = None
    id: Text | None = None

    def faults(self) -> Faults:
        templates = {"topic": self.topic, "id": self.id}
        yield from template_faults(templates, (), EVENT)
