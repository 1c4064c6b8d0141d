"""Random tables in random dialects come back exactly, and random damage never gives a traceback."""

import csv
import io
import random

import pandas as pd
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from datasets import FileError

NAMES = ["x", "dose", "body mass", "durée (µs)", "a,b", "y2", "lambda", "Größe", "p;q", "m", "rate/h"]
LABELS = ["a", "None", "New York", "é", "x,y", 'say "hi"', "p;q", "two\nlines", "B12"]
CELLS = [
    st.floats(allow_nan=False, allow_infinity=False).filter(lambda x: len(repr(x).partition(".")[2]) != 3),
    st.integers(-(10**12), 10**12),
    st.sampled_from(LABELS),
    st.dates().filter(lambda date: date.year > 1000).map(pd.Timestamp),
]


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    rows = draw(st.integers(3, 12))
    kinds = [draw(st.sampled_from(CELLS[:2])), *(draw(st.sampled_from(CELLS)) for _ in names[1:])]
    kinds = draw(st.permutations(kinds))
    return {
        name: draw(st.lists(kind, min_size=rows, max_size=rows))
        for name, kind in zip(names, kinds, strict=True)
    }


def spell(cell, decimal, minus):
    if isinstance(cell, pd.Timestamp):
        return cell.date().isoformat()
    return cell if isinstance(cell, str) else repr(cell).replace(".", decimal).replace("-", minus)


@settings(
    max_examples=120,
    derandomize=True,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    table=tables(),
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    minus=st.sampled_from("-−"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    above=st.sampled_from(["", "\n", "# made by hand\n", "Results of trial 4\n\n"]),
    below=st.sampled_from(["", "\n\n", "\nSource: the second notebook\n"]),
)
def test_a_table_comes_back_exactly(
    load, table, separator, decimal, minus, quoting, newline, encoding, above, below
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=newline)
    writer.writerow(table)
    writer.writerows(
        [spell(cell, decimal, minus) for cell in row] for row in zip(*table.values(), strict=True)
    )
    assert load((above + text.getvalue() + below).encode(encoding)).frame.to_dict("list") == table


def test_mangled_text_gives_a_table_or_a_clear_error(load):
    rng = random.Random(0)
    pieces = [
        *',;\t |"\n\r#%.-\0\x0c\x1a\x1f',
        "NA",
        "Total",
        "1e999",
        "inf",
        "01/02/03",
        "é",
        "\ufeff",
        "9" * 30,
    ]
    outcomes = set()
    for _ in range(400):
        text = list(
            "Title\nx,g,y\n1.5,a,2024-01-05\n2,b,2024-02-06\n3,a,2024-03-07\n"[rng.choice([0, 6, 12]) :]
        )
        for _ in range(rng.randrange(1, 9)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.choice([0, 1, 1, 9])] = rng.choices(pieces, k=rng.randrange(3))
        try:
            frame = load(
                "".join(text).replace(",", rng.choice(",,; \t")), header_row=rng.choice([None, None, 0, 2])
            ).frame
        except FileError:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert frame.columns.is_unique
            assert frame.index.equals(pd.RangeIndex(len(frame)))
            assert {dtype.name for dtype in frame.dtypes} <= {
                "float64",
                "int64",
                "category",
                "datetime64[us]",
            }
    assert outcomes == {"read", "refused"}
