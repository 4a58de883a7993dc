"""The limits that docs/reference/limits.md states."""

MIB = 1024 * 1024

VALUE_BYTES = 8 * MIB  # an event, a run's inputs, a step's output
RUN_OUTPUT_BYTES = 128 * MIB  # everything that one run's steps record
DEPTH = 128
TOPIC_BYTES = 255
NAME_LENGTH = 255
KEY_BYTES = 1024
EVENT_ID_BYTES = 1024  # over HTTP; an id from NATS cannot be refused, so it may be longer
DEFINITIONS_BYTES = 64 * MIB
TRIGGERS = 100_000
STEPS = 500
LIST_RECORDS = 100_000
RECORD_BYTES = MIB  # one of an audience
EVENT_CHAIN = 32
PAGE = 1000
EXPRESSION_DEPTH = 64
EXPRESSION_WORK = 128 * MIB  # what one expression's filters and operators may read and make


def in_words(size: int) -> str:
    return f"{size // MIB} MiB" if size % MIB == 0 else f"{size:,} bytes"
