import json

import pytest

from support.user import run_program

DEFINITIONS = """\
workflows:
  ship:
    inputs: {city: {type: string}}
    steps: [{id: label, set: "{{ inputs.city }}"}]
triggers:
  spät:
    workflow: ship
    event: {topic: orders.*}
    when: {country: NO, slot: 18:00}
    inputs: {city: "{{ event.data.city | upper }}"}
  refunds:
    workflow: ship
    event: {topic: refunds}
"""
EVENT = '{"country": "NO",\n"slot": "18:00",\n"city": "Tromsø"}\n'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.yaml").write_text(DEFINITIONS, "utf-8")
    return tmp_path


async def try_event(folder, event, *options):
    return await run_program("test", folder, "--topic", "orders.created", "-", *options, stdin=event)


async def test_init_writes_valid_definitions_and_overwrites_nothing(tmp_path):
    assert (await run_program("init", tmp_path))[0] == 0
    status, out, _ = await run_program("validate", tmp_path, "--json")
    assert (status, json.loads(out)["errors"]) == (0, [])
    (tmp_path / "hairspring.yaml").write_text("# mine")
    assert (await run_program("init", tmp_path))[0] == 1
    assert (tmp_path / "hairspring.yaml").read_text() == "# mine"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_files_as_editors_save_them(folder, encoding):
    (folder / "a.yaml").write_text(DEFINITIONS, encoding, newline="\r\n")
    (folder / "event.txt").write_text(EVENT, encoding, newline="\r\n")
    status, out, _ = await run_program("test", folder, "--topic", "orders.created", folder / "event.txt", "--json")
    trials = json.loads(out)
    assert (status, trials["spät"]["matched"], trials["refunds"]["matched"]) == (0, True, False)
    assert trials["spät"]["inputs"] == {"city": "TROMSØ"}
    found = [(test["path"], test["found"], test["passed"]) for test in trials["spät"]["tests"]]
    assert found == [("country", "NO", True), ("slot", "18:00", True)]


async def test_validate_reports_every_error_in_a_folder(folder):
    (folder / "more").mkdir()
    (folder / "more/b.yml").write_text("triggers:\n  b:\n    workflow: shp\n    manual: {}\n    tll: 5m\n")
    (folder / "more/c.json").write_text('{"triggers": {"c": {\n"workflow": "ship", "manual": {},\n"ttl": 5}}}')
    (folder / ".#a.yaml").write_text("{{{")
    status, out, err = await run_program("validate", ".", "--json", cwd=folder)
    assert status == 1
    places = [(error["file"], error["line"]) for error in json.loads(out)["errors"]]
    assert places == [("more/b.yml", 3), ("more/b.yml", 5), ("more/c.json", 3)]
    assert "more/b.yml:3: triggers.b.workflow: there is no workflow 'shp'; did you mean 'ship'?" in err


async def test_a_missing_value_is_shown_with_its_near_miss(folder):
    _, out, _ = await try_event(folder, EVENT.replace("city", "City").encode())
    assert "makes a failed run" in out
    assert "'city' is missing; did you mean 'City'?" in out


async def test_a_slip_in_the_event_is_not_taken_for_text(folder):
    status, _, err = await try_event(folder, b'{"country": "NO",}')
    assert status == 1
    assert "not valid JSON" in err


async def test_a_path_that_does_not_exist(tmp_path):
    status, _, err = await run_program("validate", tmp_path / "nope.yaml")
    assert (status, err) == (1, f"Cannot read {tmp_path / 'nope.yaml'}: No such file or directory.\n")


async def test_next_and_test_cover_a_poll_that_backs_up_an_event(folder):
    (folder / "b.yaml").write_text("""
calendars: {closed: {dates: [2027-03-02]}}
triggers:
  backed:
    workflow: ship
    event: {topic: orders.created}
    poll: {schedule: {daily: {at: "02:00"}}, http: {url: "https://shop.example/orders"}, id: "{{ event.data.id }}"}
    dedupe: {by: "{{ event.data.city }}"}
    calendar: closed
    disable_at: 2027-03-03T00:00
""")
    _, out, _ = await run_program("next", folder, "--after", "2027-03-01T00:00Z", "--json")
    assert json.loads(out) == {"backed": ["2027-03-01T02:00:00Z", "2027-03-02T02:00:00Z"]}
    assert json.loads((await try_event(folder, EVENT.encode(), "--json"))[1])["backed"]["matched"]
