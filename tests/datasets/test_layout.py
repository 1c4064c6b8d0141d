"""Finding the table in a file as people really save it."""

import pytest

from datasets import FileError, Reading, parse_table
from solvers import fit

ROWS = "1.5,a,10\n-2.25,b,20\n3,a,1400\n4.5,b,35\n"
IMPORT_ID = '"{""ImportId"":""QID1"",""timeZone"":""UTC""}"'
CLEAN = "x,g,y\n" + ROWS
TABLE = {"x": [1.5, -2.25, 3, 4.5], "g": ["a", "b", "a", "b"], "y": [10, 20, 1400, 35]}

SAME_TABLE = {
    "no final newline": CLEAN.strip(),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "dos end mark": CLEAN + "\x1a",
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": 'x, g, y\n1.5, "a", 10\n-2.25, "b", 20\n3, "a", "1,400"\n4.5, "b", 35\n',
    "german": "x;g;y\n1,5;a;10\n-2,25;b;20\n3;a;1.400\n4,5;b;35\n",
    "french": "x\tg\ty\n1,5\ta\t10\n−2,25\tb\t20\n3\ta\t1\u202f400\n4,5\tb\t35\n",
    "quoted decimal commas": 'x,g,y\n"1,5",a,10\n"-2,25",b,20\n3,a,1.400\n"4,5",b,35\n',
    "spaces and decimal commas": "x g y\n1,5 a 10\n-2,25 b 20\n3 a 1400\n4,5 b 35\n",
    "accounts": "x;g;y\n1.5;a;$10\n(2.25);b;$20\n3;a;$1'400\n4.5;b;$35\n",
    "currencies": "x;g;y\n1,5;a;CHF 10,-\n-2,25;b;CHF 20,-\n3;a;CHF 1.400,-\n4,5;b;CHF 35,-\n",
    "numbers kept as text": 'x,g,y\n\'1.5,a,="10"\n\'-2.25,b,="20"\n\'3,a,="1400"\n\'4.5,b,="35"\n',
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "separator after rows": "x,g,y\n" + ROWS.replace("\n", ",\n"),
    "separator after header": "x,g,y,\n" + ROWS,
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "commented header": "# run 4 of 9\n# x g y\n" + ROWS.replace(",", " "),
    "tight commented header": "#x,g,y\n" + ROWS,
    "r row names": 'x g y\n"1" 1.5 a 10\n"2" -2.25 b 20\n"5" 3 a 1400\n"7" 4.5 b 35\n',
    "pandas index": ",x,g,y\n0,1.5,a,10\n1,-2.25,b,20\n2,3,a,1400\n3,4.5,b,35\n",
    "r console": "      x g    y\n1  1.50 a   10\n2 -2.25 b   20\n3  3.00 a 1400\n4  4.50 b   35\n",
}
WITH_NOTICE = {
    "title": ("Trial 7\n" + CLEAN, "Trial 7"),
    "title as wide as the table": ("Trial seven, plate two, Monday\n" + CLEAN, "Trial seven"),
    "title over aligned text": ("Second plate assay\n\n" + CLEAN.replace(",", "  "), "Second plate"),
    "settings": ("Model,ZX,\nGain,25,\nRuns,3,\n,,\n" + CLEAN, "lines 1 to 3"),
    "long comments": ("# a, b, c\n" * 300 + CLEAN, "lines 1 to 300"),
    "survey": (
        'x,g,y\nHow far?,"Which,\nif any?",Age\n' + ",".join([IMPORT_ID] * 3) + "\n" + ROWS,
        "lines 2 to 4",
    ),
    "units": ("x,g,y\nmm,,kg\n" + ROWS, "units"),
    "full units": ("x,g,y\n(s),(-),(mg/l)\n" + ROWS, "units"),
    "rule": ("x g y\n--- --- ---\n" + ROWS.replace(",", " "), "line 2"),
    "blank rows": (CLEAN.replace("20\n", "20\n\n,,\n  \n"), "lines 4, 5, 6"),
    "comment inside": (CLEAN.replace("20\n", "20\n# new, clean, dry, cold\n"), "comment on line 4"),
    "header repeated": (CLEAN.replace("20\n", "20\nx,g,y\n"), "repeated on line 4"),
    "total among labels": (CLEAN + "6.75,Total,1465\n", "Total"),
    "total among numbers": (CLEAN + "Total,,1465\n", "Total"),
    "bare totals": (CLEAN + "6.75,,1465\n", "totals"),
    "statistics": (CLEAN + "\n1.69,Mean,366.3\n2.9,SD,689\n", "SD"),
    "an sd alone": (CLEAN + "2.9,Standard deviation,689\n", "Standard deviation"),
    "statistics in german": (CLEAN + "4,n,4\n1.69,Mittelwert,366.3\n172,CV%,188\n", "Mittelwert"),
    "bare statistics": (CLEAN + "\n1.6875,,366.25\n2.9,,689\n", "lines 7, 8"),
    "names of groups above the header": ("In,In,Out\n" + CLEAN, "In,In,Out"),
    "files joined end to end": ("\ufeff" + CLEAN.replace("20\n", "20\n\ufeffx,g,y\n"), "repeated on line 4"),
    "footer": (CLEAN + "\nSource: lab book, page 3, 2024, draft\nn = 4\n", "Source"),
    "total and footer": (CLEAN + "6.75,Sum,1465\nExported 2024-01-05,,\n", "Exported"),
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_dialect_gives_the_clean_table(load, text):
    assert load(text).frame.to_dict("list") == TABLE


@pytest.mark.parametrize(("text", "word"), WITH_NOTICE.values(), ids=WITH_NOTICE)
def test_lines_that_are_not_data_are_skipped_and_reported(load, text, word):
    table = load(text)
    assert table.frame.to_dict("list") == TABLE
    assert word in " ".join(table.notices)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2\n3,25\n", {"x": [1.5, 2, 3.25]}),
        ("# Run 7\nx\n1,5\n2,5\n3,25\n", {"x": [1.5, 2.5, 3.25]}),
        ("body mass\n1.5\n2\n", {"body mass": [1.5, 2]}),
        ("city\nNew York\nSan Jose\nOslo\n", {"city": ["New York", "San Jose", "Oslo"]}),
        ("arm\nGroup 1\nGroup 2\nGroup 1\n", {"arm": ["Group 1", "Group 2", "Group 1"]}),
        ("1\n2\n5\n", {"V1": [1, 2, 5]}),
        ("1,2\n3,5\n", {"V1": [1, 3], "V2": [2, 5]}),
        ("1,5;2,5\n3,5;4\n", {"V1": [1.5, 3.5], "V2": [2.5, 4]}),
        ("a,1\nb,2\nc,4\n", {"V1": ["a", "b", "c"], "V2": [1, 2, 4]}),
        ("p;q;y\na;b;1,5\nc;d;2,5\n", {"p": ["a", "c"], "q": ["b", "d"], "y": [1.5, 2.5]}),
        ("g,y\nsu\u0308d,1\nsüd,2\n", {"g": ["süd", "süd"], "y": [1, 2]}),
        ("Trial\n\nplot,y\nplot1,2\nplot2,5\n", {"plot": ["plot1", "plot2"], "y": [2, 5]}),
        ("drug,y\nNone,2\nNone,5\n", {"drug": ["None", "None"], "y": [2, 5]}),
        ("x,y\n1,2\n", {"x": [1], "y": [2]}),
        ("p,q\na,b\nc,d\n", {"p": ["a", "c"], "q": ["b", "d"]}),
        ("#,y\n1,5\n2,6\n", {"#": [1, 2], "y": [5, 6]}),
        ("% fat,y\n1,5\n2,6\n", {"% fat": [1, 2], "y": [5, 6]}),
        ("hue,y\n#ff0000,5\n#00ff00,6\n", {"hue": ["#ff0000", "#00ff00"], "y": [5, 6]}),
        ("x,x,\n1,2,3\n4,5,7\n", {"x": [1, 4], "x_2": [2, 5], "V3": [3, 7]}),
        ("t,1,2\n0.5,3,4\n1.5,6,9\n", {"t": [0.5, 1.5], "1": [3, 6], "2": [4, 9]}),
        ("land,2019,2020\nA,3,7\nB,6,9\n", {"land": ["A", "B"], "2019": [3, 6], "2020": [7, 9]}),
        ('"a\nb",y\n1,2\n3,5\n', {"a b": [1, 3], "y": [2, 5]}),
        ('size,y\n5" nail,2\n3" tack,5\n', {"size": ['5" nail', '3" tack'], "y": [2, 5]}),
        ("m,s\nkg,min\n1,2\n3,5\n", {"m": [1, 3], "s": [2, 5]}),
        (
            "g,y\nGood,9\nPoor,2\nFair,1\nAverage,7\n",
            {"g": ["Good", "Poor", "Fair", "Average"], "y": [9, 2, 1, 7]},
        ),
        ("x,y\n1,1\n2,2\n3,3\n6,6\n", {"x": [1, 2, 3, 6], "y": [1, 2, 3, 6]}),
        ("name,ZX\ngain,25\n\nsite,y\na,1\nb,2\nc,4\n", {"site": ["a", "b", "c"], "y": [1, 2, 4]}),
        (
            "city       body mass\nOslo            1.5\nNew York        2.5\nRome           13.5\n",
            {"city": ["Oslo", "New York", "Rome"], "body mass": [1.5, 2.5, 13.5]},
        ),
    ],
)
def test_awkward_tables(load, text, expected):
    assert load(text).frame.to_dict("list") == expected


