"""From a text file, which may be compressed, to its lines and their words."""

import codecs
import importlib
import os
import re
import zlib
from collections.abc import Iterator
from lzma import LZMAError
from typing import BinaryIO

from qfr._util.limits import require_memory
from qfr.errors import InputError
from qfr.io.tables.cells import SPREADSHEET_ERROR, Row

MAX_TEXT_BYTES = 2**29
#: Control characters within this much of its start show that a file is binary.
HEAD_BYTES = 2**13
CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
#: A cell that is too narrow shows as ####, which is no comment either.
COMMENT = re.compile(rf"\s*(?!{SPREADSHEET_ERROR}|#{{4,}}[,;\t] ?[-\d])(#|%|//)")
#: A comment after numbers has a letter, or a space after # or //, unlike "5 %" and "#2".
REMARK = re.compile(rf"\s(?!{SPREADSHEET_ERROR})(#|%|//)(?![,;|\t])(?=(?<!%) |[^#%/]*?[^\W\d_])")
TOKEN = re.compile(r'[^\s,;|"]+')
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
# Text, its lines, and its cells as Python objects.
_MEMORY_PER_BYTE = 12
_CHUNK = 2**24


def read_text(file: BinaryIO) -> str:
    """The content of a UTF-8 text file."""
    _require_room(os.fstat(file.fileno()).st_size)
    content = bytearray()
    for chunk in unpacked(file, _CHUNK):
        content += chunk
        _require_room(len(content))
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("is UTF-16 text; save it as UTF-8")
    if content[257:262] == b"ustar":
        raise InputError("is a tar archive; unpack it, and give the file inside")
    if b"\0" in content or CONTROL.search(content, 0, HEAD_BYTES):
        raise InputError("is a binary file, in no format that qfr reads for this")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        cause = f"the byte 0x{error.object[error.start]:02x} is not UTF-8"
        raise InputError(f"line {line}: {cause}; save the file as UTF-8") from error


def unpacked(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The file from its start, `size` bytes at a time, with any gzip, bzip2 or xz undone."""
    file.seek(0)
    head, stream = file.read(8), file
    file.seek(0)
    for mark, module in _COMPRESSIONS.items():
        if re.match(mark, head):
            stream = importlib.import_module(module).open(file)
    try:
        while chunk := stream.read(size):
            yield chunk
    except (OSError, EOFError, zlib.error, LZMAError) as error:
        raise InputError(f"is truncated or damaged ({error})") from error


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines as an editor numbers them. str.splitlines would also break at some other marks."""
    return enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)


def has_comment_mark(text: str) -> bool:
    return "#" in text or "%" in text or "//" in text


def tokens(line: str) -> list[str]:
    """A line's words before any comment, for the formats in which no name can stand."""
    if not has_comment_mark(line):
        return TOKEN.findall(line)
    return [] if COMMENT.match(line) else TOKEN.findall(REMARK.split(line, 1)[0])


def token_rows(text: str) -> Iterator[Row]:
    """The `tokens` of each line that has some."""
    return (Row(number, words) for number, line in numbered_lines(text) if (words := tokens(line)))


def _require_room(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"is past the limit of {MAX_TEXT_BYTES >> 20} MiB for a text file")
    require_memory(size * _MEMORY_PER_BYTE, "reading it")
