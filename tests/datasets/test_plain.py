"""The short cut for large files of numbers changes nothing but the time."""

import numpy as np
import pandas as pd
import pytest

from datasets import FileError, load_table
from datasets.reading import step5_rows as rows

RANDOM = np.random.default_rng(0)
LINES = ["n,x,y", *(f"{i},{RANDOM.normal()!r},{RANDOM.normal():.3f}" for i in range(3_000))]


def outcome(path):
    try:
        table = load_table(path)
    except FileError as error:
        return pd.DataFrame(), str(error)
    return table.frame, (table.notices, table.frame.attrs, table.detected)


@pytest.mark.parametrize(
    ("late_line", "taken"),
    [
        ("7,1.5,2", True),
        ("7,NA,2", True),
        ("7.5,,2", True),
        ('"7","1.5","2"', True),
        ("7,inf,2", True),
        ("9007199254740993,1,2", False),
        ("7,1.5", False),
        ("7,1.5,2,3", False),
        ("", False),
        ("# a comment", False),
        ("7,<0.1,2", False),
        ("7,TRUE,2", False),
        ("7,1\0\0,2", False),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_it_agrees_with_the_chunks(tmp_path, monkeypatch, late_line, taken, ending):
    path = tmp_path / "numbers.csv"
    path.write_bytes(ending.join([*LINES[:2_500], late_line, *LINES[2_500:], ""]).encode())
    monkeypatch.setattr(rows, "CHUNK_BYTES", 1 << 15)
    frame, remarks = outcome(path)

    cuts = []
    monkeypatch.setattr(rows, "ONE_CALL", range(1 << 28))
    monkeypatch.setattr(rows._Parser, "_cut", lambda self, cut=rows._Parser._cut: cuts.append(1) or cut(self))
    quick, quick_remarks = outcome(path)
    pd.testing.assert_frame_equal(quick, frame, check_exact=True)
    assert (quick_remarks, not cuts) == (remarks, taken)
