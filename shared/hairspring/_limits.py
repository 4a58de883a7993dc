"""The limits that clients and workers share with the services."""

MIB = 1024 * 1024
VALUE_BYTES = 8 * MIB  # an event, a run's inputs, a step's output
DEPTH = 128
NAME_LENGTH = 255
PAGE = 1000


def in_words(size: int) -> str:
    return f"{size // MIB} MiB" if size % MIB == 0 else f"{size:,} bytes"
