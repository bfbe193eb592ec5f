"""The Python examples in the manual, run page by page from a copy of the examples folder."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    "README.md",
    "docs/actuators.md",
    "docs/priors.md",
    "docs/adapting.md",
    "docs/tasks.md",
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
