"""A task's id in the API. It holds the run's id and the attempt's, so that a result can be written without a look-up."""

from hairspring_core.values.data import excerpt
from hairspring_services.gateway.web import Refusal


def task_id(run_id: int, attempt_id: str) -> str:
    return f"{run_id}:{attempt_id}"


def split_id(text: str) -> tuple[int, str]:
    run_id, _, attempt_id = text.partition(":")
    if run_id.isascii() and run_id.isdigit() and len(run_id) < 19 and attempt_id and "\0" not in attempt_id:
        return int(run_id), attempt_id
    raise Refusal(400, f"{excerpt(text, 60)!r} is not a task's id. Send the `id` that the claim gave.")