def test_a_long_list_of_settings_is_skipped(load):
    table = load("".join(f"key{i},{i}\n" for i in range(90)) + "\nx,g,y\n" + ROWS * 8)
    assert table.frame.to_dict("list") == {name: cells * 8 for name, cells in TABLE.items()}


def test_a_gap_in_aligned_text_stays_in_its_column(load):
    frame = load("  a    b    c\n1.0  2.0  3.0\n4.0       6.0\n7.0  8.0  9.0\n     1.5  2.5\n").frame
    assert frame.fillna(-1).to_dict("list") == {"a": [1, 4, 7, -1], "b": [2, -1, 8, 1.5], "c": [3, 6, 9, 2.5]}


def test_a_short_row_is_kept_and_reported(load):
    table = load(CLEAN.replace("b,20", "b"))
    assert table.summary["y"].missing == 1
    assert "Too few cells on line 3" in table.notices[0]


def test_a_mean_that_the_rows_do_not_bear_out_is_kept_and_reported(load):
    table = load(CLEAN + "9,Mean,9\n")
    assert len(table.frame) == 5
    assert '"Mean" on line 6 is kept' in table.notices[0]


def test_the_centre_point_of_a_design_is_no_mean(load):
    assert len(load("a,b,y,note\n-1,-1,1,\n-1,1,2,\n1,-1,3,\n1,1,4,\n0,0,2.5,\n0,0,2.5,\n").frame) == 6


