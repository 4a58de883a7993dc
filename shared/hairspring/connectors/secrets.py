"""Reading secrets, and keeping them out of what is recorded."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from hairspring.templates import Scope, TemplateError, compile_template, strings_in
from hairspring.values.data import as_text, encode

REDACTED = "[secret]"


class MissingSecret(ValueError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"the secret {name} is not set: set HAIRSPRING_SECRET_{name}, or put a file {name} in HAIRSPRING_SECRETS_DIR"
        )


def read_secret(name: str) -> str:
    """Read at each use, so that a rotated file needs no restart. Validation has made sure that `name` is no path."""
    value = os.environ.get(f"HAIRSPRING_SECRET_{name}")
    if not value and (folder := os.environ.get("HAIRSPRING_SECRETS_DIR")):
        try:
            value = Path(folder, name).read_text("utf-8-sig").rstrip("\r\n")
        except (OSError, UnicodeError):
            raise MissingSecret(name) from None
    if not value:
        raise MissingSecret(name)
    return value


class Scrubber:
    """Removes secrets from a value, in the spellings in which a target might echo them."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling
            for secret in secrets
            for spelling in (
                secret,
                quote(secret),
                quote(secret, safe=""),
                quote_plus(secret),
                encode(secret).decode()[1:-1],
            )
            if spelling
        }
        self._spellings = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, REDACTED)
        return text

    def value(self, value: Any) -> Any:
        if not self._spellings:
            return value
        if type(value) is dict:
            return {self.text(name): self.value(member) for name, member in value.items()}
        if type(value) is list:
            return [self.value(item) for item in value]
        if type(value) is str:
            return self.text(value)
        return REDACTED if as_text(value) in self._spellings else value


_NO_SECRETS = Scrubber(())


class SecretUse:
    """The secrets that some templates use."""

    def __init__(self, templates: Any) -> None:
        self._expressions = [
            expression
            for _, source in strings_in(templates)
            for expression in compile_template(source).expressions
            if expression.secrets
        ]

    def open(self, scope: Scope) -> tuple[Scope, Scrubber]:
        """The scope with the secrets in it, and a scrubber for them and for whatever the templates make of them."""
        if not self._expressions:
            return scope, _NO_SECRETS
        secrets = {name: read_secret(name) for expression in self._expressions for name in expression.secrets}
        scope = {**scope, "secrets": secrets}
        derived = []
        for expression in self._expressions:
            with suppress(TemplateError):  # rendering the template will report it
                derived += [text for _, text in strings_in(expression(scope))]
        return scope, Scrubber([*secrets.values(), *derived])
