import os
from pathlib import Path

import pytest

import knotwise as kw
from knotwise._core import files

MODEL = Path(__file__).parent / "version_1" / "actuator.json"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_model_that_windows_saved_again_is_the_same(tmp_path, encoding):
    path = tmp_path / "model.json"
    path.write_text(MODEL.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    assert files.document(kw.load(path)) == files.document(kw.load(MODEL))


def test_what_is_too_large_is_neither_loaded_nor_saved(tmp_path, monkeypatch):
    model = kw.load(MODEL)
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(kw.FileError, match="MiB"):
        kw.load(MODEL)
    with pytest.raises(kw.FileError, match="MiB"):
        model.save(tmp_path / "model.json")


def test_deep_nesting_is_refused(tmp_path):
    (tmp_path / "deep.json").write_text('{"a":' + "[" * 100_000)
    with pytest.raises(kw.FileError, match="damaged"):
        kw.load(tmp_path / "deep.json")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.json")
    with pytest.raises(kw.FileError, match="pipe or device"):
        kw.load(tmp_path / "pipe.json")
