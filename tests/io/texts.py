"""A text as a file whose name says nothing of its format."""


def written(tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    return tmp_path / "file"
