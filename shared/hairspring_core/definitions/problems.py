"""What is wrong with a definition, and where."""

from hairspring._errors import Path as Path
from hairspring._errors import Problem as Problem
from hairspring_core.values.errors import UserError


class InvalidDefinitions(UserError):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def unreadable(line: int | None, message: str) -> InvalidDefinitions:
    """A fault in a file's text, which has a line and no path."""
    return InvalidDefinitions([Problem((), message, line=line)])
