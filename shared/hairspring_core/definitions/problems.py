"""What is wrong with a definition, and where."""

import msgspec

from hairspring_core.values.errors import UserError

Path = tuple[str | int, ...]


class Problem(msgspec.Struct, frozen=True, omit_defaults=True):
    path: Path
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).removeprefix(".")
        return ": ".join(part for part in (place, path, self.message) if part)


class InvalidDefinitions(UserError):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def unreadable(line: int | None, message: str) -> InvalidDefinitions:
    """A fault in a file's text, which has a line and no path."""
    return InvalidDefinitions([Problem((), message, line=line)])
