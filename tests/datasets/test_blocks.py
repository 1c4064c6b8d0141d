"""The table is a block: whatever stands above or below it, it comes back exactly or is refused."""

import random

import pytest

from datasets import FileError, Reading, parse_table, preview

NAMES = ["time", "signal", "dose", "mass", "x", "y", "A1", "rate_2", "Höhe"]
PROSE = ["Plate reader export", "Measured on 2024-03-05 by the day shift.", "Run 7", "[Results]", "=" * 30]
SETTINGS = [
    ("Gain:", "25"),
    ("Operator:", "Kim"),
    ("Integration time", "0.1"),
    ("Mode", "fast"),
    ("Points", "512"),
]


def random_table(rng, rows):
    kinds = [
        lambda: round(rng.gauss(0, 50), 2),
        lambda: rng.randrange(900),
        lambda: float(f"{rng.lognormvariate(0, 9):.4e}"),
    ]
    cells = [rng.choice(kinds) for _ in range(rng.randrange(2, 5))]
    if rng.random() < 0.4:
        cells.insert(rng.randrange(len(cells) + 1), lambda: rng.choice(["low", "mid", "Na"]))
    return {
        name: [cell() for _ in range(rows)]
        for name, cell in zip(rng.sample(NAMES, len(cells)), cells, strict=True)
    }


def written(table):
    return [list(table), *([str(cell) for cell in row] for row in zip(*table.values(), strict=True))]


def margin(rng):
    """A preamble or a footer."""
    lines = []
    for _ in range(rng.randrange(4)):
        kind = rng.choice(["prose", "settings", "comments", "blank"])
        lines += {
            "prose": [[text] for text in rng.sample(PROSE, 2)],
            "settings": [list(pair) for pair in rng.choices(SETTINGS, k=rng.choice([1, 3, 40]))],
            "comments": [[f"# {text}"] for text in rng.sample(PROSE, 2)],
            "blank": [[]],
        }[kind]
    return lines


def random_file(rng):
    table = random_table(rng, rng.choice([6, 12, 50, 400]))
    header, *rows = written(table)
    units = [["(mV)"] * len(header)] * (rng.random() < 0.3)
    other = [[], *written(random_table(rng, rng.randrange(2, 5))), []]
    above, below = margin(rng), [[], *margin(rng)]
    rng.choice([above, below, []]).extend(other)
    lines = [*above, *[[]] * rng.randrange(2), header, *units, *rows, *below]
    separator = rng.choice([",", ";", "\t", "  "])
    if separator != "  " and rng.random() < 0.3:  # As a spreadsheet saves it.
        width = max(map(len, lines))
        lines = [line + [""] * (width - len(line)) for line in lines]
    return "".join(separator.join(line) + "\n" for line in lines), table


@pytest.mark.parametrize("seed", range(4))
def test_a_table_among_other_lines_comes_back_exactly_or_is_refused(seed):
    rng, refused = random.Random(seed), 0
    for _ in range(60):
        text, expected = random_file(rng)
        try:
            table = parse_table(text)
        except FileError:
            refused += 1
        else:
            assert table.faults or table.frame.to_dict("list") == expected, text
            refused += bool(table.faults)
    assert refused <= 6


TWO = "Run 1\nt,y\n1,5\n2,7\n3,8\n\nRun 2\nt,z\n1,15\n2,17\n\nEnd of file\n"


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, {"t": [1, 2, 3], "y": [5, 7, 8]}),
        ({"block": 2}, {"t": [1, 2], "z": [15, 17]}),
        ({"header_row": 8}, {"t": [1, 2], "z": [15, 17]}),
        ({"first_line": 10}, {"t": [2], "z": [17]}),
        ({"last_line": 4}, {"t": [1, 2], "y": [5, 7]}),
        ({"first_line": 4, "last_line": 5}, {"t": [2, 3], "y": [7, 8]}),
    ],
)
def test_the_user_chooses_a_block_or_its_ends(load, overrides, expected):
    table = load(TWO, **overrides)
    assert table.frame.to_dict("list") == expected
    assert "2 blocks" in table.notices[0]


