"""Which unknown fields of a worker's body are ignored, and which are refused as misspellings."""

import json

import pytest

from hairspring._protocol import BATCH, Claim, Completion
from hairspring_services.gateway.web import Refusal
from hairspring_services.gateway.worker_bodies import parse_worker_body


def completion(*results, **more):
    return parse_worker_body(json.dumps({"worker": "w", "results": results, **more}).encode(), Completion)


@pytest.mark.parametrize("name", ["eror", "errror", "erorr", "errer", "errors", "err", "Error", "ERROR"])
@pytest.mark.parametrize("beside", [{}, {"error": None}])
def test_a_misspelt_error_is_refused(name, beside):
    with pytest.raises(Refusal, match=f"'{name}' is not a field, and looks like a misspelling of 'error'") as refusal:
        completion({"id": "1:a"}, {"id": "1:b", name: "broke", **beside})
    assert refusal.value.status == 400


@pytest.mark.parametrize("name", ["error_type", "checkpoint", "pid", "seconds", "x", ""])
def test_another_field_is_ignored(name):
    [result] = completion({"id": "1:a", "output": [1.5], name: {"eror": 1}}, **{name: 1}).results
    assert (result.id, bytes(result.output), result.error) == ("1:a", b"[1.5]", None)


@pytest.mark.parametrize("more", [{}, {"region": "eu"}])
def test_known_fields_are_checked_either_way(more):
    with pytest.raises(Refusal, match=r"\$\.results"):
        completion(*[{"id": "1:a"}] * (BATCH + 1), **more)
    with pytest.raises(Refusal, match=r"\$\.max"):
        parse_worker_body(json.dumps({"worker": "w", "tasks": ["t"], "max": 0, **more}).encode(), Claim)
