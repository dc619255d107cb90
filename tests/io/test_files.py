import os
import subprocess
import sys

import pytest

import qfr
from qfr import InputError
from qfr.io import files
from qfr.io.files import shown_name


@pytest.mark.parametrize("name", ["M\udcfcller", "two\nlines"])
def test_a_name_that_cannot_be_a_label_is_refused_in_one_line(name):
    with pytest.raises(qfr.InputError, match=r"\Athe name .*; rename it\Z"):
        shown_name(name)


KILLED = """
import os, sys
from qfr.io import files
if sys.argv[2] == "named":
    files._unnamed_file = lambda folder: None
with files.replacing(sys.argv[1]) as file:
    file.write(b"pictures")
    file.flush()
    os._exit(9)
"""


@pytest.mark.parametrize("kind", ["unnamed", "named"])
def test_a_killed_save_leaves_no_pictures_behind(kind, tmp_path):
    files.write_text(path := tmp_path / "gallery", "old")
    assert subprocess.run([sys.executable, "-c", KILLED, path, kind]).returncode == 9
    assert path.read_text() == "old"
    hidden = kind == "named" or not (unnamed := files._unnamed_file(tmp_path)) or unnamed.close()
    assert len(list(tmp_path.iterdir())) == (2 if hidden else 1)
    (tmp_path / f".{'0' * 32}.partial").touch()
    files.write_text(path, "new")
    assert list(tmp_path.iterdir()) == [path]


def test_a_save_in_progress_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_unnamed_file", lambda folder: None)
    files.write_text(path := tmp_path / "a", "old")
    with files.replacing(path) as file:
        files.write_text(path, "between")
        file.write(b"last")
    assert path.read_text() == "last"


def test_permissions_are_kept_and_respected(tmp_path, monkeypatch):
    files.write_text(path := tmp_path / "a", "old")
    path.chmod(0o600)
    monkeypatch.setattr(os, "link", lambda *_, **__: os.stat(tmp_path / "no hard links"))  # noqa: PTH116
    files.write_text(path, "private")
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        files.write_text(path, "new")
    assert path.read_text() == "private"


def test_a_pipe_is_never_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        files.write_text(pipe, "text")
    assert pipe.is_fifo()


def test_a_link_into_a_missing_folder_is_refused_before_the_work(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "gone" / "file")
    with pytest.raises(InputError, match="gone does not exist"):
        files.require_writable(link)
