"""Webhooks: signed ways in, at POST /hooks/{name}."""

import re
from typing import Annotated, Literal

from hairspring_core.conditions.paths import compile_path
from hairspring_core.definitions.fields import Faults, SecretName, Some, Spec, Text, checked
from hairspring_core.definitions.scopes import EVENT, template_faults

# The providers fix these for themselves.
_SUITS = {"header": ("hmac", "token"), "prefix": ("hmac", "token"), "algorithm": ("hmac",), "encoding": ("hmac",)}


def _check_header(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
        raise ValueError("takes a header's name alone, like X-Signature")


class Webhook(Spec, frozen=True):
    """How deliveries are verified. `secret` is a list, newest first, while one secret replaces another."""

    verify: Literal["standard", "github", "stripe", "slack", "shopify", "hmac", "token"]
    secret: SecretName | Some[SecretName]
    header: Annotated[str, checked(_check_header, "a header's name")] | None = None
    algorithm: Literal["sha1", "sha256", "sha384", "sha512"] | None = None
    encoding: Literal["hex", "base64"] | None = None
    prefix: Text | None = None
    items: Annotated[Text, checked(compile_path, "a path")] | None = None
    topic: Text | None = None
    id: Text | None = None

    def faults(self) -> Faults:
        for option, suits in _SUITS.items():
            if getattr(self, option) is not None and self.verify not in suits:
                yield (option,), f"is only for verify: {' or '.join(suits)}; {self.verify} has no use for it"
        if self.header is None and (self.verify == "hmac" or (self.verify == "token" and self.prefix)):
            yield (), f"needs 'header', the one that carries the {'signature' if self.verify == 'hmac' else 'token'}"
        yield from template_faults({"topic": self.topic, "id": self.id}, (), EVENT)
