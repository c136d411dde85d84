"""Files or strings as they stand, each one document, whose place among them is its `line`."""

import sys
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from tokcore.errors import LoadError, TokcoreError
from tokcore.ragged import Integers, Texts, from_bytes, from_strings, strings
from tokcore.reading.containers import damage_errors
from tokcore.reading.contents import FileReading, SkippedFileError
from tokcore.reading.files import CHUNK, COMPRESSED, File
from tokcore.reading.finder import Paths, find_files
from tokcore.reading.formats import TABLES, TEXT_TABLES, UNREADABLE
from tokcore.reading.groups import one_group
from tokcore.reading.options import Options
from tokcore.reading.report import ReadingReport
from tokcore.reading.rows import Batch
from tokcore.reading.sources import is_missing
from tokcore.text import clean
from tokcore.wording import function

# Some of these start with plain text, which is not what they say.
_NOT_TEXT = tuple(f".{e}" for e in (*TABLES, *UNREADABLE, *COMPRESSED) if e not in TEXT_TABLES)


class WholeStrings:
    """A list, a pandas Series, an Arrow array or any other strings. Some may be missing."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._texts = Texts(_as_array(values))
        self.size = len(self._texts.data)

    def __len__(self) -> int:
        return len(self._texts)

    def __iter__(self) -> Iterator[Batch]:
        """Yield a chunk of their bytes at a time, wherever in a string that ends."""
        data, offsets = self._texts.data, self._texts.offsets
        places = np.flatnonzero(np.diff(offsets))  # a batch has no empty text
        edges = np.append(offsets[places], self.size)
        start = 0
        while start < self.size:
            end = min(start + CHUNK, self.size)
            while end < self.size and data[end] & 0xC0 == 0x80:  # inside a character
                end += 1
            first, last = edges.searchsorted(start, "right") - 1, edges.searchsorted(end)
            own = edges[first : last + 1].clip(start, end) - start
            yield _batch(strings(data[start:end], own), places[first:last], edges[last] > end)
            start = end


def _as_array(values: Any) -> pa.LargeStringArray:
    pandas = sys.modules.get("pandas")
    if pandas and getattr(getattr(values, "dtype", None), "storage", None) == "pyarrow":
        values = pa.array(values)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        if values.type in (pa.string(), pa.large_string()):
            return pa.chunked_array(values.cast(pa.large_string()).fill_null("")).combine_chunks()
        values = values.to_pylist()
    values = list(values)
    try:
        return from_strings(values)
    except (TypeError, UnicodeEncodeError):
        return from_strings(map(_as_text, values, range(len(values))))


def _as_text(value: object, place: int) -> str:
    if isinstance(value, str):
        return clean(value)[0]
    if is_missing(value):
        return ""
    raise TokcoreError(
        f"Item {place:,} is a {type(value).__name__}, not a text. Pass strings, or count files by "
        "their paths" + function("count_files") + "."
    )


class WholeFiles:
    """Text files as they would be pasted into a prompt: no table is parsed and nothing unpacked.

    A folder's file that cannot be decoded is skipped and reported, unless reading is `strict`.
    """

    def __init__(self, paths: Paths, options: Options, strict: bool) -> None:
        self._options, self._strict, self._found = options, strict, ReadingReport()
        self.files = find_files(paths, self._found)
        self.size = sum(file.size for file in self.files)
        self.report = ReadingReport()  # of the latest pass
        self.read: list[int] = []  # the places of the files that it found to be text

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[Batch]:
        """Yield many small files as one batch, since a batch costs more than reading one."""
        self.report, self.read = deepcopy(self._found), []
        texts, places, size = [], [], 0
        for place, file in enumerate(self.files):
            for text, following in pairwise(chain(self._chunks(place, file), [b""])):
                texts.append(text)
                places.append(place)
                size += len(text)
                if following or size >= CHUNK:
                    yield _batch(from_bytes(texts), np.array(places), bool(following))
                    texts, places, size = [], [], 0
        if texts:
            yield _batch(from_bytes(texts), np.array(places), False)
        self.report.require_documents()

    def _chunks(self, place: int, file: File) -> Iterator[bytes]:
        """Yield a file's text as UTF-8. One that has none is reported as skipped."""
        reading = FileReading(file, self._options, self.report, None, as_stored=True)
        try:
            if file.name.lower().endswith(_NOT_TEXT):
                raise SkippedFileError("not text")
            with damage_errors(file.name), reading.closing:
                yield from reading.utf8()
        except SkippedFileError as reason:
            self.report.skip("file", str(reason), file.name)
        except TokcoreError as error:
            # After its first chunk, a part of the file may have been counted.
            begun = reading.held > CHUNK
            may_skip = self._options.skip_malformed or (file.folder and not self._strict)
            if begun or isinstance(error, LoadError) or not may_skip:
                raise
            self.report.skip("file", "cannot be read as text", file.name)
        else:
            self.report.add_file(file.name, bool(self._options.encoding))
            self.report.documents += 1
            self.read.append(place)


def _batch(texts: pa.LargeStringArray, places: Integers, continues: bool) -> Batch:
    return Batch(texts, one_group("", len(texts)), "the text", places, continues)
