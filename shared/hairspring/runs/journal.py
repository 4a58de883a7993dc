"""A run's journal: one JSON line for each thing that became of a step. A run resumes by reading it."""

from typing import Any, Literal

import msgspec


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    step: str
    state: Literal["succeeded", "failed", "skipped", "waiting"]
    started_at: float
    finished_at: float
    output: Any = None
    error: str | None = None
    log: str | None = None
    due_at: float | None = None  # when a wait ends, or a failed attempt is retried


encode_journal = msgspec.json.Encoder().encode_lines
decode_journal = msgspec.json.Decoder(Entry).decode_lines
