"""Numbers, labels and dates, and the columns that cannot be trusted."""

import pandas as pd
import pytest

from datasets import FileError
from solvers import InputError, fit


@pytest.fixture
def column(load):
    """Load these cells as column v, beside a counter."""
    return lambda *cells, **overrides: load(
        "i\tv\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells)), **overrides
    )


def test_numbers_keep_every_digit(column):
    cells = [
        "0.1234567890123456789",
        "2.513400000000E+00",
        "-6.860120914",
        "4.9e-324",
        "1.7976931348623157e308",
    ]
    assert column(*cells).frame["v"].tolist() == [float(cell) for cell in cells]
    assert column(2**62 + 1, 3).frame["v"].tolist() == [2**62 + 1, 3]
    assert column(10**30, 3).frame["v"].tolist() == [1e30, 3]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("−3.5", -3.5),
        ("1,234.5", 1234.5),
        ("12,34,567", 1234567),
        ("1.5D+02", 150),
        ("３．５", 3.5),
        ("3.5-", -3.5),
        ("35.-", 35),
        ("₹3.5", 3.5),
        ("R$ 3.5", 3.5),
        ("3.5 kr", 3.5),
        ("3.5×10^-2", 0.035),
    ],
)
def test_spellings_of_a_number(column, cell, value):
    assert column(0.5, cell, 1.5).frame["v"][1] == value


@pytest.mark.parametrize(
    "gap", ["", "NA", " na ", "N/A", "#N/A", "NaN", "null", ".", "-", "?", "None", "#DIV/0!"]
)
def test_spellings_of_missing(column, gap):
    summary = column(1.5, gap, 2.5).summary["v"]
    assert (summary.kind, summary.missing, summary.fault) == ("number", 1, None)


@pytest.mark.parametrize(
    ("cells", "culprit"),
    [
        (["$1", "$2", "€3"], "€3"),
        (["1 mg", "2.5 mg", "4 mg"], "2.5 mg"),
        (["1.5 ± 0.1", "2 ± 1"], "1.5 ± 0.1"),
    ],
)
def test_mixed_currencies_and_units_in_the_cells_are_faults(column, cells, culprit):
    assert f'column "v" has "{culprit}"' in column(*cells).summary["v"].fault


def test_doses_that_repeat_are_labels_with_a_notice(column):
    table = column(*["0.5 mg", "2 mg"] * 3)
    assert table.summary["v"].fault is None
    assert "read as labels" in table.notices[0]


def test_a_point_among_semicolons_may_mark_thousands(load):
    text = "x;y\n1.250;3\n980;4\n"
    assert 'line 2, column "x" has "1.250"' in load(text).summary["x"].fault
    assert load(text, decimal="comma").frame["x"].tolist() == [1250, 980]
    assert load(text + "0.125;5\n").frame["x"].tolist() == [1.25, 980, 0.125]


def test_a_point_among_commas_marks_decimals(load):
    assert load("x,y\n−1.250,3\n2.500,4\n").frame["x"].tolist() == [-1.25, 2.5]


def test_the_wrong_decimal_mark_never_turns_numbers_into_labels(column):
    assert "decimal mark" in column(1.5, 2.5, 3.5, decimal="comma").summary["v"].fault


def test_labels_keep_their_spelling(column):
    assert column("None", "-", "Low", "NA").frame["v"].cat.categories.tolist() == ["-", "Low", "None"]
    assert column("TRUE", "FALSE").frame["v"].tolist() == ["TRUE", "FALSE"]
    assert column("01", "1", "2.50", types={"V": "category"}).frame["v"].tolist() == ["01", "1", "2.50"]


def test_levels_that_differ_only_in_case_are_reported(column):
    assert '"Low" and "low"' in column("Low", "High", "low").notices[0]


@pytest.mark.parametrize("stray", ["<0.1", "n.d.", "1.2.3", "12%", "3,5", "5 mg"])
@pytest.mark.parametrize("row", [0, 2, 4])
def test_a_stray_cell_is_a_fault_of_its_column_alone(column, stray, row):
    cells = [1.5, 2.5, 3.5, 4.5]
    cells.insert(row, stray)
    table = column(*cells)
    assert f'On line {row + 2}, column "v" has "{stray}"' in table.faults["v"]
    assert table.frame["v"][row] == stray
    assert table.frame["i"].tolist() == [0, 1, 2, 3, 4]


def test_the_number_type_makes_stray_cells_missing(column):
    table = column(1.5, "<0.1", 2.5, types={"v": "number"})
    assert table.frame["v"].fillna(0).tolist() == [1.5, 0, 2.5]
    assert "<0.1" in table.notices[0]
    assert not table.faults


def test_a_type_for_an_unknown_column_names_the_nearest(column):
    with pytest.raises(FileError, match=r'"vv".*"v"'):
        column(1, 2, types={"vv": "date"})


def test_a_comma_that_could_be_either_mark_is_not_guessed(column):
    assert "--decimal" in column("1,234", "2,500").summary["v"].fault
    assert column("1,234", "2,500", decimal=",").frame["v"].tolist() == [1.234, 2.5]
    assert column("1,234", "2,500", decimal=".").frame["v"].tolist() == [1234, 2500]
    assert column("1,234", "0,500").frame["v"].tolist() == [1.234, 0.5]


