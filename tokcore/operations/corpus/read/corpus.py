"""A corpus: input of any kind, which can be read again and again as batches or documents."""

import copy
import secrets
from collections.abc import Iterator
from typing import NamedTuple, Self

import pyarrow.compute as pc

from tokcore import limits
from tokcore.errors import TokcoreError
from tokcore.operations.corpus.batch import Batch
from tokcore.operations.corpus.read.containers import Budget, damage, unzip
from tokcore.operations.corpus.read.formats import Pass, is_table, open_sheets
from tokcore.operations.corpus.read.groups import file_groups
from tokcore.operations.corpus.read.json_records import NotRecordsError
from tokcore.operations.corpus.read.options import BY_FILE, Options
from tokcore.operations.corpus.read.report import FileReading, NotTextError, Report, check_record
from tokcore.operations.corpus.read.rows import Sheet
from tokcore.operations.corpus.read.sources import Input, Paths, sort_out
from tokcore.text import counted


class Document(NamedTuple):
    text: str
    group: str
    file: str
    line: int  # or row; 0 for a whole file


class Corpus:
    """Finds the files at once, and reads them only when iterated. No source is the sample."""

    def __init__(self, source: "Input | Paths" = None, options: Options | None = None) -> None:
        self.options = options or Options()
        self.key = secrets.token_hex(8)  # tells whether a kept result is of this corpus
        self.is_sample = source is None
        self.share_read = 0.0  # of the pass that is under way
        self._given = 0  # its bytes of text so far
        self.report = Report()  # of the latest pass
        self._found = Report()
        self._sources = sort_out(source, self._found)
        self.paths = self._sources.paths
        uploaded = sum(file.size for file in self._sources.files if file.uploaded)
        limits.UPLOAD_MB.check(uploaded / limits.MB, "The upload", "Upload a part of it.")
        self.files = list(unzip(self._sources.files, self._found))
        self._budget = Budget()
        for file in self.files:
            if file.uploaded:
                self._budget.measure(file)
        self.size = sum(file.size for file in self.files)

    def __repr__(self) -> str:
        return f"<Corpus of {counted(len(self.files), 'file')}>" if self.files else "<Corpus>"

    def with_options(self, options: Options) -> Self:
        """The same input, read another way."""
        other = copy.copy(self)
        other.options, other.key = options, secrets.token_hex(8)
        return other

    @property
    def has_text_files(self) -> bool:
        return not all(is_table(file, self.options) for file in self.files)

    def share_done(self, counted_bytes: int) -> float:
        """How far a job is that has dealt with this much text. Reading runs ahead of it."""
        return self.share_read * min(counted_bytes / max(self._given, 1), 1)

    def first_table(self) -> Sheet | None:
        """Its columns and first rows, to choose from."""
        for file in self.files:
            if is_table(file, self.options):
                reading = FileReading(file.name, self.options, Report(), file.uploaded)
                try:
                    with damage(file.name), file.open() as raw:
                        return open_sheets(file, raw, reading, copy.copy(self._budget))[0]
                except (NotTextError, NotRecordsError):
                    continue
        return None

    def __iter__(self) -> Iterator[Batch]:
        options, frame = self.options, self._sources.frame
        report = self.report = copy.deepcopy(self._found)
        self.share_read, self._given = 0.0, 0
        tables = sum(is_table(file, options) for file in self.files)
        named = [*options.columns, *filter(None, [options.group_column])]
        if named and not tables and frame is None:
            raise TokcoreError(
                f"There is no column {named[0]!r}: the input has no table. A table's name ends "
                "in .csv, .tsv, .xlsx, .json, .jsonl or .parquet."
            )
        reader = Pass(options, report, copy.copy(self._budget), 2 * tables < len(self.files))
        for batch in self._files(reader) if self.files else self._memory(reader):
            self._given += pc.sum(pc.binary_length(batch.texts)).as_py()
            yield batch
        self.share_read = 1.0
        if not report.documents:
            found = " ".join(report.omissions()) or "The input is empty."
            raise TokcoreError(f"There is no text to count. {found} Choose other input.")

    def _files(self, reader: Pass) -> Iterator[Batch]:
        names = [file.name for file in self.files]
        groups, notes = file_groups(names, self.options.group_by == BY_FILE)
        self.report.grouping = [] if self.options.group_column else notes
        done = 0
        for file, group in zip(self.files, groups, strict=True):
            for batch in reader.file(file, group):
                self.share_read = (done + min(reader.position, file.size)) / max(self.size, 1)
                yield batch
            done += file.size

    def _memory(self, reader: Pass) -> Iterator[Batch]:
        frame, strings = self._sources.frame, self._sources.strings
        total = sum(map(len, strings.values())) if frame is None else len(frame)
        for batch in self._strings(reader):
            self.share_read = min(self.report.documents / total, 1)
            yield batch

    def _strings(self, reader: Pass) -> Iterator[Batch]:
        if self._sources.frame is not None:
            from tokcore.operations.corpus.read.columnar import open_frame

            reading = FileReading("the DataFrame", self.options, self.report)
            yield from reader.sheet(open_frame(self._sources.frame, self.report), "text", reading)
        for group, texts in self._sources.strings.items():
            yield from reader.strings(texts, group)

    def documents(self) -> Iterator[Document]:
        """One at a time. A document is held whole here, however long."""
        begun: list[str] = []
        for batch in self:
            if batch.uploaded:
                check_record(sum(map(len, begun)) + batch.texts.nbytes, batch.file)
            texts, groups = batch.texts.to_pylist(), batch.groups.to_pylist()
            for n, (text, group) in enumerate(zip(texts, groups, strict=True)):
                begun.append(text)
                if n < len(texts) - 1 or not batch.continues:
                    yield Document("".join(begun), group, batch.file, int(batch.lines[n]))
                    begun = []

    def texts(self) -> Iterator[str]:
        return (document.text for document in self.documents())

    def preview(self, count: int = 20, characters: int = 300) -> list[Document]:
        """The starts of the first documents. It reads no further; `report` tells of that much."""
        found: list[Document] = []
        for batch in self:
            texts, groups = batch.texts[:count].to_pylist(), batch.groups[:count].to_pylist()
            found += [
                Document(text[:characters], group, batch.file, int(line))
                for text, group, line in zip(texts, groups, batch.lines, strict=False)
            ]
            if len(found) >= count or batch.continues:
                break
        return found[:count]


def as_corpus(source: "Corpus | Input") -> Corpus:
    return source if isinstance(source, Corpus) else Corpus(source)
