import json
import runpy
import shutil
import subprocess
import warnings

import pytest

from solvers.scripts import python_script, r_script

REPORT = r"""
codes <- vapply(names(estimates), function(name) toString(utf8ToInt(enc2utf8(name))), "")
cat("\n@@[", paste0("[[", codes, "],", sprintf("%.17g", estimates), "]", collapse = ","), "]")
"""


@pytest.fixture(params=["python", "r"])
def write(request):
    if request.param == "r" and not shutil.which("Rscript"):
        pytest.skip("Rscript is not on the PATH")
    return r_script if request.param == "r" else python_script


@pytest.fixture
def run(write, tmp_path, monkeypatch):
    """Writes a result's script, runs it in an empty folder, and returns its estimates by name."""
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    monkeypatch.chdir(folder)

    def run(result, source):
        path = tmp_path / "script"
        if write is python_script:
            path.write_text(write(result, source), encoding="utf-8")
            with warnings.catch_warnings(action="ignore"):  # Those of statsmodels, on small samples.
                estimates = runpy.run_path(str(path))["estimates"].to_dict()
        else:
            path.write_text(write(result, source) + REPORT, encoding="utf-8")
            done = subprocess.run(["Rscript", "--vanilla", path], capture_output=True, check=False)
            assert done.returncode == 0, done.stderr.decode(errors="replace")
            pairs = json.loads(done.stdout.rpartition(b"@@")[2])
            estimates = {"".join(map(chr, codes)): value for codes, value in pairs}
        assert not list(folder.iterdir())
        return estimates

    return run
