"""Zip archives and compressed files. Nothing is extracted to disk."""

import bz2
import gzip
import lzma
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import lru_cache, partial
from typing import IO, cast

import pyarrow as pa

from tokcore import limits
from tokcore.errors import TokcoreError, library_errors
from tokcore.reading.files import CHUNK, File, is_hidden
from tokcore.reading.report import ReadingReport
from tokcore.text import clean

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\x28\xb5\x2f\xfd": lambda raw: pa.CompressedInputStream(pa.PythonFile(raw, "r"), "zstd"),
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}


def decompressed(raw: IO[bytes]) -> IO[bytes]:
    """Return the unpacked stream. Content decides, since an unpacked download may keep its name."""
    start = raw.read(10)
    raw.seek(0)
    for magic, decompressor in _DECOMPRESSORS.items():
        if start.startswith(magic):
            return cast("IO[bytes]", decompressor(raw))
    return raw


class _DamageError(TokcoreError):
    pass


def damage_errors(name: str) -> AbstractContextManager[None]:
    """Turn whatever a library raises on this file into an error that names it."""
    return library_errors(
        f"{name} cannot be read", "If it is damaged or cut short, get it again.", _DamageError
    )


class UploadBudget:
    """How far a visitor's uploads have expanded."""

    def __init__(self) -> None:
        self._spent = 0
        self._most = limits.UNPACKED_MB.value * limits.MB

    def charge(self, size: int) -> None:
        self._spent += size
        if self._spent > self._most:
            raise limits.UNPACKED_MB.error("Unpacked, the upload", "Upload a part of it.")

    def check_piece(self, size: int) -> None:
        """Refuse too much of what a library unpacks into memory all at once."""
        limits.UPLOAD_MB.check(
            size / limits.MB, "Unpacked, the workbook or row group", "Save it as CSV or JSON Lines."
        )

    def measure(self, file: File) -> None:
        """Charge the file's unpacked size. It is read through, since a stated size may be false."""
        # Damage is met again, and reported, when the file is read.
        with suppress(_DamageError), damage_errors(file.name), file.open() as raw:
            stream = decompressed(raw)
            if stream is raw:
                self.charge(file.size)
            while stream is not raw and (data := stream.read(CHUNK)):
                self.charge(len(data))


def unzip(files: list[File], report: ReadingReport) -> Iterator[File]:
    """Yield the files, with each archive's members in its place."""

    @lru_cache(maxsize=1)  # opening reads the whole index, but there may be thousands of archives
    def archive(number: int) -> zipfile.ZipFile:
        stream = files[number].open()
        opened = zipfile.ZipFile(stream)
        weakref.finalize(opened, stream.close)
        return opened

    def open_member(number: int, member: zipfile.ZipInfo) -> IO[bytes]:
        return archive(number).open(member)

    for number, file in enumerate(files):
        if not file.name.lower().endswith(".zip"):
            yield file
            continue
        with damage_errors(file.name):
            members = [member for member in archive(number).infolist() if not member.is_dir()]
        for member in sorted(members, key=lambda member: member.filename):
            name = clean(f"{file.name}/{member.filename}")[0]
            if any(map(is_hidden, member.filename.split("/"))):
                report.skip("file", "hidden", name)
            elif member.flag_bits & 1:
                report.skip("file", "needs a password", name)
            elif file.uploaded and member.compress_type > zipfile.ZIP_DEFLATED:
                # `zipfile` unpacks these with no bound on a single step.
                report.skip("file", "zipped with another method than Deflate", name)
            else:
                opener = partial(open_member, number, member)
                yield File(
                    name, member.file_size, opener, file.uploaded, True, file.folder or file.name
                )
