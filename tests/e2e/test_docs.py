"""The manual's examples work, and its links lead somewhere."""

import ast
import json
import re
import runpy

import jsonschema
import pytest

from hairspring_core.definitions.sources import Sources
from hairspring_core.validation import linking
from hairspring_services.cli.arguments import build_parser
from hairspring_services.cli.files import read_definitions
from support.cases import ROOT
from support.user import run_program

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.parent.name}-{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
        )
        if not code.startswith("# fragment")
    ]


@pytest.mark.parametrize("code", blocks("yaml"))
def test_definitions_are_valid_and_fit_the_published_schema(code):
    written = Sources([("example.yaml", code.encode())]).document
    linking.validate(written)
    jsonschema.validate(written, json.loads((ROOT / "proto/definitions.schema.json").read_text()))


# A worker never ends by itself, so test_tutorial.py and test_workers.py run those.
@pytest.mark.parametrize("code", [block for block in blocks("python") if "Worker(" not in block.values[0]])
async def test_python_runs_against_the_quickstart(cluster, user, monkeypatch, code):
    monkeypatch.setenv("HAIRSPRING_URL", cluster.url)
    monkeypatch.setenv("HAIRSPRING_TOKEN", cluster.token)
    assert (await user.command("apply", ROOT / "examples/quickstart"))[0] == 0
    if awaitable := eval(compile(code, "example", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {}):
        await awaitable


@pytest.mark.parametrize("folder", sorted(ROOT.glob("examples/*/")), ids=lambda folder: folder.name)
def test_example_folders_are_valid(folder):
    program = folder / "app.py"
    for path in ([folder] if (folder / "hairspring.yaml").exists() else []) + (
        [folder / "app:worker"] if program.exists() else []
    ):
        assert read_definitions([path]).triggers


@pytest.mark.parametrize("code", [block for block in blocks("python") if "@worker.workflow" in block.values[0]])
def test_functions_are_valid(code, tmp_path):
    (tmp_path / "app.py").write_text(code)
    assert read_definitions([tmp_path / "app:worker"]).workflows


@pytest.mark.parametrize("code", [block for block in blocks("yaml") if "\ntests:" in block.values[0]])
async def test_tests_pass(code, tmp_path):
    (tmp_path / "example.yaml").write_text(code)
    status, out, _ = await run_program("test", tmp_path)
    assert status == 0, out


@pytest.mark.parametrize("code", [block for block in blocks("python") if "Sandbox(" in block.values[0]])
async def test_sandboxes_pass(code, tmp_path):
    (file := tmp_path / "example.py").write_text(code)
    [test] = [found for name, found in runpy.run_path(str(file)).items() if name.startswith("test_")]
    await test()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}-{page.stem}")
def test_links_lead_somewhere(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in [
                re.sub(r"[^\w -]", "", line).strip().lower().replace(" ", "-")
                for line in target.read_text().splitlines()
            ]


def test_every_command_is_in_the_manual():
    [commands] = build_parser()._subparsers._group_actions
    manual = (ROOT / "docs/reference/command-line.md").read_text()
    assert [name for name in commands.choices if f"| `{name}" not in manual] == []


def test_every_page_is_in_the_index():
    docs = ROOT / "docs"
    linked = {docs / path for path in re.findall(r"\]\(([^)#]+)", (docs / "README.md").read_text())}
    assert set(docs.glob("**/*.md")) - linked == {docs / "README.md"}
