"""The rules as functions: nothing here opens a connection."""

import asyncio
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from hairspring_core.connectors.files import permitted_path
from hairspring_services.gateway.access import unauthenticated
from hairspring_services.gateway.access.rate_limiter import RateLimiter

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


@given(st.lists(st.floats(0, 0.5), max_size=200))
def test_no_stretch_of_time_gets_more_than_its_allowance(gaps):
    limiter, now, taken = RateLimiter(burst=5, per_second=2), 0.0, []
    for gap in gaps:
        if limiter.take("a", now := now + gap):
            taken.append(now)
    assert len(taken) >= min(5, len(gaps))
    assert all(j - i + 1 <= 5.5 + 2 * (taken[j] - taken[i]) for j in range(len(taken)) for i in range(j))


def test_keys_are_apart_and_bounded_and_an_allowance_returns():
    limiter = RateLimiter(burst=2, per_second=1)
    assert [limiter.take("a", now) for now in (0, 0, 0, 1, 1)] == [True, True, False, True, False]
    assert all(limiter.take(n, 1) for n in range(30_000)) and len(limiter) == 10_000


def test_an_idle_unauthenticated_connection_is_closed_and_a_trusted_connection_is_not():
    watch, idle, trusted = unauthenticated.UnauthenticatedLimits(), Mock(), Mock()
    watch.trusted.add(trusted)
    for now, is_closed in ((0, False), (74, False), (76, True)):
        watch.sweep([idle, trusted], now)
        assert (idle.transport.abort.called, trusted.transport.abort.called) == (is_closed, False)
    watch.sweep([], 77)
    assert not watch.trusted


async def test_a_slow_body_runs_out_of_time(monkeypatch):
    monkeypatch.setattr(unauthenticated, "BODY_SECONDS", 0.01)
    with pytest.raises(TimeoutError):
        async with unauthenticated.UnauthenticatedLimits().upload():
            await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("path", "origin", "is_permitted"),
    [
        (f"{ACCOUNT}/token", "https://kubernetes.default.svc", True),
        (f"{ACCOUNT}/ca.crt", "https://kubernetes.default.svc.cluster.local:443/apis", True),
        (f"{ACCOUNT}/token", "https://api.example", False),
        (f"{ACCOUNT}/token", "http://kubernetes.default.svc", False),
        (f"{ACCOUNT}/token", "https://kubernetes.default.svc.example", False),
        (f"{ACCOUNT}/../other", "https://kubernetes.default.svc", False),
        ("/srv/app/token", "https://kubernetes.default.svc", False),
    ],
)
def test_by_default_only_a_service_account_is_permitted_and_only_for_its_cluster(
    monkeypatch, path, origin, is_permitted
):
    monkeypatch.delenv("HAIRSPRING_CONNECTION_FILES", raising=False)
    assert bool(permitted_path(path, URL(origin))) is is_permitted


def test_no_path_leads_out_of_a_listed_folder(monkeypatch, tmp_path):
    (folder := tmp_path / "open").mkdir()
    (folder / "out").symlink_to(tmp_path / "closed")
    (folder / "in").symlink_to(folder / "token")
    monkeypatch.setenv("HAIRSPRING_CONNECTION_FILES", f":{tmp_path}/one.pem:{folder}/")
    paths = ["open/token", "open/in", "one.pem", "open/out", "open/../closed", "open-too/token", "closed"]
    found = [permitted_path(f"{tmp_path}/{path}", URL("https://api.example")) for path in paths]
    assert found == [f"{folder}/token", f"{folder}/token", f"{tmp_path}/one.pem", None, None, None, None]
