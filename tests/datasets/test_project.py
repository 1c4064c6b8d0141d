"""Projects come back exactly, and a bad one gets a clear message."""

import json
import random
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from datasets import FileError, Project, Reading, load_project, parse_table, save_project

TEXT = "Title\nx;g;n;day;c\n0,1;b;1;2024-01-05;1\n;é;2;;<1\n1e-300;;9007199254740993;2024-03-07;3\n"
SPEC = {"model": "linear", "formula": "x ~ n", "bound": {"n": [0.0, None]}, "exclude": [1]}
PATH = np.array([[0.1, np.nan], [np.inf, -0.0]])


def sample():
    runs = [{"verdict": "cycling", "spec": SPEC, "path": PATH, "none": np.empty((0, 2))}]
    return Project(parse_table(TEXT, Reading(decimal=",", types={"g": "category"})), SPEC, runs)


@pytest.fixture
def saved(tmp_path):
    save_project(tmp_path / "work.nscope", sample())
    return tmp_path / "work.nscope"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["project.json"])
    change(manifest)
    copy = path.with_name("changed.nscope")
    with zipfile.ZipFile(copy, "w") as archive:
        for name, data in (members | {"project.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)
    return copy


def test_a_project_comes_back_exactly(saved):
    before, after = sample(), load_project(saved)
    pd.testing.assert_frame_equal(after.table.frame, before.table.frame, check_exact=True)
    assert after.table.frame.attrs == before.table.frame.attrs
    for field in ("name", "path", "reading", "detected", "sheets", "notices", "summary"):
        assert getattr(after.table, field) == getattr(before.table, field)
    assert after.spec == after.runs[0]["spec"] == SPEC
    assert after.runs[0]["path"].tobytes() == PATH.tobytes()
    assert after.runs[0]["none"].shape == (0, 2)


def test_many_levels_come_back_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.project._LEVELS", 4)
    names = [f"é{number}" for number in range(10)]
    table = parse_table("id,x\n" + "".join(f"{name},1.5\n" for name in [*names, "", names[3]]))
    save_project(path := tmp_path / "ids.nscope", Project(table, {}))
    assert load_project(path).table.frame["id"].tolist() == [*names, np.nan, names[3]]
    with pytest.raises(FileError, match="damaged"):
        load_project(rewrite(path, lambda manifest: manifest["table"]["columns"][0]["levels"].append("é9")))


def test_a_project_without_data(tmp_path):
    save_project(tmp_path / "f.nscope", Project(None, {"model": "function", "seed": np.int64(3)}, []))
    project = load_project(tmp_path / "f.nscope")
    assert (project.table, project.spec, project.runs) == (None, {"model": "function", "seed": 3}, [])


def test_version_1_still_opens():
    project = load_project(Path(__file__).with_name("version-1.nscope"))
    frame = project.table.frame
    np.testing.assert_array_equal(frame["x"], [0.1, np.nan, 1e-300])
    np.testing.assert_array_equal(project.runs[0]["path"], PATH)
    assert frame["n"].tolist() == [1, 2, 9007199254740993]
    assert frame["g"][:2].tolist() == ["b", "é"]
    assert frame["day"][2] == pd.Timestamp(2024, 3, 7)
    assert "<1" in project.table.faults["c"]
    assert (project.spec, project.table.reading.decimal) == (SPEC, ",")


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_version_is_saved_as_the_present_one_with_nothing_lost(version, tmp_path):
    old = load_project(Path(__file__).with_name(f"version-{version}.nscope"))
    assert old.view == {} and old.runs
    save_project(tmp_path / "new.nscope", replace(old, view={"log_x": True}))
    new = load_project(tmp_path / "new.nscope")
    assert new.table.frame.equals(old.table.frame) and new.table.summary == old.table.summary
    assert (new.spec, new.view) == (old.spec, {"log_x": True})
    np.testing.assert_equal(new.runs, old.runs)


def test_a_project_never_replaces_its_own_data(load):
    table = load("x,y\n1,2\n")
    with pytest.raises(FileError, match="input file"):
        save_project(table.path, Project(table, SPEC, []))


def test_a_newer_version_asks_for_an_upgrade(saved):
    with pytest.raises(FileError, match=r"newer .* Upgrade"):
        load_project(rewrite(saved, lambda manifest: manifest.update(version=4)))


@pytest.mark.parametrize(
    "change", [{"dtype": "|O"}, {"shape": [10**12]}, {"file": "arrays/1"}, {"name": "g"}]
)
def test_a_forged_column_is_refused(saved, change):
    with pytest.raises(FileError, match="damaged"):
        load_project(rewrite(saved, lambda manifest: manifest["table"]["columns"][0].update(change)))


def test_a_zip_bomb_is_refused(saved):
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("project.json", b" " * 30_000_000)
    with pytest.raises(FileError, match="limit"):
        load_project(saved)


def test_damage_is_refused_or_harmless(saved):
    original, rng, expected, refused = saved.read_bytes(), random.Random(0), sample().table.frame, 0
    for trial in range(300):
        data, at = bytearray(original), rng.randrange(len(original))
        data[at] ^= 1 << rng.randrange(8)
        saved.write_bytes(data if trial % 5 else data[:at])
        try:
            assert load_project(saved).table.frame.equals(expected)
        except FileError:
            refused += 1
    assert refused > 200


def test_a_mangled_manifest_gives_a_project_or_a_clear_error(saved):
    rng, refused = random.Random(0), 0

    def mangle(node):
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if node[key] and isinstance(node[key], dict | list) and rng.random() < 0.8:
            mangle(node[key])
        else:
            node[key] = rng.choice([None, -1, 1e400, "", "x", [], {}, [[]], True])

    for _ in range(300):
        try:
            assert isinstance(load_project(rewrite(saved, mangle)).spec, dict)
        except FileError:
            refused += 1
    assert refused > 100