def test_percentages_are_reported(column):
    table = column("12%", "7.5%")
    assert table.frame["v"].tolist() == [0.12, 0.075]
    assert "percent" in table.notices[0]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-03-25"),
        ("2024/2/1", "2024/3/25"),
        ("01/02/2024", "25/03/2024"),
        ("2/1/24", "3/25/24"),
        ("1.2.2024", "25.3.2024"),
        ("1-Feb-24", "25 March 2024"),
        ("Feb 1, 2024", "March 25th, 2024"),
        ("2024-02-01T02:00:00+02:00", "3/25/2024 12:00 AM"),
    ],
)
def test_spellings_of_a_date(column, cells):
    assert column(*cells).frame["v"].tolist() == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 3, 25)]


def test_day_and_month_are_never_guessed(column):
    cells = "01/01/2024", "01/02/2024"
    assert 'line 3, column "v" has "01/02/2024"' in column(*cells).summary["v"].fault
    assert column(*cells, date_order="dmy").frame["v"][1] == pd.Timestamp(2024, 2, 1)
    assert column(*cells, date_order="mdy").frame["v"][1] == pd.Timestamp(2024, 1, 2)
    assert "not a date" in column("25/03/2024", "03/26/2024").summary["v"].fault


@pytest.mark.parametrize("stray", ["now", "2024", "the week after"])
def test_a_late_stray_among_dates_is_a_fault(column, stray):
    assert stray in column(*["2024-02-01"] * 150, stray, "2024-02-02").summary["v"].fault


def test_an_impossible_date_is_a_fault(column):
    assert '"2023-02-30"' in column("2023-02-27", "2023-02-30", "2023-03-01").summary["v"].fault
    assert '"2023-02-30"' in column("2023-02-30", "2023-02-31").summary["v"].fault


@pytest.mark.parametrize(
    "cells", [["K", "Na", "Null"], ["01", "02", "01", "02"] * 2, ["123456789012345678", "123456789012345679"]]
)
def test_codes_and_labels_stay_as_typed(column, cells):
    assert column(*cells).frame["v"].tolist() == cells


def test_codes_that_are_one_number_are_asked_about(column):
    cells = ["1.1", "1.10", "1.2"] * 2
    assert "could be a code or a number" in column(*cells).faults["v"]
    assert column(*cells, types={"v": "number"}).frame["v"].tolist() == [1.1, 1.1, 1.2] * 2
    assert column("1.1", "1.10", "2.7", "0.4").frame["v"].tolist() == [1.1, 1.1, 2.7, 0.4]


def test_a_declared_category_keeps_na(column):
    assert column("EU", "NA", types={"v": "category"}).frame["v"].tolist() == ["EU", "NA"]


def test_a_code_for_no_value_is_asked_about(column):
    cells = 1.5, -9999, 2.5, 4
    assert "--missing=-9999" in column(*cells).faults["v"]
    assert column(*cells, missing=["-9999"]).frame["v"].fillna(0).tolist() == [1.5, 0, 2.5, 4]
    assert column(*cells, types={"v": "number"}).frame["v"].tolist() == list(cells)
    assert not column(499, 999, 799, 250).faults


def test_two_digit_years_are_not_guessed(column):
    assert "dmy or ymd" in column("24-03-02", "24-03-28").faults["v"]
    births = "25/03/65", "14/07/85"
    assert "--century-from" in column(*births).faults["v"]
    assert column(*births, century_from=1930).frame["v"].dt.year.tolist() == [1965, 1985]


def test_ratios_are_not_times(column):
    assert column("1:10", "1:20", "1:40").summary["v"].kind == "category"
    assert column("0:00", "1:30").frame["v"].tolist() == [0, 1.5]
    assert column("0:00", "30:00", "1:00:00").frame["v"].tolist() == [0, 0.5, 1]


def test_a_fault_follows_its_column(column):
    frame = column("01/02/2024", "01/03/2024", "01/02/2024").frame.rename(columns={"v": "day"})[1:]
    frame.attrs = {}
    with pytest.raises(InputError, match="--date-order"):
        fit(frame, "linear", "i ~ day")


@pytest.mark.parametrize("name", ["month", "DD", "start_hour"])
def test_padded_parts_of_a_date_are_numbers(load, name):
    assert load(f"{name},y\n08,1\n09,4\n10,2\n").frame[name].tolist() == [8, 9, 10]


def test_one_code_for_no_value_does_not_hide_another(column):
    cells = (-9999, -2.1, 3.2, 4.4, -8888, 6, 7.5, 8)
    assert "-9999" in column(*cells).faults["v"]
    assert "-8888" in column(*cells, missing=[-9999]).faults["v"]


@pytest.mark.parametrize(
    "cells", [("23.4-0.4", "24.1-0.8"), ("2021-03-28 01:30:00 CET", "2021-03-28 03:30:00 CEST")]
)
def test_more_than_a_number_or_a_date_is_asked_about(column, cells):
    assert "more than a number or a date" in column(*cells).faults["v"]


def test_times_of_day_and_named_offsets(column):
    assert column("10:15", "11:30").frame["v"].tolist() == [10.25, 11.5]
    assert column("2021/03/28 1:30:00 PM GMT+1").frame["v"][0] == pd.Timestamp("2021-03-28 12:30")


def test_hours_and_minutes_are_a_time_but_whole_hours_are_groups(column):
    assert column("0 h", "0 h 30 min", "1h", "1h15m").frame["v"].tolist() == [0, 0.5, 1, 1.25]
    assert column("24h", "48h", "24h").frame["v"].tolist() == ["24h", "48h", "24h"]
