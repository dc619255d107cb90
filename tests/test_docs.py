"""The Python examples of each page run in order, as a reader would type them."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    page.name: re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(EXAMPLES[page]), {})
    printed = capsys.readouterr().out
    assert printed
    assert "FAILED" not in printed
    assert "INCONCLUSIVE" not in printed


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        for target in re.findall(r"\]\(((?:\.\./)?[\w./-]+\.\w+|\.\./\w+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_architecture_names_files_that_exist():
    text = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", text)
    paths.remove("qfr/")
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / "qfr" / path).exists()] == []


def test_tables_are_rectangular():
    # A browser drops the cells that have no heading, and the manual's build does not warn.
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for table in re.findall(r"(?:^\|.*\n)+", page.read_text(), re.M):
            widths = {row.count("|") - row.count(r"\|") for row in table.splitlines()}
            assert len(widths) == 1, f"{page.name}: {table}"


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/api/*.md")), ids=lambda page: page.stem)
def test_every_public_name_has_an_example_and_a_readable_signature(page):
    things = [resolve_name(name) for name in re.findall(r"::: (.*)", page.read_text())]
    things += [getattr(one, name) for one in things for name in getattr(one, "__all__", ())]
    for thing in things:
        if callable(thing) and not (inspect.isclass(thing) and issubclass(thing, Exception)):
            assert ">>>" in inspect.getdoc(thing), thing
            assert not re.search(r"\b_[A-Z]|\._", str(inspect.signature(thing))), thing
