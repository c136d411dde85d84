"""From a file to its unpacked bytes or its text, within the limits on uploads."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import IO

from tokcore import limits
from tokcore.errors import TokcoreError
from tokcore.reading.containers import UploadBudget, decompressed
from tokcore.reading.files import CHUNK, File
from tokcore.reading.options import Options, QuestionError
from tokcore.reading.report import ReadingReport
from tokcore.text import clean
from tokcore.wording import function, option

# Rarer ones often fit a file's start as well as these do, and then garble the rest.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso8859-2", "mac-roman"),
)
# UTF-16 can be valid UTF-8 too, with one of these control bytes beside each letter.
_HALVES_OF_UTF16 = bytes([*range(0x07), 0x0E, 0x0F, 0x10])
_ALWAYS_TEXT = ("txt", "csv", "tsv", "json", "jsonl")
_RECORD_ADVICE = (
    "Split it into shorter documents, as in JSON Lines, or count it from a path"
    + function("stats")
    + "."
)
_ENCODING_ADVICE = "Name the file's encoding" + option("encoding") + ", or save it as UTF-8."
SKIPPING_ADVICE = " Or skip such files" + option("skip_malformed", True) + "."


class MalformedError(TokcoreError):
    """A record cannot be read. The user may choose to skip such records."""


class SkippedFileError(TokcoreError):
    """A file has nothing to count. The message is the reason, for the report."""


def check_record(size: int, name: str) -> None:
    """Refuse too long a record: a small upload can unpack to one that would fill the memory."""
    limits.RECORD_MB.check(size / limits.MB, f"One record of {name}", _RECORD_ADVICE)


@dataclass
class FileReading:
    """One file in one pass: what a format's reader reads from, and reports to."""

    file: File
    options: Options
    report: ReadingReport
    budget: UploadBudget | None  # only an upload has one
    closing: ExitStack = field(default_factory=ExitStack)  # whoever made this closes it
    raw: IO[bytes] | None = None  # as stored, so its position shows the progress
    held: int = 0  # bytes that were read since rows were last handed on
    as_stored: bool = False  # so it is not unpacked, and keeps a byte-order mark

    def open(self) -> IO[bytes]:
        """Return the unpacked bytes, from the start."""
        self.raw, self.held = self.closing.enter_context(self.file.open()), 0
        return self.raw if self.as_stored else decompressed(self.raw)

    def open_seekable(self) -> IO[bytes]:
        """Return the bytes for reading out of order. A packed file is unpacked into memory."""
        if not self.file.size:
            raise SkippedFileError("empty")
        stream = self.open()
        if stream is self.raw and not self.file.zipped:
            return stream
        whole = io.BytesIO()
        while data := stream.read(CHUNK):
            whole.write(data)
            if self.budget:
                self.budget.check_piece(whole.tell())
        whole.seek(0)
        return whole

    def text(self) -> Iterator[str]:
        """Yield the text without a byte-order mark. No chunk is empty or ends inside a CRLF."""
        read = partial(self.open().read, CHUNK)
        head = read()
        encoding = self.report.encoding = self.options.encoding or _detect(head, self.file)
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), False)
        offset, line = 0, 1
        for data in chain([head], iter(read, b""), [b""]):
            self.hold(len(data))
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeDecodeError as error:
                line += error.object[: error.start].decode(encoding, "ignore").count("\n")
                raise TokcoreError(
                    f"{self.at(line)} is not valid {encoding} "
                    f"(at byte {offset + len(data) - len(error.object) + error.start:,}). "
                    + _ENCODING_ADVICE
                ) from None
            if self.options.encoding:  # UTF-7, for one, can hold lone surrogates
                text, replaced = clean(text)
                self.report.surrogates += replaced
            if text := text if offset or self.as_stored else text.removeprefix("\ufeff"):
                yield text
            offset, line = offset + len(data), line + text.count("\n")

    def utf8(self) -> Iterable[bytes]:
        """Return the chunks of `text` as UTF-8, which most small files are as they are stored."""
        if self.as_stored and self.file.size < CHUNK and not self.options.encoding:
            data = self.open().read()
            if len(data) < CHUNK and _is_plainly_utf8(data):
                self.report.encoding = "UTF-8"
                return [data] if data else []
        return map(str.encode, self.text())

    def hold(self, size: int) -> None:
        self.held += size
        if self.budget:
            check_record(self.held, self.file.name)

    def at(self, line: int) -> str:
        return f"{self.file.name}, line {line}"

    def malformed(self, line: int, cause: str) -> None:
        """Raise an error for this record or, if the user chose to skip such records, report it.

        Among conversations it is only one more that cannot be read.
        """
        if self.options.conversation_column:
            self.report.malformed.append((int(line), cause))
            return
        if not self.options.skip_malformed:
            advice = "Correct it, or skip malformed records" + option("skip_malformed", True) + "."
            raise MalformedError(f"{self.at(line)}: {cause}. " + advice)
        self.report.skip("record", "malformed", f"{self.at(line)}: {cause}")


def _is_plainly_utf8(head: bytes) -> bool:
    """Return whether a file that starts with these bytes, a chunk at most, needs no detection.

    chardet would take a log with colour codes for binary, and triple the time for a source tree.
    """
    try:
        codecs.utf_8_decode(head, "strict", len(head) < CHUNK)
    except UnicodeDecodeError:
        return False
    return not any(half in head for half in _HALVES_OF_UTF16)


def _detect(head: bytes, file: File) -> str:
    """Return the encoding of a file that starts with these bytes, or ask if chardet is unsure."""
    if _is_plainly_utf8(head):
        return "UTF-8"
    import chardet

    guess = chardet.detect(
        head, max_bytes=CHUNK, prefer_superset=True, include_encodings=_ENCODINGS
    )
    encoding = guess["encoding"]
    question = f"Which encoding is {file.name} in"
    advice = _ENCODING_ADVICE + SKIPPING_ADVICE
    # chardet takes some compiled files for UTF-16, in which text never has such a run of NULs.
    if encoding is None or (b"\0\0\0" in head and not encoding.lower().startswith("utf-32")):
        if file.extension in _ALWAYS_TEXT:
            raise QuestionError(f"{question}, if it is text at all? " + advice)
        raise SkippedFileError("not text")
    if encoding.lower().startswith(("utf-16", "utf-32", "utf-8-sig")):
        return encoding
    # To chardet, damaged UTF-8 is a code page. Reading it as UTF-8 names the damaged line instead.
    as_utf8, _ = codecs.utf_8_decode(head, "replace", len(head) < CHUNK)
    sound = re.findall("(?<!\ufffd)[^\0-\x7f\ufffd](?!\ufffd)", as_utf8)
    if 2 * len(sound) >= len(re.findall("\ufffd+", as_utf8)):
        return "UTF-8"
    if guess["confidence"] >= chardet.MINIMUM_THRESHOLD:
        return encoding
    # A few accents give no confidence, but are enough where they fit what Excel saves.
    if head.decode(encoding, "replace") == head.decode("cp1252", "replace"):
        return "Windows-1252"
    raise QuestionError(f"{question}? It may be {encoding}. " + advice, ("encoding", encoding))


def whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Yield the same text, in blocks that end where a line does."""
    parts: list[str] = []
    for chunk in chunks:
        if end := chunk.rfind("\n") + 1 or chunk.rfind("\r") + 1:
            yield "".join([*parts, chunk[:end]])
            parts = []
        parts.append(chunk[end:])
    if any(parts):
        yield "".join(parts)


def unix_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
