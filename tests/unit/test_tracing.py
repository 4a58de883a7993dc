import pytest
from hypothesis import given
from hypothesis import strategies as st

from hairspring_core.values.tracing import trace_of

TRACE, SPAN = "1234567890abcdef" * 2, "fedcba0987654321"
PARENT = f"00-{TRACE}-{SPAN}-01"


def trace(parent=PARENT, state=""):
    return trace_of({"headers": {"traceparent": parent, "tracestate": state}})


@pytest.mark.parametrize(
    "parent",
    [
        *("", PARENT.upper(), PARENT[:-1], PARENT + "-more", PARENT + "\n", PARENT + "\r\nHost: x", "ff" + PARENT[2:]),
        *(PARENT.replace(TRACE, "0" * 32), PARENT.replace(SPAN, "0" * 16), f"{PARENT},{PARENT}"),
    ],
)
def test_a_malformed_parent_is_dropped_with_its_state(parent):
    assert trace(parent, "a=1") is None


def test_a_later_version_is_sent_on_as_the_one_that_is_known():
    assert trace(f"cc-{TRACE}-{SPAN}-09-more") == {"traceparent": PARENT}


@pytest.mark.parametrize(
    ("state", "kept"),
    [
        ("a=1, t@v=x y,,", "a=1,t@v=x y"),
        ("a=1,B=2", None),
        ("a=1,b", None),
        ("a=é", None),
        (",".join(f"k{n}=1" for n in range(33)), None),
        (f"a={'x' * 250},b={'x' * 250},c={'x' * 250}", f"a={'x' * 250},b={'x' * 250}"),
    ],
)
def test_a_malformed_state_is_dropped_and_a_long_one_is_cut(state, kept):
    assert trace(state=state) == {"traceparent": PARENT, **({"tracestate": kept} if kept else {})}


@given(st.text("ab=, \t\r\n\0é"))
def test_what_is_sent_on_is_fit_for_a_header_and_passes_unchanged_again(state):
    sent = trace(state=state)
    assert all(value.isascii() and value.isprintable() for value in sent.values())
    assert trace_of({"headers": sent}) == sent
