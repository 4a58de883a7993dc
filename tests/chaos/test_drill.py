"""The short form of ./dev chaos. It waits for work to resume, and does not judge how long that took."""

import math

from chaos.drill import checker, report
from chaos.drill.faults import APART, FAULTS
from chaos.drill.sabotage import SABOTAGE
from chaos.drill.stage import drill


async def test_every_guarantee_holds_through_one_of_each_fault(postgres, tmp_path):
    faults = [name for name in FAULTS if name not in (*APART, "clocks", "upgrade")]  # which have tests of their own
    seen = await drill(postgres, tmp_path, faults, seed=1, is_brief=True)
    assert checker.violations(seen, resume_within=math.inf) == {}
    may_be_none = {"  by nats alone, and wiped unread"}
    assert {name for name, count in report.counts(seen).items() if not count} <= may_be_none


async def test_the_checker_notices_when_the_database_is_made_to_break_its_word(postgres, tmp_path):
    seen = await drill(postgres, tmp_path, ["evaluator-down"], seed=1, is_brief=True, sabotage=SABOTAGE.values())
    found = checker.violations(seen, resume_within=math.inf)
    assert "has runs of" in found["one_run_an_event"][0]
    for words in ("started in one second", "capped had", "key k"):
        assert any(words in sentence for sentence in found["limits_hold"]), words
