"""The Python examples in the manual, run page by page from a copy of the examples folder."""

import inspect
import re
import shutil
from pathlib import Path

import pytest

import knotwise as kw

ROOT = Path(__file__).parents[1]
PAGES = [
    page.relative_to(ROOT).as_posix()
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text()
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
            spelled = {
                p.name + "=" * (p.default is not p.empty or p.kind is p.KEYWORD_ONLY) for p in real
            }
            assert set(arguments.split(", ")) <= spelled, name


def test_every_link_in_the_manual_leads_to_a_page_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in slugs, (page.name, name, anchor)
