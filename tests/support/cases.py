from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def outside_cases(name):
    """Reference cases that are not the project's to distribute."""
    path = ROOT.parent / "shared" / "cases" / name
    if not path.exists():
        pytest.skip(f"the reference cases are not beside the checkout: {name}", allow_module_level=True)
    return path
