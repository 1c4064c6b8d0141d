"""Files as a whole: encodings, workbooks, limits, large files, and input that is no table."""

import argparse
import datetime
import gzip
import random
import struct
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from datasets import FileError, Reading, add_reading_flags, load_table, parse_table, read_table


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(load, encoding):
    table = load("durée (µs),lieu\n1,Zürich\n2,€\n".encode(encoding))
    assert table.frame.to_dict("list") == {"durée (µs)": [1, 2], "lieu": ["Zürich", "€"]}
    assert (
        load("durée,y\n1,2\n".encode(encoding), encoding=table.detected.encoding).frame.columns[0] == "durée"
    )


def test_a_given_encoding(load):
    assert load("čas,y\n1,2\n".encode("cp1250"), encoding="cp1250").frame.columns[0] == "čas"
    for wrong in ("utf-8", "klingon", "zip"):
        with pytest.raises(FileError, match="--encoding"):
            load("čas,y\n1,2\n".encode("cp1250"), encoding=wrong)


@pytest.mark.parametrize(
    ("content", "word"),
    [
        (b"", "empty"),
        (b" \n,,\n", "empty"),
        (b"x,y\n", "no rows"),
        (b"%PDF-1.7\n1 0 obj", "PDF"),
        (b"$FL2@(#) SPSS DATA FILE", "SPSS"),
        (gzip.compress(b"X\n\0\0\0\3"), "R data"),
        (gzip.compress(b"x,y\n1,2\n")[:-9], "damaged"),
        (b"PK\x03\x04 and so on", "not a table"),
        (bytes(range(256)) * 9, "not a table"),
        (b'[{"x": 1, "y": 2}]', "JSON"),
        (b"<!DOCTYPE html>\n<p>1,2</p>", "web page"),
        pytest.param((b"1," * 5000 + b"1\n") * 3, "limit of 5,000 columns", id="wide"),
        pytest.param((b"1 " * 5000 + b"1\n") * 3, "limit of 5,000 columns", id="wide with spaces"),
        pytest.param(b"a" * 5_000_000, "limit", id="one word"),
        pytest.param(b"1," * 3_000_000, "limit", id="one line"),
        pytest.param(
            b"x,y\n" + b"1,2\n" * 200 + b'"3,4\n' + b"5,6\n" * 50_000,
            "Line 202 .* quotation",
            id="open quote",
        ),
        pytest.param(b"a," * 999 + b"a\n" + b"1,2\n" * 50_000, "limit", id="short lines"),
    ],
)
def test_what_is_no_table_is_refused(load, content, word):
    with pytest.raises(FileError, match=f"table.csv: .*{word}"):
        load(content)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(FileError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(FileError, match="folder"):
        read_table(tmp_path)


def test_a_file_over_the_size_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr("datasets.errors.MAX_BYTES", 10)
    with pytest.raises(FileError, match="limit of 2 GB"):
        load("x,y\n1,2\n3,4\n")


def test_the_widest_table_is_read(load):
    header = ",".join(f"c{i}" for i in range(5000))
    assert load(header + ("\n" + "1.5," * 4999 + "2") * 2).frame.shape == (2, 5000)


@pytest.mark.usefixtures("small_chunks")
class TestManyChunks:
    TEXT = "x,g,y\n" + "".join(f'{i},"a\nb{i % 3}",{i}.5\n' for i in range(500))

    def test_rows_keep_their_order_and_late_accents_are_decoded(self, load):
        table = load((self.TEXT + "500,é,500.5\n\nSource: me\n").encode("cp1252"))
        assert table.frame["x"].tolist() == list(range(501))
        assert table.frame["g"].cat.categories.tolist() == ["a\nb0", "a\nb1", "a\nb2", "é"]
        assert table.detected.encoding == "cp1252"

    def test_late_faults_name_their_line(self, load):
        assert "line 802," in load(self.TEXT.replace("400.5", "oops")).summary["y"].fault
        with pytest.raises(FileError, match="Line 802 has 4 cells"):
            load(self.TEXT.replace("400.5", "400,5"))

    def test_progress_rises_to_one_and_can_cancel(self, load):
        path, seen = load(self.TEXT).path, []
        load_table(path, progress=seen.append)
        assert seen == sorted(seen)
        assert len(set(seen)) > 10
        assert seen[-1] == 1

        def cancel(fraction):
            if fraction > 0.3:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            load_table(path, progress=cancel)


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "About"
    book.active.append(["Collected in spring"])
    sheet = book.create_sheet("Runs")
    rows = [["Plate 4"], [], ["when", "x", "y"], [datetime.date(2024, 2, 1), 0.1234567890123456, 3]]
    rows += [[datetime.datetime(2024, 3, 2, 10, 30), 1.234, "<1"], [datetime.date(2024, 4, 3), None, 5]]
    for row in [[], *rows]:
        sheet.append([None, *row])
    book.create_sheet("More").append([1.5, 2])
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def saved_sheet(path, **columns):
    book = openpyxl.Workbook()
    for row in (list(columns), *zip(*columns.values(), strict=True)):
        book.active.append(row)
    book.save(path)
    return path


def test_text_such_as_1_250_in_a_workbook_is_not_guessed(tmp_path):
    path = saved_sheet(tmp_path / "book.xlsx", typed=["1.250", "980"], true=[1.125, 2.5])
    table = load_table(path)
    assert 'line 2, column "typed" has "1.250"' in table.summary["typed"].fault
    assert table.frame["true"].tolist() == [1.125, 2.5]
    for decimal, first in ((".", 1.25), (",", 1250)):
        frame = load_table(path, Reading(decimal=decimal)).frame
        assert frame.to_dict("list") == {"typed": [first, 980], "true": [1.125, 2.5]}


def test_text_with_decimal_commas_leaves_a_workbooks_true_numbers_alone(tmp_path):
    path = saved_sheet(tmp_path / "book.xlsx", typed=["1,5", "2,25"], true=[1.125, 2.375])
    assert load_table(path).frame.to_dict("list") == {"typed": [1.5, 2.25], "true": [1.125, 2.375]}


def test_a_workbook_opens_on_its_first_sheet_of_data(workbook):
    table = load_table(workbook)
    assert (table.sheets, table.detected.sheet, table.detected.header_row) == (
        ("About", "Runs", "More"),
        "Runs",
        4,
    )
    assert table.frame["x"].fillna(0).tolist() == [0.1234567890123456, 1.234, 0]
    assert table.frame["when"][1] == pd.Timestamp(2024, 3, 2, 10, 30)
    assert 'line 6, column "y" has "<1"' in table.summary["y"].fault


def test_choosing_a_sheet(workbook):
    assert read_table(workbook, sheet="more").to_dict("list") == {"V1": [1.5], "V2": [2]}
    with pytest.raises(FileError, match='"About", "Runs", "More"'):
        read_table(workbook, sheet="Other")


def test_cells_merged_downwards_count_in_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [[]] * 4 + [
        [None, None, *row] for row in [("dose", "y"), (1, 5), (None, 6), (2, 8), (None, 9)]
    ]:
        book.active.append(row)
    book.active.append([None, None, 3, 10])
    for cells in ("C6:C7", "C10:C11", "D10:D11"):
        book.active.merge_cells(cells)
    book.active["C12"], book.active["D12"] = 4, 12
    book.save(tmp_path / "merged.xlsx")
    table = load_table(tmp_path / "merged.xlsx")
    assert table.frame.fillna(0).to_dict("list") == {"dose": [1, 1, 2, 0, 3, 4], "y": [5, 6, 8, 9, 10, 12]}
    assert "from lines 6, 10" in table.notices[0]


@pytest.mark.parametrize("name", ["plate.xls", "plate.ods"])
def test_other_kinds_of_workbook(name):
    table = load_table(Path(__file__).with_name(name))
    assert table.frame.to_dict("list") == {
        "day": [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 3, 2)],
        "site": ["süd", "west"],
        "y": [0.1234567890123456, -3],
    }
    assert (table.detected.sheet, table.detected.header_row) == ("Plate", 3)


