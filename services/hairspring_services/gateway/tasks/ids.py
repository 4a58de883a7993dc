"""A task's id in the API. It holds the attempt's ticket, so that an answer can be written without a lookup."""

from hairspring.values.data import excerpt
from hairspring_services.gateway.web import Refusal


def task_id(run_id: int, ticket: str) -> str:
    return f"{run_id}:{ticket}"


def split_id(text: str) -> tuple[int, str]:
    run_id, _, ticket = text.partition(":")
    if run_id.isascii() and run_id.isdigit() and len(run_id) < 19 and ticket and "\0" not in ticket:
        return int(run_id), ticket
    raise Refusal(400, f"{excerpt(text, 60)!r} is not a task's id. Send the `id` that the claim gave.")
