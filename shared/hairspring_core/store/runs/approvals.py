"""Approvals that are open."""

from typing import NamedTuple

from hairspring_core.runs.outcomes import Effect
from hairspring_core.store.database import Database


class OpenApproval(NamedTuple):
    attempt_id: str
    step: str
    request: str


def open_approval(run_id: int, approval: OpenApproval, due_at: float | None) -> Effect:
    return Effect("open_approvals", (run_id, *approval, due_at))


def shut_approval(run_id: int, attempt_id: str) -> Effect:
    return Effect("shut_approvals", (run_id, attempt_id))


async def approvals_of(database: Database, run_id: int) -> list[OpenApproval]:
    query = """select attempt_id, step, request from hairspring.approvals
               where run_id = $1 and (due_at is null or due_at > now()) order by step, attempt_id"""
    return await database.rows(OpenApproval, query, run_id)


async def decide_approval(database: Database, run_id: int, attempt_id: str, answer: bytes) -> bool:
    """False if it was no longer open."""
    return bool(await database.fetchval("select fn.decide_approval($1, $2, $3)", run_id, attempt_id, answer))