@pytest.mark.parametrize(
    "overrides", [{"block": 3}, {"last_line": 99}, {"first_line": 5, "last_line": 3}, {"header_row": 6}]
)
def test_a_choice_that_the_file_lacks_is_refused(load, overrides):
    with pytest.raises(FileError):
        load(TWO, **overrides)


def test_many_short_blocks_stay_apart():
    text = "".join(f"Run {run}\nt,y\n" + f"1.5,{run}\n" * 9 + "\n" for run in range(1, 41))
    assert parse_table(text, Reading(block=33)).frame["y"].tolist() == [33] * 9


@pytest.mark.usefixtures("small_chunks")
def test_the_ends_of_a_block_are_found_far_inside_a_large_file(load):
    prose = "Some words about the method, which go on.\n" * 300
    table = load(prose + "x\ty\n" + "".join(f"{i}\t{i}.5\n" for i in range(9000)) + prose)
    assert table.frame["x"].tolist() == list(range(9000))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Notes\n\nData:   y     x\n   1.5E0  2E0\n   2.5E0  3E0\n", ["y", "x"]),
        ("Time (s)   Signal (V)\n0.5  1\n1.5  4\n", ["Time (s)", "Signal (V)"]),
        ("#Wave\t\t#Intensity\n400.5\t7\n401.5\t9\n", ["Wave", "Intensity"]),
        ("Time\tHeight\nt\th\ns\tm\n\n1\t2\n3\t5\n", ["Time", "Height"]),
        ("Unit,nm\nPoints,2\nXYDATA\n400,0.5\n401,0.7\n", ["V1", "V2"]),
        ("# Please cite us\n# if you use these data.\n1 2 3\n4 5 7\n", ["V1", "V2", "V3"]),
        ("id,400,410,420,430\na,.5,.7,.2,.1\nb,.4,.9,.3,.8\n", ["id", "400", "410", "420", "430"]),
        ("a b c\n1 2 3\nMade by: me\nOn: Monday\n\n4\t5\t6\n7\t9\t8\n", ["V1", "V2", "V3"]),
        ("time,1,2\nsecond,Volt,Volt\n0.1,4,3\n0.2,5,9\n", ["time", "1", "2"]),
        ("Length,long\nUnits,V\nSource,left\nSecond,Value\n0.1,4\n0.2,5\n", ["Second", "Value"]),
        ("Second plate assay\nx\ty\tz\n1\t2\t4\n3\t5\t9\n", ["x", "y", "z"]),
        (",1,2\nA,0.5,0.7,450\nB,0.4,0.1,450\n", ["V1", "1", "2", "V4"]),
        ("X,CH1,Start,Step,\nSequence,Volt,-6e-3,1e-5\n0,0.5,\n1,0.7,\n", ["X", "CH1", "Start", "Step"]),
        (",1,2\nA,0.5,0.7\nB,0.4,0.1\n", ["V1", "1", "2"]),
        ("Price,Open,Close\nTicker,Q,Q\nDay,,\n2024-01-05,1,2\n2024-01-06,4,3\n", ["Day", "Open", "Close"]),
    ],
)
def test_the_header_is_the_line_of_names(load, text, names):
    frame = load(text).frame
    assert (frame.columns.tolist(), len(frame)) == (names, 2)


def test_rows_longer_than_the_header_are_asked_about(load):
    text = "x,y\n1,3.5,0.1\n2,5.5,0.2\n"
    with pytest.raises(FileError, match="2 names, but line 2 has 3 cells"):
        load(text)
    assert load(text, header_row=1).frame.to_dict("list") == {"x": [1, 2], "y": [3.5, 5.5], "V3": [0.1, 0.2]}


def test_ditto_marks_do_not_swallow_a_row(load):
    with pytest.raises(FileError, match="Line 3 opens a quotation mark"):
        load('x,y,site\n1,2,North\n2,5,"\n3,7,"\n4,9,South\n')


def test_a_refused_table_can_still_be_previewed():
    shown = preview("Title\nx,y\n1,2\n3,4,5\n6,7\n\nThe end\n", Reading())
    assert (shown.header_row, shown.rows, shown.lines[4]) == (2, range(3, 6), "3,4,5")