def test_a_far_off_cell_does_not_exhaust_the_memory(workbook):
    book = openpyxl.load_workbook(workbook)
    book["Runs"]["XFD1048576"] = 1
    book.save(workbook)
    with pytest.raises(FileError, match="limit"):
        read_table(workbook)


def test_a_far_off_cell_on_another_sheet_does_no_harm(workbook):
    book = openpyxl.load_workbook(workbook)
    book["More"]["XFD1048576"] = 1
    book.save(workbook)
    assert len(read_table(workbook)) == 3


def open_document(path, rows):
    names = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {names}><office:body><office:spreadsheet><table:table table:name="S">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return path


def cell(value, more=""):
    return f'<table:table-cell office:value-type="float" office:value="{value}" {more}/>'


def test_cells_merged_downwards_in_an_open_document(tmp_path):
    tall, covered = 'table:number-rows-spanned="2"', "<table:covered-table-cell/>"
    rows = [cell(1, tall) + cell(5), covered + cell(6), cell(2) + cell(8)]
    assert read_table(open_document(tmp_path / "m.ods", rows))["V1"].tolist() == [1, 1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not limit a process's memory.")
def test_a_small_workbook_that_asks_for_gigabytes_is_refused(tmp_path):
    text = f'office:value-type="string" office:string-value="{"a" * 400_000}"'
    path = open_document(
        tmp_path / "big.ods", [f'<table:table-cell {text} table:number-columns-repeated="4000"/>']
    )
    with pytest.raises(FileError, match="limit of memory"):
        read_table(path)


def test_percentages_and_elapsed_times_are_the_same_from_a_workbook_and_a_paste(tmp_path):
    times = [datetime.timedelta(hours=hours) for hours in (0.5, 36)]
    book = read_table(saved_sheet(tmp_path / "book.xlsx", t=times, share=[0.5, 0.071]))
    pasted = parse_table("t\tshare\n0:30:00\t50%\n36:00:00\t7.1%\n").frame
    assert book.to_dict("list") == pasted.to_dict("list") == {"t": [0.5, 36], "share": [0.5, 0.071]}


def test_compressed_files_open(load, tmp_path):
    assert load(gzip.compress(b"x,y\n1,2\n")).frame.to_dict("list") == {"x": [1], "y": [2]}
    with zipfile.ZipFile(path := tmp_path / "portal.zip", "w") as archive:
        archive.writestr("about.csv", "a,b\n1,2\n")
        archive.writestr("data.csv", "x,y\n1,2\n3,5\n")
        archive.writestr("LICENSE.txt", "You may use these data, with credit.")
    assert read_table(path).columns.tolist() == ["x", "y"]
    assert read_table(path, sheet="about.csv").columns.tolist() == ["a", "b"]


def test_a_stata_file_keeps_its_types_and_the_order_of_its_levels(tmp_path):
    grade = pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True)
    saved = pd.DataFrame({"zip": ["01", "NA", "7"], "grade": grade, "y": [0.1, 1.250, 3]})
    saved.to_stata(tmp_path / "survey.dta", write_index=False)
    frame = read_table(tmp_path / "survey.dta")
    assert frame.to_dict("list") == saved.to_dict("list")
    assert frame["grade"].cat.categories.tolist() == ["low", "high"]


