import json
import shlex
import sys

import pytest

import main
from datasets import EXAMPLES, load_table
from solvers import InputError, fit
from solvers.scripts import Source, command


def test_the_command_repeats_the_fit(tmp_path, capsys, monkeypatch):
    path = tmp_path / "it's $HOME.csv"
    path.write_text("y,a $(b),w\n1,1,1\n3,2,2\n4,3,1\n9,4,2\n8,5,1\n")
    frame = load_table(path).frame
    settings = {"weights": "w", "exclude": [2], "start": {"k": -0.5}, "bound": {"k": (None, 0.25)}}
    result = fit(frame, "nonlinear", "y ~ c*exp(k*`a $(b)`)", **settings)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "linux")
        program, *words = shlex.split(command(result, Source(frame, (str(path),), path)))
    assert program == "newtonscope"
    assert main.main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["estimates"] == result.estimates


@pytest.mark.parametrize(
    ("formula", "quoted"), [("x^2", '"--formula=x^2"'), ("`it's $x`^2", "'--formula=`it''s $x`^2'")]
)
def test_windows_quoting(monkeypatch, formula, quoted):
    result = fit(None, "function", formula)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = command(result, Source(arguments=("unused.csv",)))
    assert line == f"newtonscope fit --model function {quoted}"


def test_a_pasted_table_has_no_command():
    frame = EXAMPLES["crabs"].load().frame
    with pytest.raises(InputError, match="Save the project"):
        command(fit(frame, "poisson", "satell ~ weight"), Source(frame))
