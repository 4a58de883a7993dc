"""The client repeats a write only where that is safe."""

import pytest
from aiohttp import web

from hairspring import Client, HairspringError


@pytest.mark.parametrize(
    ("call", "arguments", "sent"),
    [
        ("create_token", ("ci", "viewer"), 1),
        ("claim_items", ("orders", "worker"), 1),
        ("retry_items", ("orders",), 1),
        ("rename_trigger", ("old", "new"), 1),
        ("delete_trigger", ("old",), 1),
        ("fire", ("nightly",), 2),
    ],
)
async def test_a_write_whose_answer_was_lost(target, call, arguments, sent):
    target.replies = [web.Response(status=502), web.json_response({"run_id": "7"})]
    async with Client(target.url, "token") as client:
        if sent == 1:
            with pytest.raises(HairspringError, match="may or may not have been carried out"):
                await getattr(client, call)(*arguments)
        else:
            assert await getattr(client, call)(*arguments) == "7"
    assert len(target.calls) == sent
    assert len({call.headers.get("Idempotency-Key") for call in target.calls}) == 1
