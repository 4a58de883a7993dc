"""The approval step."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta

from hairspring_core.definitions.fields import Contacts, Faults, Name, Some, Spec, Text
from hairspring_core.values import data


class Field(Spec, frozen=True):
    """What whoever approves is asked for. It is required, unless it has a `default`."""

    type: Literal["string", "number", "integer", "boolean"] = "string"
    default: Any = UNSET
    description: str = ""
    choices: Some[Text] | None = None

    def mismatch(self, value: Any) -> str | None:
        fits = {"string": (str,), "number": data.NUMBERS, "integer": (int,), "boolean": (bool,)}[self.type]
        if type(value) not in fits and not (value is None and self.default is None):
            return f"must be of type {self.type}, and is {data.type_name(value)}"
        return (
            f"must be one of {', '.join(self.choices)}" if self.choices and value not in (*self.choices, None) else None
        )

    def faults(self) -> Faults:
        if self.choices and self.type != "string":
            yield ("choices",), "are for a field of type string"
        elif self.default is not UNSET and (mismatch := self.mismatch(self.default)):
            yield ("default",), mismatch


class Approval(Spec, frozen=True):
    """Waits for somebody to approve. Each contact in `to` is sent a link to a page where they can."""

    message: Text
    to: Name | Contacts | None = None
    fields: Annotated[dict[Name, Field], Meta(max_length=50)] = {}  # noqa: RUF012
