"""The Python examples of the manual run, page by page, each in a scratch folder."""

import re

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
@pytest.mark.thorough(unless="README|started|regret|scaling|format|papers")
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("allocate", "Go on, with the split below"),
        ("evaluate", "Following new_model is better"),
        ("cluster", "fits best is 3"),
        ("select", "Chosen: boosting"),
    ],
)
def test_the_readmes_commands_run_on_its_tables(command, monkeypatch, name, answer):
    monkeypatch.chdir(ROOT)
    text = (ROOT / "README.md").read_text("utf-8").replace("\\\n", "")
    (line,) = re.findall(f"^jaxbandit ({name} .*)", text, re.MULTILINE)
    status, out, err = command(*line.split())
    assert (status, err) == (0, "")
    assert answer in " ".join(out.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+\.\w+)[^)]*\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
