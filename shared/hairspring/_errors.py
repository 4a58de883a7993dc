"""Errors that users cause and can mend, and how the API words them."""

from msgspec import Struct

Path = tuple[str | int, ...]


class UserError(Exception):
    """Its message names the cause and the remedy, so it is shown with no traceback."""


class Problem(Struct, frozen=True, omit_defaults=True):
    path: Path
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).removeprefix(".")
        return ": ".join(part for part in (place, path, self.message) if part)


class ProblemDetails(Struct, omit_defaults=True):
    """An error, as RFC 9457 describes. `errors` lists the faults in refused definitions."""

    type: str
    title: str
    status: int
    detail: str
    errors: list[Problem] | None = None
