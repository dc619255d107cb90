"""Reading a text file, which may be compressed, and finding its lines, comments and words."""

import bz2
import gzip
import lzma
import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from qfr._util.limits import require_memory
from qfr.errors import InputError
from qfr.io.files import library_errors
from qfr.io.tables.cells import LETTER, SPREADSHEET_ERROR, Row

#: The limit that the manual states. Reading so much takes 6 GiB of memory.
MAX_TEXT_BYTES = 2**29
#: A file's format is told from this much of its start. HDF5's signature may be 4 KiB in.
HEAD_BYTES = 2**13
# The memory that each byte of text takes, once its lines and cells are Python objects too.
_MEMORY_PER_BYTE = 12
# A pattern for the first bytes of a compressed file, and the module that unpacks it.
_COMPRESSIONS = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}

#: The start of a comment line: #, % or //, unless it is a spreadsheet's #DIV/0! or ####.
COMMENT = re.compile(rf"\s*(?!{SPREADSHEET_ERROR}|#{{4,}}[,;\t] ?[-\d])(#|%|//)")
#: The start of a comment after data. "5 %" and "Team #2" have none.
TRAILING_COMMENT = re.compile(
    rf"\s(?!{SPREADSHEET_ERROR})(#|%|//)"  # a space, and a comment's mark
    r"(?![,;|\t])"  # which does not end a cell,
    rf"(?=(?<!%) |[^#%/]*?{LETTER})"  # and is followed by a space (unless it is %) or some letter
)
#: A word or number between any of the usual delimiters.
TOKEN = re.compile(r'[^\s,;|"]+')


def read_text(file: BinaryIO) -> str:
    """The content of a UTF-8 text file, with every line ending as \\n."""
    require_text_size(os.fstat(file.fileno()).st_size)
    content, stream = bytearray(), _unpacked(file)
    with library_errors("file"):
        # A piece at a time, as a compressed file does not tell its size.
        while piece := stream.read(2**24):
            content += piece
            require_text_size(len(content))
    if b"\0" in content:
        raise InputError(
            "is a binary file, in no format that qfr reads for this (save UTF-16 text as UTF-8, "
            "and unpack a tar archive)"
        )
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        cause = f"the byte 0x{error.object[error.start]:02x} is not UTF-8"
        raise InputError(f"line {line}: {cause}; save the file as UTF-8") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_head(file: BinaryIO) -> str:
    """The start of a file, unpacked, in which to look for the signs of a text format."""
    with library_errors("file"):
        return _unpacked(file).read(HEAD_BYTES).decode("latin-1")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines as an editor numbers them. str.splitlines would also break at some other marks."""
    return enumerate(text.split("\n"), 1)


def has_comment_mark(line: str) -> bool:
    """A quick test, which spares most lines the slow patterns for comments."""
    return "#" in line or "%" in line or "//" in line


def before_comment(line: str) -> str:
    return TRAILING_COMMENT.split(line, 1)[0]


def tokens(line: str) -> list[str]:
    """A line's words and numbers before any comment. Not for lines that hold users' names."""
    if not has_comment_mark(line):
        return TOKEN.findall(line)
    return [] if COMMENT.match(line) else TOKEN.findall(before_comment(line))


def token_rows(text: str) -> Iterator[Row]:
    """The `tokens` of each line that has some."""
    return (Row(number, words) for number, line in numbered_lines(text) if (words := tokens(line)))


def _unpacked(file: BinaryIO) -> Any:
    """The file at its start, with any compression undone."""
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    for signature, module in _COMPRESSIONS.items():
        if re.match(signature, start):
            return module.open(file)
    return file


def require_text_size(size: int) -> None:
    """Refuse unpacked text of `size` bytes if it is past the limit, or would not fit in memory."""
    if size > MAX_TEXT_BYTES:
        raise InputError(f"is past the limit of {MAX_TEXT_BYTES >> 20} MiB of text")
    require_memory(size * _MEMORY_PER_BYTE, "reading it")
