from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hairspring_core.values import data, limits, topics
from hairspring_core.values.times import (
    format_duration,
    format_instant,
    parse_duration,
    parse_instant,
    parse_zone,
    place,
)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("500ms", 0.5), ("45m", 2700), ("1h30m", 5400), ("1.5h", 5400), ("7d", 604800), (" 1H 30 m ", 5400), ("0s", 0)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "30", "-1s", "1M", "1w", "1,5h", "5min", "1s  " * 15 + "x"])
def test_what_is_not_a_duration(text):
    with pytest.raises(ValueError, match="write one like"):
        parse_duration(text)


@given(st.integers(0, 10**12))
def test_a_formatted_duration_reads_back(milliseconds):
    assert parse_duration(format_duration(milliseconds / 1000)) == milliseconds / 1000


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2027-03-01t09:00:00z", "2027-03-01T09:00:00Z"),
        ("2027-03-01 09:00:00.250-05:00", "2027-03-01T14:00:00.250000Z"),
        ("2027-03-01", "2027-02-28T23:00:00Z"),
        ("2027-03-28T02:30", "2027-03-28T01:00:00Z"),
        ("2027-10-31T02:30", "2027-10-31T00:30:00Z"),
    ],
)
def test_instants_in_berlin(text, utc):
    assert format_instant(parse_instant(text, parse_zone("europe/berlin"))) == utc


@pytest.mark.parametrize("text", ["01/03/2027", "20270301", "2027-02-30", "2027-03-01-05:00", "0001-01-01T00:00+01:00"])
def test_what_is_not_an_instant(text):
    with pytest.raises(ValueError, match="write one like"):
        parse_instant(text)


def test_a_half_hour_gap_ends_where_it_should():
    assert (
        format_instant(place(datetime(2027, 10, 3, 2, 15), parse_zone("Australia/Lord_Howe"))) == "2027-10-02T15:30:00Z"
    )


def test_a_misspelt_zone():
    with pytest.raises(ValueError, match="did you mean 'Europe/Berlin'"):
        parse_zone("Europe/Berln")


def test_depth_is_limited_exactly():
    deepest = b"[" * limits.DEPTH + b"]" * limits.DEPTH
    assert data.encode(data.parse(deepest)) == deepest
    assert data.parse(b'"' + b"[" * 999 + b'"') == "[" * 999
    for depth in (limits.DEPTH + 1, 100_000):
        with pytest.raises(data.TooDeep):
            data.parse(b"[" * depth + b"]" * depth)


@pytest.mark.parametrize(
    ("body", "value"),
    [
        (b'\xef\xbb\xbf{"a": 1}\r\n', {"a": 1}),
        (b'"\\u0000"', "\0"),
        (b"123456789012345678901234567890", 123456789012345678901234567890),
        (b"", ""),
        (b"NaN", "NaN"),
        (b"1e999", "1e999"),
        (b'"\\ud800"', "\ufffd"),
        (b'"caf\xe9"', {"hairspring:bytes": "ImNhZuki"}),
    ],
)
def test_any_body_becomes_data_that_can_be_stored(body, value):
    assert data.decode(data.encode(data.parse_or_text(body))) == value


def test_an_oversized_value_names_the_limit():
    with pytest.raises(ValueError, match=r"the output would be .* the limit is 8 MiB"):
        data.encode_bounded("é" * (limits.VALUE_BYTES // 2), "the output")


def test_identity_is_jsons_equality():
    assert data.identity({"a": [1], "b": 2}) == data.identity({"b": 2, "a": [1.0]})
    assert len(set(map(data.identity, [1, True, "1", [1], [True], 0, False, None, "", [], {}]))) == 11


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [("a", ["a"]), ("*", ["a"]), ("a.*", ["a.b"]), ("a.>", ["a.b", "a.b.c"]), ("*.b.*", ["a.b.c"]), ("A", [])],
)
def test_wildcards(pattern, matched):
    topics.check_pattern(pattern)
    assert [topic for topic in ("a", "a.b", "a.b.c") if topics.matches(pattern, topic)] == matched


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        *[("", "empty part"), ("a..b", "empty part"), ("a b", "space"), ("a\r\n", "control"), ("\udcff", "control")],
        *[("a*", "misplaces"), (">.a", "misplaces"), ("é" * 128, "255 bytes")],
    ],
    ids=ascii,
)
def test_bad_topics(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        topics.check_pattern(pattern)


@given(st.recursive(st.text('[]{}"\\a'), lambda inner: st.lists(inner) | st.dictionaries(st.text('[}"\\'), inner)))
def test_depth_is_that_of_the_value_whatever_its_text_holds(value):
    def depth(value):
        members = value.values() if type(value) is dict else value
        return 0 if type(value) is str else 1 + max(map(depth, members), default=0)

    for _ in range(128 - depth(value)):
        value = ["[[", value]
    data.check_depth(data.encode(value))
    with pytest.raises(data.TooDeep):
        data.check_depth(data.encode([value]))