@pytest.mark.parametrize(
    "text",
    [
        "site,y\nOslo,1\nRome,2\nLima,3\n,6\nRiga,7\nMale,11\n",
        "from,to,site\n1991,1992,a\n1993,1995,b\n1994,1996,a\n1996,1997,b\n1998,2001,a\n1999,2003,\n",
    ],
)
def test_a_row_that_lacks_its_label_is_no_summary_by_chance(load, text):
    assert len(load(text).frame) == 6


def test_subtotals_go_if_their_numbers_prove_them_and_are_counted(load):
    table = load(CLEAN.replace("20\n", "20\n-0.75,Subtotal,30\n") + "7.5,Subtotal,1435\n6.75,Total,1465\n")
    assert table.frame.to_dict("list") == TABLE
    assert fit(table.frame, "linear", "y ~ x").rows_dropped == 3


@pytest.mark.parametrize("label", ["Total", "Sum", "Subtotal"])
def test_a_total_that_is_none_is_kept_and_reported(load, label):
    table = load(CLEAN + f"1,{label},12\n")
    assert len(table.frame) == 5
    assert f'"{label}" on line 6 is kept' in table.notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("b,20", "b,2,0"), 'Line 3 has 4 cells .* "-2.25,b,2,0"'),
        (CLEAN.replace("a,10", "a,1,0"), "Line 2 has 4 cells"),
        (CLEAN.replace("b,35", "b,3,5"), "Line 5 has 4 cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "Line 1 has 2 names, but line 2 has 4 cells"),
        (CLEAN.replace("3,a", '3,"a'), "Line 4 opens a quotation mark"),
        ('"x,y"\n"1,a"\n"2,b"\n', 'Line 1 is one cell, "x,y"'),
        ("a b c\n1 2 3\n40 6\n7 80 9\n1 1 1\n", "Line 3 has fewer than 3 cells"),
        (CLEAN.replace("1400", "14\x0000"), "Line 4 holds a NUL"),
    ],
)
def test_a_broken_row_is_refused_by_its_line(load, text, message):
    with pytest.raises(FileError, match=message):
        load(text)


