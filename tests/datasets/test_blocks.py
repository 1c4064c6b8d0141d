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
        ("% Model: a\n% x   T (K)\n1 2.5\n2 3.5\n", ["x", "T (K)"]),
        ("!Analyser\n!freq gain\n1 2.5\n2 3.5\n", ["freq", "gain"]),
        ("Run 4\n% yield,dose\n1,2.5\n2,3.5\n", ["% yield", "dose"]),
        (",1,2\nA,0.5,0.7,450\nB,0.4,0.1,450\n", ["V1", "1", "2", "V4"]),
        ("X,CH1,Start,Step,\nSequence,Volt,-6e-3,1e-5\n0,0.5,\n1,0.7,\n", ["X", "CH1", "Start", "Step"]),
        ("land,1990,2000,2015\nChad,12,7,31\nPeru,18,25,9\n", ["land", "1990", "2000", "2015"]),
        ("land,lat,1/22/20,1/23/20\nChad,1.5,7,31\nPeru,2.5,25,9\n", ["land", "lat", "1/22/20", "1/23/20"]),
        ("900,902,904\n.5,.7,.2\n.4,.9,.3\n", ["900", "902", "904"]),
        ("Read at 25 C\n\n<>,1,2,3\nA,.5,.7,2\nB,.4,.9,7\n", ["<>", "1", "2", "3"]),
        ("#YY MM WSPD WVHT\n#yr mo m/s m\n2020 01 4.5 1.2\n2020 02 3.5 1.9\n", ["YY", "MM", "WSPD", "WVHT"]),
        ("Table of results\nh d y\n1 2 4\n3 5 9\n", ["h", "d", "y"]),
        ("! Date: 2021 export\n1 2 4 1\n3 5 9 2\n", ["V1", "V2", "V3", "V4"]),
        (";Mann;Frau\n;Anzahl;Anzahl\n2010;12;7\n2011;9;8\n", ["V1", "Mann", "Frau"]),
        (",2019,2020\nAge,Men,Women\n0,12,7\n5,9,8\n", ["Age", "Men", "Women"]),
        ("Time,Force\nRun #1,Run #1\n0,1.5\n5,2.5\n", ["Time", "Force"]),
        ("Angle,Intensity\n2theta,arb. units\n10,4\n20,5\n", ["Angle", "Intensity"]),
        (",1,2\nA,0.5,0.7\nB,0.4,0.1\n", ["V1", "1", "2"]),
        ("Price,Open,Close\nTicker,Q,Q\nDay,,\n2024-01-05,1,2\n2024-01-06,4,3\n", ["Day", "Open", "Close"]),
    ],
)
def test_the_header_is_the_line_of_names(load, text, names):
    frame = load(text).frame
    assert (frame.columns.tolist(), len(frame)) == (names, 2)


def test_whole_numbers_over_fractions_are_names_unless_their_label_is_like_the_others(load):
    rows = "S2,.5,.7,.2\nS3,.4,.9,.3\nS4,.1,.6,.8\n"
    assert load("well,260,280,230\n" + rows).frame.columns.tolist() == ["well", "260", "280", "230"]
    assert load("S1,1,2,4\n" + rows).frame["V2"].tolist() == [1, 0.5, 0.4, 0.1]


@pytest.mark.parametrize("first", ["S1,absent,trace", "A,ND,BDL"])
def test_a_first_row_below_detection_is_not_taken_for_units(load, first):
    table = load(f"sample,lead,zinc\n{first}\nS2,1.5,7\nS3,2.5,4\nS4,0.5,9\n")
    assert len(table.frame) == 4 and list(table.faults) == ["lead", "zinc"]


@pytest.mark.parametrize(
    ("rows", "is_kept"),
    [
        ("Ana,300\nBo,410\nCy,292\nSum,1000", True),
        ("N,1204000\nS,998000\nE,2310000\nTotal,4513000", False),
        ("Ana,160,55\nBo,171,70\nCy,182,77\nMax,182,81", True),
        ("a,0.112\nb,0.134\nc,0.171\nMean,0.14", False),
        ("a,0.112\nb,0.134\nc,0.171\nMean,0.15", True),
    ],
)
def test_a_summary_must_be_right_to_within_its_rounding(load, rows, is_kept):
    assert len(load(rows, header_row=0).frame) == 3 + is_kept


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
