"""Decodes the columns `spec` and `context` of hairspring.trigger_versions."""

from functools import lru_cache

import msgspec

from hairspring_core.definitions.settings import Defaults
from hairspring_core.definitions.triggers import Trigger

decode_trigger = msgspec.json.Decoder(Trigger).decode
decode_defaults = lru_cache(maxsize=16)(msgspec.json.Decoder(Defaults).decode)  # most triggers have the same