def test_overrides_win_and_the_reading_is_recorded(load):
    table = load("a:b\n1:2\n3,5:4\n5:6\n", separator=":", header_row=2, decimal="comma")
    assert table.frame.to_dict("list") == {"1": [3.5, 5], "2": [4, 6]}
    assert table.detected == Reading(":", ",", 2, "utf-8")
    assert load(CLEAN, header_row=0).frame.shape == (5, 3)


@pytest.mark.parametrize("text", [*SAME_TABLE.values(), *(text for text, _ in WITH_NOTICE.values())])
def test_asking_for_what_was_detected_changes_nothing(text):
    assert parse_table(text, parse_table(text).detected).frame.to_dict("list") == TABLE


def test_a_paste_from_a_spreadsheet():
    table = parse_table(CLEAN.replace(",", "\t").replace("\n", "\r\n"))
    assert (table.name, table.path, table.frame.to_dict("list")) == ("Pasted data", None, TABLE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Run 7\n\nid  dose   mass\nS0   202  400.0\nS1        401.0\nS2   516  401.5\nS3   722  402.5\n",
            {"id": ["S0", "S1", "S2", "S3"], "dose": [202, -1, 516, 722], "mass": [400, 401, 401.5, 402.5]},
        ),
        (
            "      city    y\n  New York  1.5\n      Rome  5.5\n  New York  9.5\n",
            {"city": ["New York", "Rome", "New York"], "y": [1.5, 5.5, 9.5]},
        ),
        (
            "   x    y   g\n 1.5  2.5   a\n-3.5 -4.5 b c\n 5.5 -6.5   a\n",
            {"x": [1.5, -3.5, 5.5], "y": [2.5, -4.5, -6.5], "g": ["a", "b c", "a"]},
        ),
        ("# End\n# XYDATA\nT signal\nmid 0.5\nlow 6.5\n", {"T": ["mid", "low"], "signal": [0.5, 6.5]}),
        ("Gain,1\nHeat,25.0,C\nt,x,y\n1,2,5\n3,7,4\n", {"t": [1, 3], "x": [2, 7], "y": [5, 4]}),
    ],
)
def test_what_stands_above_a_small_table_is_not_taken_for_it(load, text, expected):
    assert load(text).frame.astype(object).fillna(-1).to_dict("list") == expected