def test_a_zero_in_a_sas_transport_file_is_zero(load):
    def header(name, counts="0" * 30):
        return f"HEADER RECORD*******{name:8}HEADER RECORD!!!!!!!{counts}  "

    day = "04MAR21:10:11:12"
    head = header("LIBRARY") + f"{'SAS     SAS     SASLIB':64}{day}{day:80}"
    head += header("MEMBER", "000000000000000001600000000140") + header("DSCRPTR")
    head += f"{'SAS     DEMO    SASDATA':64}{day}{day:80}" + header("NAMESTR", f"{1:010}{0:020}")
    variable = struct.pack(">4h8s", 1, 0, 8, 1, b"DOSE    ").ljust(160, b"\0")
    zero_and_one = bytes(8) + b"\x41\x10" + bytes(6)
    table = load(head.encode() + variable + header("OBS").encode() + zero_and_one.ljust(80))
    assert table.frame["DOSE"].tolist() == [0, 1]


def test_a_day_or_more_in_an_open_document_is_an_elapsed_time(tmp_path):
    time = '<table:table-cell office:value-type="time" office:time-value="PT{}H30M00S"/>'
    rows = [time.format(hours) + cell(hours) for hours in ("00", "12", "36")]
    assert read_table(open_document(tmp_path / "t.ods", rows))["V1"].tolist() == [0.5, 12.5, 36.5]


def test_a_packed_spectrum_is_refused_by_name(load):
    with pytest.raises(FileError, match="JCAMP-DX"):
        load("##TITLE=a\n##XYDATA=(X++(Y..Y))\n400 11 13 17\n403 30 28 20\n##END=\n")


def test_a_damaged_workbook_gives_a_table_or_a_clear_error(workbook):
    original, rng, refused = workbook.read_bytes(), random.Random(0), 0
    for _ in range(25):
        data = bytearray(original)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        workbook.write_bytes(data)
        refused += 1
        with suppress(FileError):
            refused -= not read_table(workbook).empty
    assert 0 < refused < 25


def test_flags_round_trip():
    parser = argparse.ArgumentParser()
    add_reading_flags(parser)
    reading = Reading(
        "\t", ",", 0, "cp1250", "-2024", "dmy", {"-a=b": "date", "y": "number"}, 2, 5, 9, ["-9"], 1930
    )
    assert Reading.from_flags(parser.parse_args(reading.arguments())) == reading
    assert Reading.from_flags(parser.parse_args([])) == Reading()


@pytest.mark.parametrize(
    "overrides",
    [{"separator": "ab"}, {"decimal": ";"}, {"header_row": -1}, {"date_order": "x"}, {"types": {"x": "int"}}],
)
def test_a_senseless_override_is_refused(overrides):
    with pytest.raises(FileError):
        Reading(**overrides)


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, datasets; print({'numpy', 'pandas', 'bs4'} & set(sys.modules))"
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).strip() == "set()"
