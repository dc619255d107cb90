"""What qfr stores is whole, leaves nothing behind, and shows any damage."""

import os
import subprocess
import sys

import numpy as np
import pytest

from qfr import InputError
from qfr._util import limits
from qfr.io import files
from qfr.io.archive import read_arrays, write_arrays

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


@pytest.mark.parametrize("compress", [False, True])
def test_a_flipped_bit_is_refused_or_changes_nothing(compress, tmp_path):
    path, values = tmp_path / "a", np.arange(3.0)
    write_arrays(path, "test", 1, {"name": "Zoë"}, {"values": values}, compress=compress)
    whole, refusals = path.read_bytes(), set()
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        path.unlink()
        path.write_bytes(damaged)
        try:
            with read_arrays(path, "test", 1) as (header, arrays):
                assert (header["name"], arrays["values"].tolist()) == ("Zoë", values.tolist())
        except InputError as error:
            refusals.add(str(error))
    assert refusals == {f"{path}: is no test file, or is damaged"}


@pytest.mark.parametrize(
    ("own", "folder", "names"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        ("0::/docker/1f", "", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/docker/1f",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_the_memory_guard_respects_a_containers_limit(own, folder, names, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(f"1:cpu:/\n{own}\n")
    (group := tmp_path / folder).mkdir(exist_ok=True)
    (group / names[0]).write_text(f"{2**28}\n")
    (group / names[1]).write_text(f"{2**27}\n")
    (group / "memory.stat").write_text(f"anon 5\n{names[2]} 1000\n")
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "_GROUP_MOUNT", tmp_path)
    assert limits.memory_available() == 2**27 + 1000
    with pytest.raises(InputError, match=r"0\.1 GiB is free"):
        limits.require_memory(2**28, "this")
    (group / names[0]).write_text("max\n")
    assert limits.memory_available() > 2**28
