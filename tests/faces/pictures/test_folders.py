import os
from pathlib import Path

import numpy as np
import pytest

import qfr
from qfr.faces import read_faces


def folder_of(tmp_path, *names):
    for name in names:
        path = tmp_path / "faces" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, np.eye(4))
    return tmp_path / "faces"


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        ("alice_1 alice_2 bob_1", "alice alice bob"),
        ("alice alice(2) bob1 bob2", "alice alice bob bob"),
        ("alice-1 alice-2", "alice alice"),
        ("person_1 person_2", "person_1 person_2"),
        ("s1 s2 7 8", "7 8 s1 s2"),
        ("s1_1 s1_2 s2_1 s2_2", "s1 s1 s2 s2"),
    ],
)
def test_numbered_files(files, labels, tmp_path):
    assert sorted(read_faces(folder_of(tmp_path, *files.split())).labels) == labels.split()


@pytest.mark.parametrize(
    "text",
    [
        "a.npy,Zoë\nsub/b.npy,007\n",
        "Name;Filename;Age\nZoë;a.npy;3\n\n007;sub\\b.npy;4\n",
        "who\twhere\nZoë\ta.npy\n007\tsub/b.npy\n",
        ",file,label\n0,a.npy,Zoë\n1,sub/b.npy,007\n",
    ],
)
def test_labels_from_a_table(text, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    faces = read_faces(folder_of(tmp_path, "a", "sub/b"), labels=tmp_path / "labels.csv")
    assert (faces.labels, [path.name for path in faces.paths]) == (
        ["Zoë", "007"],
        ["a.npy", "b.npy"],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [("a.npy,x\nc.npy,y", "line 2: there is no file"), ("a.npy,x\na.npy,y", "two people")],
)
def test_bad_tables(text, message, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(qfr.InputError, match=message):
        read_faces(folder_of(tmp_path, "a"), labels=tmp_path / "labels.csv")


@pytest.mark.parametrize("name", [os.fsdecode(b"M\xfcller"), "two\nlines"])
def test_names_that_cannot_be_shown(name, tmp_path):
    with pytest.raises(qfr.InputError, match=r"^the name .*; rename it$"):
        read_faces(folder_of(tmp_path, "ann/1", f"{name}/1"))


def test_a_link_that_loops(tmp_path):
    folder = folder_of(tmp_path, "ann/1")
    Path(folder / "ann/again").symlink_to(folder / "ann")
    with pytest.raises(qfr.InputError, match="links"):
        read_faces(folder)