WELLS = "A1,7,3\nA2,5,4\nA3,2,9\nA4,8,8\nA5,6,1\n"


@pytest.mark.parametrize(
    ("text", "names", "rows", "notice"),
    [
        ("Well,400,405\n" + WELLS, ["Well", "400", "405"], 5, "numbers on line 1 are read as names"),
        ("A0,400,405\n" + WELLS, ["V1", "V2", "V3"], 6, "no header"),
        ("Run 7\n\ndose,24,48\n1,288,327\n2,225,875\n3,758,326\n", ["dose", "24", "48"], 3, "line 3"),
        ("Model,ZX,\nMode,fast,\n1,2,5\n3,7,4\n", ["V1", "V2", "V3"], 2, "lines 1 to 2"),
        ("Gain:,25\nOperator:,Kim\nid,y\nS1,2.5\nS2,3.5\n", ["id", "y"], 2, "lines 1 to 2"),
        ("# Run 7\ncounts\n5\n9\n4\n", ["counts"], 3, "Run 7"),
        ("x\n5\n9\n# pause\n4\n", ["x"], 3, "comment on line 4"),
        ("t a b c\n1 2 3 4\n2 5 6 9\n3 4 4 1\nNothing taken in 1824\n", [*"tabc"], 3, "Nothing taken"),
        ("id,a,b\n" + WELLS + "Points,512,\n", ["id", "a", "b"], 6, '"Points" on line 7 is kept'),
    ],
)
def test_names_rows_and_notes_are_told_apart(load, text, names, rows, notice):
    table = load(text)
    assert (list(table.frame), len(table.frame)) == (names, rows)
    assert notice in " ".join(table.notices)


@pytest.mark.parametrize(
    "text",
    [
        "site,y\nOslo,\nRome,\nLima,6.1\nBern,4.5\n",
        "x,y,site\n,,Oslo\n,2.5,Rome\n6.1,3,Lima\n4.5,1,Bern\n",
        "x,y\nNA,NA\n2.5,7\n6.1,3\n4.5,1\n",
        "x\nNA\nNA\n6.1\n4.5\n",
        "x,y,z\n\n,4.5,48.2\n2.5,7,1\n6.1,3,9\n4.5,1,2\n",
    ],
)
def test_gaps_in_the_first_rows_cost_neither_them_nor_the_header(load, text):
    frame = load(text).frame
    assert (",".join(frame), len(frame)) == (text.split()[0], 4)


def test_one_column_or_two_is_asked_unless_the_first_counts_up(load):
    text = "Run 7\nmass\n40,5\n38,25\n41,0\n"
    with pytest.raises(FileError, match='"40,5" on line 3 could be one number or two'):
        load(text)
    assert load(text, separator=";").frame.to_dict("list") == {"mass": [40.5, 38.25, 41]}
    assert load(text, header_row=0).frame.to_dict("list") == {"V1": [40, 38, 41], "V2": [5, 25, 0]}
    channels = "".join(f"{i},{i * 37 % 100}\n" for i in range(1, 21))
    assert load("[Data]\n" + channels).frame.shape == (20, 2)


def test_a_report_of_matrices_is_no_table(load):
    text = (
        "Determinant (Cov):    3.2\n\n"
        "Covariance:   7.1  6.6 -1.2\n              6.6  2.1  1.0\n             -1.2  1.0  1.8\n\n"
        "Correlation:  1.0  0.5 -0.1\n              0.5  1.0  0.6\n             -0.1  0.6  1.0\n\n"
        "AIC:          1.9\nFPE:          4.7\n"
    )
    with pytest.raises(FileError, match='a report and not a table: "Correlation:" on line 7'):
        load(text)
    frame = load(text, first_line=3, last_line=5).frame
    assert frame.iloc[:, -3:].to_numpy().tolist() == [[7.1, 6.6, -1.2], [6.6, 2.1, 1], [-1.2, 1, 1.8]]
