"""Every example in the README and the manual runs, and every link in them leads somewhere."""

import inspect
import re
import shlex
import shutil
from pathlib import Path
from unittest import mock

import pytest
import skimage.data
import typer.main

import activebasis as ab
from activebasis.api.columns import COLUMNS, INSPECTED, LATER
from activebasis.cli.main import app, main

ROOT = Path(__file__).resolve().parents[1]
FIRST = ROOT / "docs/first-count.md"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh|bash|shell|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks_of(page):
    return BLOCK.findall(page.read_text("utf-8"))


def run_examples(page):
    """Run a page's Python, and its `activebasis` commands; installing is not tested here."""
    names = {}
    for language, code in blocks_of(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        commands = re.findall(r"^(?:\$ )?\S*\bactivebasis (.*)", code.replace("\\\n", ""), re.M)
        for command in commands:
            # `open` would serve until it is stopped, so only its arguments are tried.
            with mock.patch("activebasis.app.server.serve"), pytest.raises(SystemExit) as stop:
                main(shlex.split(command, comments=True))
            assert not stop.value.code, command


@pytest.fixture(scope="module")
def first_count(tmp_path_factory):
    """A folder with the files that the first page makes, and the coins of scikit-image."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copy(Path(skimage.data.__file__).with_name("coins.png"), folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run_examples(FIRST)
    return folder


def test_the_first_count_is_right(first_count):
    for name, counts in (("first", [5, 7]), ("boxed", [7])):
        found = ab.load(first_count / name / "model.json").find(first_count / "day0.png")
        assert sorted(found.counts.values()) == counts


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != FIRST and blocks_of(page)], ids=lambda p: p.name
)
def test_examples_run(page, first_count, tmp_path, monkeypatch):
    shutil.copytree(first_count, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    run_examples(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert not [link for link in links if not (page.parent / link).exists()]


def anchors_of(page):
    """Return the anchors that GitHub gives a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text("utf-8"))
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert not [f"{to.name}#{anchor}" for to, anchor in targets if anchor not in anchors_of(to)]


def test_every_flag_and_argument_is_taught():
    commands = typer.main.get_command(app).commands.values()
    names = {flag for c in commands for p in c.params for flag in p.opts if flag.startswith("--")}
    functions = [getattr(ab, name) for name in ab.__all__]
    functions += [member for name, member in vars(ab.Model).items() if not name.startswith("_")]
    for function in [*filter(inspect.isfunction, functions), ab.Example, ab.Labels]:
        names |= inspect.signature(function).parameters.keys() - {"self"}
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    assert len(names) > 80
    assert not [name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", text)]


@pytest.mark.parametrize(
    ("page", "names"), [("api", ab.__all__), ("outputs", COLUMNS + LATER + INSPECTED)]
)
def test_every_public_name_is_taught(page, names):
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    assert not [name for name in names if not re.search(rf"(`|ab\.|# ){name}\b", text)]


def test_the_demo_finds_what_it_drew(cli):
    status, said, _ = cli("demo")
    assert status == 0
    assert re.findall(r"(\d+) drawn, (\d+) found", said) == [("12", "12"), ("8", "8")]
    assert "0 false detections" in said
