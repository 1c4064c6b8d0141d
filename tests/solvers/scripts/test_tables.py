"""Scripts get the same data as the fit had, and users' text stays text."""

import tempfile

import numpy as np
import pandas as pd
import pytest

from datasets import load_table
from solvers import fit
from solvers.formulas import quote
from solvers.scripts import Source, tables

ROWS = ["1.5,1,T", "2.25,2,F", ",3,T", "4.5,4,NA", "3.5,5,F", "7,6,T", "6.5,7,F", "9,8,T", "30,9,T"]
PLAIN = "\n".join(["y,x,g", *ROWS, ""])
AWKWARD = [
    *(
        "lambda",
        "if",
        "data",
        "np",
        "TRUE",
        "NA_real_",
        "pi",
        "a b",
        "a_b",
        "µg/é",
        "剂量😀",
        "back\\",
        "a`b",
    ),
    *(
        "it's",
        "{x}",
        "%s",
        "coding: utf-7",
        "new\nline",
        "car\rriage",
        "exp",
        "design",
        "offset",
        "__debug__",
    ),
    '"); file.create("made"); ("',
    "\nopen('made', 'w')\nfile.create('made')\n",
]


def check(run, source, model, formula, **settings):
    result = fit(source.frame, model, formula, **settings)
    assert result.verdict == "converged"
    assert run(result, source) == pytest.approx(result.estimates, rel=1e-6, abs=1e-8)
    return result


def saved(path, text):
    path.write_bytes(text.encode())
    return Source(load_table(path).frame, (str(path),), path)


def test_a_plain_file_is_read_where_it_is(run, write, tmp_path):
    source = saved(tmp_path / "it's é `$(x)`.csv", PLAIN.replace("x", '"é, ""x"""').replace("F", "ü"))
    result = check(run, source, "linear", 'y ~ `é, "x"` + g', exclude=[9])
    assert "2.25" not in write(result, source)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace(",", ";").replace(".", ","),
        "\ufeff" + PLAIN,
        PLAIN.replace("NA", "n/a"),
        PLAIN.replace("T", '5" disk'),
    ],
    ids=["semicolons", "byte order mark", "missing", "stray quote"],
)
def test_other_files_are_embedded(run, tmp_path, text):
    check(run, saved(tmp_path / "messy.csv", text), "linear", "y ~ x + g", exclude=[9])


def test_a_file_that_has_changed_is_not_trusted(run, tmp_path):
    source = saved(tmp_path / "table.csv", PLAIN)
    source.path.write_text(PLAIN.replace("6.5", "60"))
    check(run, source, "linear", "y ~ x")


def test_a_large_table_is_copied_to_a_file(run, write, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "EMBEDDED_CELLS", 10)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    frame = saved(tmp_path / "table.csv", PLAIN).frame
    source = Source(frame.assign(day=pd.date_range("2020-01-01", periods=len(frame), freq="3D")))
    script = write(check(run, source, "linear", "y ~ day + g"), source)
    assert "temporary" in script and "2.25" not in script


@pytest.mark.parametrize("model", ["linear", "nonlinear"])
def test_column_names_stay_text(run, model):
    values = np.random.default_rng(1).normal(size=(50, len(AWKWARD) + 1))
    source = Source(pd.DataFrame(values, columns=[*AWKWARD, "y"]))
    terms = [f"b{index}*" * (model == "nonlinear") + quote(name) for index, name in enumerate(AWKWARD)]
    check(run, source, model, f"y ~ {' + '.join(terms)}")


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ g:x"])
def test_levels_stay_text(run, formula):
    levels = [*AWKWARD, "NA", "T"] * 3
    x, y = np.random.default_rng(2).normal(size=(2, len(levels)))
    check(run, Source(pd.DataFrame({"g": levels, "x": x, "y": y})), "linear", formula)


def test_parameter_names_stay_text(run):
    names = [quote(name) for name in AWKWARD if name != "pi"]
    formula = " + ".join(f"({name} - {index + 1})^2" for index, name in enumerate(names))
    check(run, Source(), "function", formula, start=dict.fromkeys(set(AWKWARD) - {"pi"}, 1))
