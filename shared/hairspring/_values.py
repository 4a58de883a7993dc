"""Python's everyday values as data, and back."""

import math
import os
from decimal import Decimal
from typing import Any

import msgspec

from hairspring import _json
from hairspring._numbers import Number

_AS_THEY_ARE = frozenset((str, int, bool, type(None), Number, msgspec.Raw))


def as_data(value: Any) -> Any:
    """Raises TypeError for what has no form in JSON. Infinity and NaN become text, as they do from SQL."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, dict):
        return {
            name if type(name) is str else as_data(name): member if type(member) in _AS_THEY_ARE else as_data(member)
            for name, member in value.items()
        }
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(Decimal(value))
    if isinstance(value, Decimal):
        return msgspec.Raw(str(value)) if value.is_finite() else str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return _json.from_bytes(bytes(value))
    return as_data(msgspec.to_builtins(value, builtin_types=(bytes, bytearray, memoryview, Decimal), enc_hook=_other))


def _other(value: Any) -> Any:
    if isinstance(value, Number):
        return Decimal(value.text)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "model_dump"):  # pydantic's
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    if isinstance(value, str | float | int):
        return next(kind(value) for kind in (str, float, int) if isinstance(value, kind))
    raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")


def encode(value: Any) -> bytes:
    return _json.encode(as_data(value))


def with_bytes(value: Any) -> Any:
    """Data, with `bytes` for its bytes."""
    if type(value) is dict:
        return (
            _json.as_bytes(value)
            if _json.is_bytes(value)
            else {name: with_bytes(member) for name, member in value.items()}
        )
    return [with_bytes(item) for item in value] if type(value) is list else value
