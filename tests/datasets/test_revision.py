"""A table read again keeps its rows, and an excluded row is found wherever it has moved."""

import pytest

from datasets import Reading, load_table, parse_table
from datasets.revision import follow_rows, reread


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("x,y 0,0 1,5 1,6 2,7 2,7", {2: 3, 4: 5}),
        ("x,y 2,7 1,6 2,7 1,5", {2: 2, 4: 3}),
        ("x,y 0.5,NA 1,5 1,6 2,7 2,7", {2: 3, 4: 5}),
        ("y,z,x 6,0,1 7,0,2 7,0,2", {2: 1, 4: 3}),
        ("x,renamed 1,6 1,5 2,7 2,7", {2: 1, 4: 4}),
        ("x,y 1,5 1,60 2,7", {}),
        ("x,y 1,b 1,a 1,c 2,d 2,d", {}),
    ],
)
def test_rows_are_followed_by_their_values_or_not_at_all(text, moved):
    old, new = (parse_table(each.replace(" ", "\n")) for each in ("x,y 1,5 1,6 2,7 2,7", text))
    assert follow_rows([2, 4, 99], old, new) == moved


def test_stored_rows_are_retyped_when_their_file_has_gone(tmp_path):
    (path := tmp_path / "gone.csv").write_text(
        'g;x;day;note;c\n1;0,30000000000000004;25/01/2024;"a\tb";1\n2;;;;<1\n1;1e-300;26/01/2024;=1;3\n'
    )
    old = load_table(path)
    path.unlink()
    new = reread(old, Reading(types={"g": "category"}))
    assert new.frame["g"].tolist() == ["1", "2", "1"] and new.path == path
    assert new.frame.drop(columns="g").equals(old.frame.drop(columns="g")) and new.summary["c"].fault
    assert reread(new, Reading()).frame.equals(old.frame)


def test_a_row_is_followed_through_a_change_of_unit_but_not_into_another_experiment(load):
    old = load("dose,alive\n1,90\n2,70\n4,95\n8,10\n")
    assert follow_rows([3], old, load("dose,alive\n1,90%\n2,70%\n4,95%\n8,10%\n")) == {3: 3}
    assert follow_rows([3], old, load("dose,alive\n1,91\n2,72\n4,40\n8,12\n")) == {}
