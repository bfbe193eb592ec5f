"""The Python examples in the manual, run page by page from a copy of the examples folder."""

import inspect
import re
import shutil
from pathlib import Path

import pytest

import knotwise as kw

ROOT = Path(__file__).parents[1]
PAGES = [
    "README.md",
    "docs/actuators.md",
    "docs/priors.md",
    "docs/adapting.md",
    "docs/tasks.md",
    "docs/cells.md",
    "docs/comparing.md",
    "docs/predictive-control.md",
    "docs/history.md",
    "docs/mechanisms.md",
    "docs/policies.md",
]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_on_a_page_run(page, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks), page, "exec"), {})


def test_the_reference_lists_each_public_name_with_its_real_arguments():
    page = (ROOT / "docs" / "api.md").read_text()
    listed = dict(re.findall(r"^\| `(\w+)(?:\((.*?)\))?`", page, re.MULTILINE))
    assert set(listed) == set(kw.__all__)
    for name, arguments in listed.items():
        if arguments:
            real = inspect.signature(getattr(kw, name)).parameters.values()
            spelled = {p.name + "=" * (p.default is not p.empty) for p in real}
            assert set(arguments.split(", ")) <= spelled, name
