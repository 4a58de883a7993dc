"""Which `hairspring up` a client reaches when it is not told."""

import pytest

from hairspring import Client, HairspringError
from hairspring.client import local


def test_of_several_the_one_started_in_or_above_the_working_folder_is_taken(tmp_path, monkeypatch, caplog):
    def url_from(folder):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        return Client().url

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("HAIRSPRING_URL", raising=False)
    assert url_from("a") == local.DEFAULT_URL
    with local.announced(9001, "token"):
        assert (url_from("b"), caplog.messages) == ("http://127.0.0.1:9001", [])
        with local.announced(9002, "token"):
            assert [url_from(folder)[-4:] for folder in ("a", "a/inner", "b")] == ["9001", "9001", "9002"]
            assert caplog.messages[-1] == f"Using http://127.0.0.1:9002, which was started in {tmp_path / 'b'}."
            with pytest.raises(HairspringError, match=r"set HAIRSPRING_URL.*9001, started in .*9002, started in"):
                url_from("c")
