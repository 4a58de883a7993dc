import html
import json
from urllib.parse import quote, quote_plus

import pytest

from hairspring_core.connectors.secrets import MissingSecret, Scrubber, SecretUse, read_secret

SECRET = 'k3y/with+odd "chars" & é'


@pytest.mark.parametrize(
    "spelling",
    [
        SECRET,
        quote(SECRET),
        quote(SECRET, safe="").replace("%2F", "%2f"),
        quote_plus(SECRET),
        json.dumps(SECRET)[1:-1],
        json.dumps(SECRET, ensure_ascii=False)[1:-1].replace("/", "\\/"),
        html.escape(SECRET),
    ],
)
def test_a_secret_is_removed_however_it_is_escaped(spelling):
    assert Scrubber([SECRET]).text(f"<{spelling}|{spelling}>") == "<[secret]|[secret]>"


def test_a_secret_that_begins_with_another_goes_whole():
    assert Scrubber(["abc", "abcdef"]).text("abcdef abc") == "[secret] [secret]"


def test_keys_members_and_numbers_are_scrubbed():
    value = {"abc": ["xabcx", 1234, 5, None, True]}
    assert Scrubber(["abc", "1234"]).value(value) == {"[secret]": ["x[secret]x", "[secret]", 5, None, True]}


def test_other_text_is_left_alone():
    assert Scrubber([""]).text("abc") == "abc"
    assert Scrubber(["a.c"]).text("abc A.C") == "abc A.C"


def test_what_a_template_makes_of_a_secret_is_scrubbed_too(monkeypatch):
    monkeypatch.setenv("HAIRSPRING_SECRET_KEY", "hunter2")
    scope, scrubber = SecretUse({"a": "Basic {{ ('me:' ~ secrets.KEY) | b64encode }}"}).open({})
    assert scope == {"secrets": {"KEY": "hunter2"}}
    assert scrubber.text("bWU6aHVudGVyMg== hunter2") == "[secret] [secret]"


def test_a_secrets_file_as_an_editor_saves_it(monkeypatch, tmp_path):
    monkeypatch.setenv("HAIRSPRING_SECRETS_DIR", str(tmp_path))
    (tmp_path / "SAVED").write_bytes("é s\r\n".encode("utf-8-sig"))
    assert read_secret("SAVED") == "é s"
    with pytest.raises(MissingSecret, match="set HAIRSPRING_SECRET_ABSENT"):
        read_secret("ABSENT")
