"""Between a function's annotations and data."""

import annotationlib
import inspect
import os
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import msgspec
from msgspec import inspect as shapes

from hairspring import _json
from hairspring._numbers import Number, fraction
from hairspring._values import with_bytes

type Converter = Callable[[Any], Any]

_INPUT_TYPES: dict[str, tuple[type, ...]] = {
    "boolean": (shapes.BoolType,),
    "integer": (shapes.IntType,),
    "number": (shapes.FloatType,),
    "string": (shapes.StrType, shapes.DateTimeType, shapes.DateType, shapes.TimeType, shapes.UUIDType),
    "object": (shapes.DictType, shapes.TypedDictType, shapes.DataclassType, shapes.StructType),
    "array": (shapes.CollectionType, shapes.TupleType, shapes.NamedTupleType),
}


def place_of(function: Any) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    name = getattr(function, "__name__", type(function).__name__)
    return f"{name} ({os.path.basename(code.co_filename)}:{code.co_firstlineno})" if code else name


def annotations_of(function: Any) -> dict[str, Any]:
    """One that cannot be evaluated, as under `if TYPE_CHECKING`, is left out."""
    found = {}
    function = inspect.unwrap(function)
    for name, hint in annotationlib.get_annotations(function, format=annotationlib.Format.FORWARDREF).items():
        try:
            reference = annotationlib.ForwardRef(hint, owner=function) if isinstance(hint, str) else hint
            found[name] = reference.evaluate() if isinstance(reference, annotationlib.ForwardRef) else reference
        except NameError:
            continue
    return found


def _is_buildable(kind: Any) -> bool:
    return hasattr(kind, "model_validate") or (isinstance(kind, type) and issubclass(kind, os.PathLike))


def _build(kind: Any, value: Any) -> Any:
    if hasattr(kind, "model_validate_json"):  # pydantic's, which wrote it in its JSON mode
        return kind.model_validate_json(_json.for_others(_json.encode(value)))
    if _is_buildable(kind):
        return kind(value)
    raise TypeError(f"a {getattr(kind, '__name__', kind)} cannot be made from data")


def _with_decimals(value: Any) -> Any:
    if type(value) is dict:
        return {name: _with_decimals(member) for name, member in value.items()}
    if type(value) is list:
        return [_with_decimals(item) for item in value]
    return Decimal(value.text) if type(value) is Number else value


def _convert(hint: Any, decode: Callable[[bytes], Any], value: Any) -> Any:
    if _json.BYTES.encode() in (encoded := _json.encode(value)):
        return msgspec.convert(_with_decimals(with_bytes(value)), hint, dec_hook=_build, str_keys=True)
    return decode(encoded)


@lru_cache(maxsize=4096)
def converter(hint: Any) -> Converter:
    """From data to the type. Raises TypeError for a type that data cannot give, and the result raises ValueError."""
    if hint in (Any, None, object, dict, list):
        return with_bytes
    if isinstance(shape := shapes.type_info(hint), shapes.CustomType) and not _is_buildable(shape.cls):
        raise TypeError(
            f"a {shape.cls.__name__} cannot be made from data; use a dataclass, or a msgspec or pydantic model"
        )
    return partial(_convert, hint, msgspec.json.Decoder(hint, dec_hook=_build, float_hook=fraction).decode)


def input_type(hint: Any) -> str:
    """As a workflow's `inputs` name it. What is optional is `any`, unless the caller gives the default None."""
    shape = shapes.type_info(hint)
    while isinstance(shape, shapes.Metadata):
        shape = shape.type
    if isinstance(shape, shapes.CustomType) and hasattr(shape.cls, "model_validate"):
        return "object"
    return next((name for name, kinds in _INPUT_TYPES.items() if isinstance(shape, kinds)), "any")
