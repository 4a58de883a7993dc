"""Reading secrets, and keeping them out of what is recorded."""

import html
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from hairspring_core.templates import Scope, TemplateError, compile_template, strings_in
from hairspring_core.templates.masks import MASK
from hairspring_core.values import data
from hairspring_core.values.data import as_text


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
        except OSError, UnicodeError:
            raise MissingSecret(name) from None
    if not value:
        raise MissingSecret(name)
    return value


def _any_spelling(character: str) -> str:
    """A pattern for the character as it is, or as a URL, JSON or HTML would escape it."""
    if character.isascii() and character.isalnum():
        return character
    escapes = {
        "".join(f"%{byte:02X}" for byte in character.encode()),
        f"\\u{ord(character):04x}",
        f"&#{ord(character)};",
    }
    escapes |= {json.dumps(character)[1:-1], html.escape(character), {" ": "+", "/": "\\/"}.get(character, character)}
    return f"(?i:{'|'.join(map(re.escape, sorted({*escapes, character}, key=len, reverse=True)))})"


@lru_cache(maxsize=256)
def _pattern(secrets: frozenset[str]) -> re.Pattern[str]:
    return re.compile(
        "|".join("".join(map(_any_spelling, secret)) for secret in sorted(secrets, key=len, reverse=True))
    )


class Scrubber:
    """Removes secrets from a value, in the spellings in which a target might echo them."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = frozenset(filter(None, secrets))

    def plus(self, *secrets: str) -> Scrubber:
        return Scrubber((*self._secrets, *secrets))

    def __or__(self, other: Scrubber) -> Scrubber:
        return self.plus(*other._secrets)

    def without(self, names: Iterable[str]) -> Scrubber:
        """Leaves those of these names that are secrets as they are."""
        revealed = set()
        for name in names:
            with suppress(MissingSecret):
                revealed.add(read_secret(name))
        return Scrubber(self._secrets - revealed)

    def text(self, text: str) -> str:
        return _pattern(self._secrets).sub(MASK, text) if self._secrets else text

    def value(self, value: Any) -> Any:
        if not self._secrets:
            return value
        if data.is_bytes(value):
            return MASK if _pattern(self._secrets).search(data.as_bytes(value).decode(errors="replace")) else value
        if type(value) is dict:
            return {self.text(name): self.value(member) for name, member in value.items()}
        if type(value) is list:
            return [self.value(item) for item in value]
        if type(value) is str:
            return self.text(value)
        return MASK if as_text(value) in self._secrets else value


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

    def __bool__(self) -> bool:
        return bool(self._expressions)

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
