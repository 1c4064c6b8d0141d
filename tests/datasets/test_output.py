"""Writing never loses what was there, and never plants a formula."""

import csv
import errno
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from datasets import FileError, delimited, write_file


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


def test_csv_keeps_numbers_and_defuses_text():
    text = delimited(
        pd.DataFrame({"=a": [-0.1 - 0.2, 1e-300], "g": pd.Categorical(["@b", "c"]), "m": [-1, " +d"]})
    )
    assert list(csv.reader(text.splitlines())) == [
        ["'=a", "g", "m"],
        ["-0.30000000000000004", "'@b", "-1"],
        ["1e-300", "c", "' +d"],
    ]


@pytest.mark.parametrize("nameless", [False, True])
def test_a_killed_save_leaves_no_draft_for_good(old, nameless):
    if nameless and sys.platform != "linux":
        pytest.skip("only Linux has files without names")
    script = (
        "import os, sys; from datasets import output\n"
        f"if not {nameless}: output.DESCRIPTORS /= 'absent'\n"
        "with output.replacing(sys.argv[1]) as file: file.write(b'half'); file.flush(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, old], cwd=Path(__file__).parents[2]).returncode == 9
    assert old.read_bytes() == b"old" and len(list(old.parent.iterdir())) == (1 if nameless else 2)
    write_file(old, b"new")
    assert list(old.parent.iterdir()) == [old]
