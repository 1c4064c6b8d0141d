"""The catalogue is complete, and its data load cleanly."""

import re
import tomllib
from pathlib import Path

import pytest

from datasets import EXAMPLES, examples


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_an_example_is_described_credited_and_loads(example):
    assert len(re.findall(r"\.(?: |$)", example.description)) == 2
    assert example.view in ("surface", "basins", "fit", "data")
    table = example.load()
    assert (table is None) == (example.spec["model"] in ("function", "equation", "python"))
    if table:
        assert example.credit
        assert table.frame.attrs == {"notices": [], "summary_rows": 0}
        assert not table.faults


def test_every_bundled_table_has_its_source_and_terms():
    folder = Path(examples.__file__).parent
    credits = tomllib.loads((folder / "catalogue.toml").read_text("utf-8"))["credits"]
    assert set(credits) == {path.stem for path in (folder / "data").iterdir()}
    for credit in credits.values():
        assert re.fullmatch(r"Synthetic: .+|.+\. As in .+ \(.+\)", credit)


def test_every_verdict_and_cause_has_an_example():
    assert len({example.verdict for example in EXAMPLES.values()}) == 10
    assert len({example.cause for example in EXAMPLES.values()} - {None}) == 11


def test_the_crabs_are_the_published_ones():
    frame = EXAMPLES["crabs"].load().frame
    assert (len(frame), frame["satell"].sum()) == (173, 505)
