"""From a file's bytes to a stream of valid UTF-8."""

import codecs
from collections.abc import Iterable, Iterator
from typing import IO

from tokcore.errors import TokcoreError
from tokcore.operations.corpus.read.report import FileReading, NotTextError
from tokcore.text import clean

CHUNK = 1 << 20
_UTF8 = "UTF-8"
# Rarer ones often fit a file's start as well as these do, and then garble the rest.
_IN_USE = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso8859-2", "mac-roman"),
)


def utf8_chunks(stream: IO[bytes], reading: FileReading) -> Iterator[bytes]:
    """No chunk is empty or ends inside a character or a CRLF. A byte-order mark is left out."""
    data = stream.read(CHUNK)
    if not data:
        return
    encoding = reading.report.encoding = reading.options.encoding or _detect(data)
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    decoder = codecs.getincrementaldecoder(encoding)()
    offset, line, held = 0, 1, b""
    while data:
        following, pending = stream.read(CHUNK), decoder.getstate()[0]
        try:
            text = decoder.decode(data, final=not following)
        except UnicodeError as error:
            start = error.start if isinstance(error, UnicodeDecodeError) else 0
            line += (pending + data)[:start].decode(encoding, "ignore").count("\n")
            raise TokcoreError(
                f"{reading.at(line)} is not valid {encoding} "
                f"(at byte {offset - len(pending) + start:,}). "
                "Name the file's encoding (--encoding), or save it as UTF-8."
            ) from None
        if is_utf8:  # the same bytes, which saves encoding them again
            chunk = (pending + data)[: len(pending) + len(data) - len(decoder.getstate()[0])]
        else:
            text, replaced = clean(text)
            reading.report.surrogates += replaced
            chunk = text.encode()
        chunk, held = held + (chunk if offset else chunk.removeprefix(codecs.BOM_UTF8)), b""
        if following:
            line += chunk.count(b"\n")
            if chunk.endswith(b"\r"):
                chunk, held = chunk[:-1], b"\r"
        if chunk:
            reading.hold(len(chunk))
            yield chunk
        offset, data = offset + len(data), following


def _detect(head: bytes) -> str:
    if _is_utf8(head):
        return _UTF8
    import chardet

    encoding = chardet.detect(
        head, max_bytes=len(head), prefer_superset=True, include_encodings=_IN_USE
    )["encoding"]
    # chardet takes some compiled files for UTF-16, in which text never has such a run of NULs.
    if encoding is None or (b"\0\0\0" in head and not encoding.lower().startswith("utf-32")):
        raise NotTextError("not text")
    return encoding


def _is_utf8(head: bytes) -> bool:
    """Also with a few bad bytes: they must be an error, since a guess would garble all the rest."""
    # UTF-16 without a mark can be valid UTF-8 too, with a NUL after every letter.
    if b"\0" in head and head.count(0) > max(3, len(head) // 5):
        return False
    text, used = codecs.utf_8_decode(head, "ignore", len(head) < CHUNK)
    bad = used - len(text.encode())
    return not bad or bad < len(text) - len(text.encode("ascii", "ignore"))


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, in blocks that end where a line does."""
    parts: list[bytes] = []
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r") + 1
        if end:
            yield b"".join([*parts, chunk[:end]])
            parts = []
        parts.append(chunk[end:])
    if any(parts):
        yield b"".join(parts)


def unix_line_ends(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
