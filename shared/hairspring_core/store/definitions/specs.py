"""Decodes stored definitions, which a newer release may have written."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import asyncpg

from hairspring_core.definitions.settings import Defaults
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.definitions.workflows import Input
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.values import data
from hairspring_core.values.data import excerpt

decode_trigger = data.decoder(Trigger).decode
decode_defaults = lru_cache(maxsize=16)(data.decoder(Defaults).decode)  # most triggers have the same
decode_inputs = lru_cache(maxsize=256)(data.decoder(dict[str, Input]).decode)


class UnreadableDefinition(Exception):
    """This replica cannot decode or compile a stored definition."""

    def __init__(self, message: str, trigger_id: int | None = None) -> None:
        super().__init__(message)
        self.trigger_id = trigger_id


@contextmanager
def reading_definition(what: str, trigger_id: int | None = None) -> Iterator[None]:
    """Whatever fails inside, other than the database, is raised as UnreadableDefinition."""
    try:
        yield
    except (*UNAVAILABLE, asyncpg.PostgresError):
        raise
    except Exception as error:
        raise UnreadableDefinition(f"cannot read {what}: {excerpt(str(error), 300)}", trigger_id) from error
