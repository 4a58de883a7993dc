"""Decodes the columns `spec` and `context` of hairspring.trigger_versions."""

from functools import lru_cache

import msgspec

from hairspring.definitions.settings import Defaults
from hairspring.definitions.triggers import Trigger

decode_trigger = msgspec.json.Decoder(Trigger).decode
decode_defaults = lru_cache(maxsize=16)(msgspec.json.Decoder(Defaults).decode)  # most triggers have the same
