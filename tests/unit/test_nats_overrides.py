"""The bus replaces two private methods of nats-py, which any release of it may change."""

import hashlib
import inspect

import pytest
from nats.aio.client import Client

REVIEWED = {"_process_msg": "7da54d8cfbfc74cf", "_send_publish": "300b534f8eabee74"}


@pytest.mark.parametrize("name", REVIEWED)
def test_a_replaced_method_is_as_it_was_when_reviewed(name):
    remedy = "Make _RawClient in hairspring_core.bus fit it again"
    assert hasattr(Client, name), f"nats-py no longer has Client.{name}. {remedy}."
    digest = hashlib.sha256(inspect.getsource(getattr(Client, name)).encode()).hexdigest()[:16]
    assert digest == REVIEWED[name], f"nats-py has changed Client.{name}. {remedy}, and put {digest} in REVIEWED."
