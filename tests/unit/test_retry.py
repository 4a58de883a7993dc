import pytest

from hairspring_core.definitions.limits import Retry
from hairspring_core.runs.outcomes import Failed, retry_delay

TRANSIENT, LASTING = Failed("HTTP 503", transient=True), Failed("HTTP 400")


def delays(policy, failure):
    return [retry_delay(policy, failure, failures, 0) for failures in range(1, 5)]


def test_by_default_only_transient_failures_are_retried_three_times():
    assert delays(None, TRANSIENT) == [1, 2, 4, None]
    assert delays(None, LASTING) == [None] * 4


def test_a_written_policy_covers_every_failure():
    assert delays(Retry(max=2, delay="500ms"), LASTING) == [0.5, 1, None, None]
    assert delays(Retry(max=0), TRANSIENT) == [None] * 4


def test_errors_narrows_it_to_those_named():
    policy = Retry(errors=["busy", "400"])
    assert delays(policy, LASTING) == [1, 2, 4, None]
    assert delays(policy, TRANSIENT) == [None] * 4


def test_jitter_lengthens_the_delay_by_up_to_a_quarter():
    assert retry_delay(Retry(delay="8s"), LASTING, 1, 0.5) == 9


def test_the_delay_stops_growing_at_an_hour():
    assert retry_delay(Retry(max=99), LASTING, 99, 0.99) == 3600


@pytest.mark.parametrize(("asked", "delay"), [(30, 30), (0.1, 1), (86400, 3600)])
def test_retry_after_is_honoured(asked, delay):
    assert retry_delay(None, Failed("HTTP 429", True, asked), 1, 0) == delay
