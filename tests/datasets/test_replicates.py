import pytest

from datasets import FileError, Project, Reading, load_project, parse_table, replicates, save_project


@pytest.mark.parametrize(
    ("header", "groups"),
    [
        ("dose,Wild 1,Wild 2,Mutant 1,Mutant 2", ["Wild", "Mutant"]),
        ("dose,Wild,,Mutant,", ["Wild", "Mutant"]),
        ("dose,Wild,Wild,Mutant,Mutant", ["Wild", "Mutant"]),
        ("dose,pH 7.4 (1),pH 7.4 (2),pH 7.0_1,pH 7.0_2", ["pH 7.4", "pH 7.0"]),
        ("dose,A_rep1,A_rep2,B_rep1,B_rep2", ["A", "B"]),
    ],
)
def test_replicates_are_stacked_under_their_groups(header, groups, tmp_path):
    text = f"{header}\n0,1,2,3,4\n1,5,6,7,8\n"
    assert replicates(parse_table(text).frame) == "dose"
    save_project(tmp_path / "p.nscope", Project(parse_table(text, Reading(stack="dose")), {}))
    table = load_project(tmp_path / "p.nscope").table
    assert table.reading.arguments() == ["--stack=dose"]
    assert table.frame.to_dict("list") == {
        "dose": [0, 1] * 4,
        "group": [groups[0]] * 4 + [groups[1]] * 4,
        "response": [1, 5, 2, 6, 3, 7, 4, 8],
    }


def test_columns_with_names_of_their_own_are_groups_of_their_own():
    text = "t,pH 7.4,pH 7.0,salt 10\n0,1,2,3\n1,5,6,7\n"
    assert replicates(parse_table(text).frame) is None
    assert list(parse_table(text, Reading(stack="t")).frame.group.unique()) == ["pH 7.4", "pH 7.0", "salt 10"]
    with pytest.raises(FileError, match="no column"):
        parse_table(text, Reading(stack="time"))
