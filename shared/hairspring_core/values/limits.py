"""The limits that docs/reference/limits.md states."""

from hairspring._limits import DEPTH as DEPTH
from hairspring._limits import MIB as MIB
from hairspring._limits import NAME_LENGTH as NAME_LENGTH
from hairspring._limits import PAGE as PAGE
from hairspring._limits import VALUE_BYTES as VALUE_BYTES
from hairspring._limits import in_words as in_words

RUN_OUTPUT_BYTES = 128 * MIB  # everything that one run's steps record
TOPIC_BYTES = 255
KEY_BYTES = 1024
EVENT_ID_BYTES = 1024  # over HTTP; an id from NATS cannot be refused, so it may be longer
DEFINITIONS_BYTES = 64 * MIB
TRIGGERS = 100_000
STEPS = 500
LIST_RECORDS = 100_000
RECORD_BYTES = MIB  # one of an audience
EVENT_CHAIN = 32
EXPRESSION_DEPTH = 64
EXPRESSION_WORK = 128 * MIB  # what one expression's filters and operators may read and make
RENDERING_WORK = 3 * EXPRESSION_WORK  # and all those of one value
