"""The manual's commands and code run, its links lead somewhere, and it leaves nothing out."""

import math
import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

import pytest
from markdown_it import MarkdownIt

from datasets import EXAMPLES, Project, load_table, read_table, save_project
from main import main, parse
from solvers import METHODS, MODELS, Spec, fit
from solvers.core.findings import Cause, Verdict
from solvers.result import KEYS

ROOT = Path(__file__).parents[1]
DATA = ROOT / "datasets" / "examples" / "data"
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TOKENS = {name: MarkdownIt().enable("table").parse(page.read_text("utf-8")) for name, page in PAGES.items()}


def blocks(page, *languages):
    code = (token for token in TOKENS[page] if token.type in ("fence", "code_block"))
    return [token.content for token in code if token.info in languages]


def inline(page, *kinds):
    return [child for token in TOKENS[page] for child in token.children or () if child.type in kinds]


def spans(*pages):
    return {span.content for page in pages for span in inline(page, "code_inline")}


def sections(page):
    """Named as the window's viewer names them."""
    tokens = TOKENS[page]
    titles = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {title.lower().replace(" ", "-") for title in titles}


COMMANDS = sorted(
    {
        line
        for page in PAGES
        for block in blocks(page, "sh", "")
        for line in block.splitlines()
        if line.startswith("newtonscope ")
    }
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the files that the manual names."""
    shutil.copytree(DATA, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("assay.csv").write_text("plate;dose;signal\n1;0,5;1,2\n2;1,5;2,9\n1;2,5;5,1\n")
    spec = Spec("linear", "signal ~ dose").to_dict()
    save_project(Path("assay.nscope"), Project(load_table("assay.csv"), spec, []))


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_run(command, folder, qapp, capsys):
    words = shlex.split(command, comments=True)[1:]
    if words[0] not in ("fit", "examples", "curves"):
        assert parse(words, window=True).example in (None, *EXAMPLES)
        return
    flags = parse(words[1:], window=False)
    meant_to_fail = flags.example and EXAMPLES[flags.example].verdict != "converged" and not flags.firth
    assert main(words) == bool(meant_to_fail)
    assert not capsys.readouterr().err
    assert all(path.stat().st_size for path in (flags.trace, flags.save, flags.report) if path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page != "architecture"]
)
def test_python_code_runs(page, folder, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests" / "editable")
    names = {"frame": read_table("crabs.csv")}
    for block in blocks(page, "python"):
        exec(block, names)


def test_the_sample_model_fits(monkeypatch):
    names = {"__name__": "solvers.models.waiting", "__package__": "solvers.models"}
    exec(*blocks("architecture", "python"), names)
    monkeypatch.setitem(MODELS, "waiting", names["WAITING"])
    frame = read_table(DATA / "faithful.csv")
    result = fit(frame, "waiting", "waiting ~ 1")
    assert result.verdict == "converged"
    assert math.exp(-result.estimates["Intercept"]) == pytest.approx(frame["waiting"].mean())


@pytest.mark.parametrize("page", PAGES)
def test_links_and_pictures_resolve(page):
    for token in inline(page, "link_open", "image"):
        link = token.attrs.get("href") or token.attrs["src"]
        if "://" not in link:
            name, _, section = link.partition("#")
            target = PAGES[page].parent / name if name else PAGES[page]
            assert target.is_file(), link
            assert not section or section in sections(target.stem), link


def test_source_paths_exist():
    paths = [span for span in spans(*PAGES) if re.fullmatch(r"(gui|solvers|datasets|tests)/[\w./-]*", span)]
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    links = {token.attrs["href"] for token in inline("README", "link_open")}
    assert links >= {f"docs/{page}.md" for page in PAGES if page != "README"}


def test_ci_runs_the_readmes_test_command():
    [command] = (block.strip() for block in blocks("README", "sh") if "pytest" in block)
    assert command in map(str.strip, (ROOT / ".ci" / "run").read_text().splitlines())


def test_every_verdict_and_cause_has_the_section_that_the_card_opens():
    assert sections("verdicts") >= {*get_args(Verdict), *get_args(Cause)}


@pytest.mark.parametrize("section", [*get_args(Verdict), *get_args(Cause)])
def test_each_verdict_and_cause_names_an_example_of_itself(section):
    text = PAGES["verdicts"].read_text("utf-8").partition(f"\n## {section}\n")[2]
    example = EXAMPLES[re.findall(r"Examples?: `([^`]+)`", text)[0]]
    table = example.load()
    result = fit(table and table.frame, **example.spec, remedies=False)
    assert section in (result.verdict, result.cause)


def test_every_model_and_choice_is_documented():
    options = [option for model in MODELS.values() for option in model.options]
    assert spans("models") >= {*MODELS, *(choice for option in options for choice in option.choices)}


@pytest.mark.parametrize("name", METHODS)
def test_every_method_is_documented_with_its_limit(name):
    row = rf"^\| `{name}` \|.*\| {METHODS[name].limit:,} \|$"
    assert re.search(row, PAGES["methods"].read_text("utf-8"), re.MULTILINE)


def test_every_json_key_is_documented():
    assert spans("command-line") >= set(KEYS)


def test_the_documented_flags_are_the_real_ones(capsys):
    for window in (True, False):
        with pytest.raises(SystemExit):
            parse(["--help"], window)
    real = set(re.findall(r"^  (?:-h, )?(--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
    documented = {span.split()[0] for span in spans("command-line", "models", "files") if span[:2] == "--"}
    assert documented == real
