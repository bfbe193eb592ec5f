import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from knotwise import ArgumentError, LogError
from knotwise.logs import limits, read_log

COLUMNS = {"time": [0, 0.5, 1], "pwm": [10, 20, 30], "rpm": [1.5, np.nan, 1.234]}
ROWS = [["Motor test"], [], ["time", "pwm", "rpm"], [0, 10, 1.5], [0.5, "20"], [1, 30, 1.234]]


def check(log):
    assert_array_equal([log.time, log.command, log.output], list(COLUMNS.values()))
    assert log.dt == 0.5


def write_workbook(path, sheets, extra=""):
    """Write the least that is an xlsx file."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationship Id="{{0}}" Type="{kind}/{{1}}" Target="{{2}}"/>'.format
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        root = link("book", "officeDocument", "xl/workbook.xml")
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        names = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        workbook = f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>'
        book.writestr("xl/workbook.xml", workbook)
        links = "".join(link(name, "worksheet", f"worksheets/{name}.xml") for name in sheets)
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            cells = (
                "".join(cell(f"{letter}{n}", v) for letter, v in zip("ABC", row, strict=False))
                for n, row in enumerate(rows, 1)
            )
            data = "".join(f"<row>{row}</row>" for row in cells) + extra
            sheet = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            book.writestr(f"xl/worksheets/{name}.xml", sheet)
    return path


def test_a_workbook_with_one_table_needs_no_sheet(tmp_path):
    check(read_log(write_workbook(tmp_path / "a.XLSX", {"About": [["Ada"]], "Run": ROWS})))


def test_several_tables_need_a_sheet(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", {"One": [*ROWS, [2, "x", 1]], "Two": ROWS})
    check(read_log(path, sheet="two"))
    with pytest.raises(LogError, match=r"One, Two.*sheet="):
        read_log(path)
    with pytest.raises(LogError, match="sheet One, row 7, column pwm: 'x'"):
        read_log(path, sheet="One")


def test_cells_typed_as_text_share_one_notation(tmp_path):
    rows = [["pwm", "rpm"], ["900", "0,5"], ["1.000", 1.234]]
    log = read_log(write_workbook(tmp_path / "a.xlsx", {"Run": rows}))
    assert_array_equal([log.command, log.output], [[900, 1000], [0.5, 1.234]])


def test_a_far_off_cell_is_refused(tmp_path):
    far = '<row><c r="XFD5000"><v>1</v></c></row>'
    with pytest.raises(LogError, match="too large"):
        read_log(write_workbook(tmp_path / "a.xlsx", {"Run": ROWS}, far))


def test_mat_structs(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"meas": COLUMNS, "gain": 3.0}, do_compression=True)
    check(read_log(tmp_path / "a.mat", command="meas.pwm", output="RPM"))


def test_mat_version_7_3(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, values in COLUMNS.items():
            file.create_dataset(name, data=[values]).attrs["MATLAB_class"] = np.bytes_("double")
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    check(read_log(tmp_path / "a.mat"))


def test_npz_and_its_matrices(tmp_path):
    np.savez(tmp_path / "a.npz", **COLUMNS, state=[[1, 2], [3, 4], [5, 6]])
    check(read_log(tmp_path / "a.npz", output="rpm"))
    assert_array_equal(read_log(tmp_path / "a.npz", output="state.2").output, [2, 4, 6])
    assert read_log(tmp_path / "a.npz", output="state").output.shape == (3, 2)


def test_npz_never_unpickles(tmp_path):
    np.savez(tmp_path / "a.npz", pwm=np.array([1, 2], dtype=object), rpm=[1, 2])
    with pytest.raises(LogError, match="pickle"):
        read_log(tmp_path / "a.npz")


def test_small_files_that_unpack_too_far_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARRAY_BYTES", 10**5)
    zeros = {"pwm": np.zeros(10**5), "rpm": np.zeros(10**5)}
    np.savez_compressed(tmp_path / "a.npz", **zeros)
    scipy.io.savemat(tmp_path / "a.mat", {"meas": zeros}, do_compression=True)
    for name in ("a.npz", "a.mat"):
        with pytest.raises(LogError, match="bytes once unpacked"):
            read_log(tmp_path / name)


def test_frames_mappings_and_parquet(tmp_path):
    frame = pd.DataFrame(COLUMNS)
    dates = pd.date_range("2024-01-01", periods=3, freq="500ms", tz="Asia/Tokyo")
    dated = frame.drop(columns="time").set_index(dates)
    for table in (frame, frame.convert_dtypes(), frame.astype(str), frame.set_index("time"), dated):
        table.to_parquet(tmp_path / "a.parquet")
        check(read_log(table))
        check(read_log(tmp_path / "a.parquet"))
    check(read_log(COLUMNS))


def test_signals_of_unequal_length():
    with pytest.raises(LogError, match="pwm has 2, rpm has 3"):
        read_log({"pwm": [1, 2], "rpm": [1, 2, 3]})


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "mat", "npz", "parquet"])
def test_missing_and_damaged_files_are_named(tmp_path, suffix):
    path = tmp_path / f"broken.{suffix}"
    with pytest.raises(LogError, match=f"broken.{suffix}: No such file"):
        read_log(path)
    path.write_bytes(np.random.default_rng(0).bytes(999))
    with pytest.raises(LogError, match=f"broken.{suffix}"):
        read_log(path)


def test_other_sources_are_refused(tmp_path):
    with pytest.raises(LogError, match="folder"):
        read_log(tmp_path)
    with pytest.raises(ArgumentError, match="use Log"):
        read_log(np.zeros((3, 2)))
