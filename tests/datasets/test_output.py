"""Writing never loses what was there, and never plants a formula."""

import csv
import errno

import pandas as pd
import pytest

from datasets import FileError, write_csv, write_file


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old.csv").write_bytes(b"old")
    return tmp_path / "old.csv"


def test_a_file_is_replaced_whole(old):
    write_file(old, b"new")
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"new"]


def test_a_full_disk_leaves_the_old_file(old, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(FileError, match="No space left"):
        write_file(old, b"new")
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"old"]


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_the_input_is_protected_even_through_a_link(old, link):
    alias = old.with_name("alias.csv")
    try:
        getattr(alias, link)(old)
    except OSError:
        pytest.skip("links are not allowed here")
    for target in (old, alias):
        with pytest.raises(FileError, match="input file"):
            write_file(target, b"new", protect=[old])
    assert old.read_bytes() == b"old"


def test_a_folder_or_a_missing_one_is_refused(tmp_path):
    for target in (tmp_path, tmp_path / "absent" / "out.csv"):
        with pytest.raises(FileError, match="Cannot write"):
            write_file(target, b"new")


def test_csv_keeps_numbers_and_defuses_text(old):
    write_csv(
        old, pd.DataFrame({"=a": [-0.1 - 0.2, 1e-300], "g": pd.Categorical(["@b", "c"]), "m": [-1, " +d"]})
    )
    assert list(csv.reader(old.read_text().splitlines())) == [
        ["'=a", "g", "m"],
        ["-0.30000000000000004", "'@b", "-1"],
        ["1e-300", "c", "' +d"],
    ]
