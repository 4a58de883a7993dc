"""Users with tokens of their own."""

import pytest

from hairspring import Client, HairspringError


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def client_for(user, role, name=None, **limits):
    """Closed by the caller, as in `async with await client_for(…)`."""
    made = await user.create_token(name or f"{user.name}-{role}", role, **limits)
    client = Client(user.cluster.url, made["token"])
    client.secret = made["token"]
    return client


async def refusal(call):
    with pytest.raises(HairspringError) as caught:
        await call
    return caught.value


async def listed(items):
    return [item async for item in items]
