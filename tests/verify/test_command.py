"""The command, run once in full, and the pages that go with it."""

import base64
import operator
import re
from xml.etree import ElementTree

import pytest
import typer
from typer.testing import CliRunner

import jaxbandit as jb
from jaxbandit._studies.verify import annex
from jaxbandit.cli._exhibits import verify
from tests.support import ROOT

NUMBERED = r"(?:Definition|Lemma|Theorem|Corollary|Algorithm) \d+"
HOLDOUT_ITEMS = "(1), (2), (3), (12), Lemma 1, Lemma 2, Lemma 3, Theorem, Corollary"
SOURCES_PAGE = (ROOT / "docs" / "sources.md").read_text("utf-8")


def invoke(*arguments):
    app = typer.Typer()
    app.command()(verify)
    return CliRunner().invoke(app, list(map(str, arguments)))


def items(html, verdict=r"\w+"):
    return set(re.findall(f'<tr class="{verdict}"><td>(.*?)</td>', html))


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify") / "new" / "folder"
    result = invoke("--quick", "--out", folder)
    assert [path.name for path in folder.iterdir()] == ["verify.html"], result.output
    return result, (folder / "verify.html").read_text("utf-8")


def test_every_check_passes(quick):
    result, html = quick
    assert result.exit_code == 0, result.output
    assert not items(html, "fails")
    assert result.output.count("holds\n") == html.count('<tr class="holds">') > 100


def test_every_numbered_item_has_a_row_and_a_function(quick):
    _, thuot, rynkiewicz, _ = map(items, quick[1].split("<h2"))
    numbered = {item for item in thuot if re.fullmatch(NUMBERED, item)}
    algorithms = {f"Algorithm {number}" for number in range(1, 6)}
    assert algorithms <= numbered
    assert sorted(int(item.split()[1]) for item in numbered - algorithms) == list(range(1, 55))
    assert rynkiewicz >= set(HOLDOUT_ITEMS.split(", "))
    for source, wanted in (("Thuot", thuot), ("Rynkiewicz", rynkiewicz - {"Hold-out"})):
        cells = re.findall(rf"^\| {source} \| (.*?) \|", SOURCES_PAGE, re.MULTILINE)
        assert wanted <= {item.strip(" †") for cell in cells for item in cell.split(",")}


def test_each_counter_example_is_followed_by_its_correction(quick):
    rows = re.findall(r'<tr class="(\w+)"><td>(.*?)</td>', quick[1])
    refuted = [place for place, (verdict, _) in enumerate(rows) if verdict == "refuted"]
    assert len(refuted) >= 20
    for place in refuted:
        verdict, item = rows[place + 1]
        assert verdict in ("holds", "refuted")
        assert item == rows[place][1]
        assert f"{item} †" in SOURCES_PAGE


def test_the_asymptotic_bound_is_only_a_trend(quick):
    assert "Theorem 26" in items(quick[1], "trend") - items(quick[1], "holds")


def test_the_report_stands_alone(quick):
    addresses = re.findall(r'(?:src|href)="(.*?)"', quick[1])
    images = [address for address in addresses if not address.startswith("#")]
    assert len(images) >= 8
    for image in images:
        kind, content = image.split(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(base64.b64decode(content)).tag.endswith("svg")
    assert all(f'id="{link[1:]}"' in quick[1] for link in set(addresses) - set(images))


def test_every_function_named_exists():
    names = re.findall(r"`jb\.([\w.]+)`", SOURCES_PAGE)
    assert len(names) > 80
    assert all(callable(operator.attrgetter(name)(jb)) for name in names)


def test_a_failure_exits_with_1_and_is_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jaxbandit._studies.verify.SOURCES", {"One": [annex.subgaussian]})
    monkeypatch.setattr(jb.theory, "bounded_mean_tail_bound", lambda *_: 0.01)
    result = invoke()
    assert result.exit_code == 1
    assert "Failed: Subgaussian tails, Lemma 10" in result.output
    assert items((tmp_path / "verify.html").read_text("utf-8"), "fails") == {"Lemma 10"}


def test_an_error_fails_its_check_and_the_others_go_on(tmp_path, monkeypatch):
    def broken(*_):
        raise ValueError("a <b> c")

    monkeypatch.setattr(
        "jaxbandit._studies.verify.SOURCES", {"Two": [annex.subgaussian, annex.chernoff]}
    )
    monkeypatch.setattr(jb.theory, "subgaussian_tail_bound", broken)
    assert invoke("--out", tmp_path).exit_code == 1
    html = (tmp_path / "verify.html").read_text("utf-8")
    assert "ValueError: a &lt;b&gt; c" in html
    assert items(html, "holds") == {"Lemma 46"}


def test_a_bad_folder_is_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    result = invoke("--out", tmp_path / "file")
    assert "Cannot make the folder" in str(result.exception)
    assert not result.output
