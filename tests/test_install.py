"""The wheel holds all that the program needs, under one name, and runs away from the checkout."""

import os
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the wheel unpacked in it, as pip would leave it."""
    [wheel] = WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"]
    )
    folder = tmp_path_factory.mktemp("site")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def run(site, script, folder):
    """An editable install of the checkout would shadow the wheel, so it is taken off the path."""
    unshadow = "import sys; sys.path[:] = [entry for entry in sys.path if not entry.endswith('editable')]"
    done = subprocess.run(
        [sys.executable, "-c", f"{unshadow}\n{script}"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_it_installs_one_name_and_one_command(site):
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["newtonscope"]
    [distribution] = distributions(path=[str(site)])
    assert [(entry.name, entry.value) for entry in distribution.entry_points] == [
        ("newtonscope", "newtonscope.main:main")
    ]


@pytest.mark.parametrize("pattern", ["docs/*.md", "docs/images/*", "datasets/examples/data/*"])
def test_the_manual_and_the_examples_are_packed(site, pattern):
    packed = {path.name for path in (site / "newtonscope").glob(pattern)}
    assert packed == {path.name for path in ROOT.glob(pattern)} != set()


def test_the_library_claims_no_other_name(site, tmp_path):
    script = """
import sys
from newtonscope import datasets, solvers
frame = datasets.EXAMPLES["crabs"].load().frame
print(solvers.__file__, solvers.fit(frame, "poisson", "satell ~ weight"))
assert not {"datasets", "solvers", "gui", "PySide6"} & sys.modules.keys()
"""
    output = run(site, script, tmp_path)
    assert str(site) in output
    assert "0.58930414" in output


def test_the_window_opens(site, tmp_path):
    script = """
from newtonscope.main import main
raise SystemExit(main(["--example", "cycle", "--screenshot", "window.png"]))
"""
    run(site, script, tmp_path)
    assert (tmp_path / "window.png").read_bytes().startswith(b"\x89PNG")
