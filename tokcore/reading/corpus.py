"""A corpus: input of any kind, which can be read again and again as batches or documents."""

import copy
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Self

import pyarrow.compute as pc

from tokcore import limits
from tokcore.errors import TokcoreError, library_errors
from tokcore.reading.batches import NOT_DATA, CorpusPass
from tokcore.reading.containers import UploadBudget, damage_errors, unzip
from tokcore.reading.contents import FileReading, SkippedFileError, check_record
from tokcore.reading.files import File
from tokcore.reading.finder import Paths
from tokcore.reading.formats import (
    HEADED_TABLES,
    TABLES,
    TEXT_TABLES,
    data_set_folders,
    is_companion,
    is_table,
)
from tokcore.reading.groups import file_groups
from tokcore.reading.json_records import NotRecordsError
from tokcore.reading.options import BY_FILE, Options
from tokcore.reading.report import ReadingReport
from tokcore.reading.rows import Batch, Sheet
from tokcore.reading.sources import CorpusInput, as_paths, sort_out
from tokcore.text import counted
from tokcore.wording import option

# For each option that not all input can use: what it is called, and what it needs.
_NEEDS = {
    "as_text": ("Reading as text", "CSV, TSV or JSON files"),
    "header": ("The choice of a header", "CSV, TSV or Excel files that are read as tables"),
    "encoding": ("The encoding", "text, CSV, TSV or JSON files"),
    "unit": ("The unit", "texts, since each row of a table is a document"),
}


class SourceDocument(NamedTuple):
    text: str
    group: str
    file: str
    line: int  # or row; 0 for a whole file


class Corpus:
    """Finds the files at once, and reads them only when iterated. No source is the sample."""

    def __init__(
        self, source: "CorpusInput | Paths" = None, options: Options | None = None
    ) -> None:
        self.options = options or Options()
        self.key = secrets.token_hex(8)  # tells whether a kept result is of this corpus
        self.is_sample = source is None
        self.finding = source if isinstance(source, Paths) else Paths(())  # what it leaves out
        self.share_read = 0.0  # of the pass that is under way
        self._done = 0.0  # the share of it that a job has dealt with
        self._given = 0  # its bytes of text so far
        self.report = ReadingReport()  # of the latest pass
        self._found = ReadingReport()
        self._sources = sort_out(source, self._found)
        self.paths = self._sources.paths
        uploaded = sum(file.size for file in self._sources.files if file.uploaded)
        limits.UPLOAD_MB.check(uploaded / limits.MB, "The upload", "Upload a part of it.")
        self.files = list(unzip(self._sources.files, self._found))
        if self.options.conversation_column:  # a pipe has no name to tell its format
            self.files = [
                replace(f, name="stdin.jsonl") if f.name == "stdin" else f for f in self.files
            ]
        self._budget = UploadBudget()
        for file in self.files:
            if file.uploaded:
                self._budget.measure(file)
        self.size = sum(file.size for file in self.files)
        self._data_sets = data_set_folders(self.files, self._has_rows)

    def __repr__(self) -> str:
        return f"<Corpus of {counted(len(self.files), 'file')}>" if self.files else "<Corpus>"

    def with_options(self, options: Options) -> Self:
        """Return the same input, to be read another way."""
        other = copy.copy(self)
        other.options, other.key = options, secrets.token_hex(8)
        return other

    def has_changed(self) -> bool:
        """Return whether a file on the disk has changed, or gone, since it was found."""
        return any(file.has_changed() for file in self._sources.files)

    @property
    def tables(self) -> list[File]:
        return [file for file in self._data_files() if is_table(file, self.options)]

    @property
    def paths_read(self) -> list[str]:
        """The paths and files that no output may replace."""
        return [] if self.is_sample else [*self.paths, *(file.name for file in self.files)]

    @property
    def has_text_files(self) -> bool:
        return not all(is_table(file, self.options) for file in self._data_files())

    def takes(self, name: str) -> bool:
        """Return whether `as_text`, `header`, `encoding` or `unit` bears on any of the input."""
        files, options = self._data_files(), self.options
        text_tables = [file for file in files if file.extension in TEXT_TABLES]
        if name == "as_text":  # which also has a data set's README read
            companions = (f for f in self.files if f.folder in self._data_sets and is_companion(f))
            return bool(text_tables) or any(companions)
        if name == "header":
            return any(f.extension in HEADED_TABLES and is_table(f, options) for f in files)
        if name == "encoding":
            return self.has_text_files or bool(text_tables)
        has_strings = not all(map(callable, self._sources.in_memory.values()))
        # A JSON file with no records is read as text.
        return self.has_text_files or has_strings or not all(map(self._has_rows, text_tables))

    def _refuse_unused_options(self) -> None:
        options, in_memory = self.options, self._sources.in_memory
        has_table = any(is_table(file, options) for file in self.files)
        if options.all_columns and not (has_table or any(map(callable, in_memory.values()))):
            raise TokcoreError(
                f"There is no column {options.all_columns[0]!r}: the input has no table. A table's "
                "name ends in .csv, .tsv, .xlsx, .json, .jsonl, .parquet or .arrow."
            )
        for name, (subject, needs) in _NEEDS.items():
            value = getattr(options, name)
            if value != getattr(Options(), name) and not self.takes(name):
                raise TokcoreError(
                    subject
                    + option(name, value)
                    + f" applies to none of the input: it is for {needs}. Leave it out."
                )

    def share_done(self, counted_bytes: int) -> float:
        """Return how far a job is that has dealt with this much text. Reading runs ahead of it."""
        share = self.share_read * min(counted_bytes / max(self._given, 1), 1)
        self._done = max(self._done, share)  # the estimate drops whenever more has been read
        return self._done

    def first_table(self) -> Sheet | None:
        """Return the first table, for its columns and first rows. It is closed already."""
        return next(filter(None, (self._peek(file, self.options) for file in self.tables)), None)

    def _peek(self, file: File, options: Options) -> Sheet | None:
        budget = copy.copy(self._budget) if file.uploaded else None
        reading = FileReading(file, options, ReadingReport(), budget)
        with suppress(SkippedFileError, NotRecordsError), damage_errors(file.name), reading.closing:
            return TABLES[file.extension](reading)[0]
        return None

    def _has_rows(self, file: File) -> bool:
        with suppress(TokcoreError):  # it is met again, and reported, when the file is read
            return bool(self._peek(file, Options(skip_malformed=True)))
        return False

    def _in_data_set(self, file: File) -> bool:
        return file.folder in self._data_sets and not self.options.as_text

    def _data_files(self) -> list[File]:
        return [file for file in self.files if not (self._in_data_set(file) and is_companion(file))]

    def __iter__(self) -> Iterator[Batch]:
        report = self.report = copy.deepcopy(self._found)
        self.share_read, self._done, self._given = 0.0, 0.0, 0
        self._refuse_unused_options()
        files = self._data_files()
        mostly_text = 2 * sum(is_table(file, self.options) for file in files) < len(files)
        reader = CorpusPass(self.options, report, mostly_text)
        for batch in self._file_batches(reader) if self.files else self._memory_batches(reader):
            self._given += pc.sum(pc.binary_length(batch.texts)).as_py()
            if self.options.max_rows:
                self.share_read = max(self.share_read, reader.rows / self.options.max_rows)
            yield batch
        self.share_read = 1.0
        report.require_documents()

    def _file_batches(self, reader: CorpusPass) -> Iterator[Batch]:
        options, report, budget = self.options, self.report, copy.copy(self._budget)
        files = self._data_files()
        for name in sorted({file.name for file in self.files} - {file.name for file in files}):
            report.skip("file", NOT_DATA, name)
        groups, notes = file_groups([file.name for file in files], options.group_by == BY_FILE)
        report.grouping = [] if options.group_column else notes
        done = 0
        for file, group in zip(files, groups, strict=True):
            reading = FileReading(file, options, report, budget if file.uploaded else None)
            for batch in reader.file(reading, group, self._in_data_set(file)):
                position = reading.raw.tell() if reading.raw and not reading.raw.closed else 0
                self.share_read = (done + min(position, file.size)) / max(self.size, 1)
                yield batch
            done += file.size
            if report.stopped_at:
                return

    def _memory_batches(self, reader: CorpusPass) -> Iterator[Batch]:
        for group, data in self._sources.in_memory.items():
            with library_errors("The data cannot be read", "Check the column's type."):
                for batch in reader.in_memory(data, group):
                    self.share_read = min(self.report.documents / max(self._sources.rows, 1), 1)
                    yield batch
            if self.report.stopped_at:
                return

    def documents(self) -> Iterator[SourceDocument]:
        """Yield one document at a time. Each is held whole here, however long."""
        begun: list[str] = []
        for batch in self:
            if batch.uploaded:
                check_record(sum(map(len, begun)) + batch.texts.nbytes, batch.file)
            texts, groups = batch.texts.to_pylist(), batch.groups.to_pylist()
            for n, (text, group) in enumerate(zip(texts, groups, strict=True)):
                begun.append(text)
                if n < len(texts) - 1 or not batch.continues:
                    yield SourceDocument("".join(begun), group, batch.file, int(batch.lines[n]))
                    begun = []

    def texts(self) -> Iterator[str]:
        return (document.text for document in self.documents())

    def preview(self, count: int = 20, characters: int = 300) -> list[SourceDocument]:
        """Return the starts of the first documents. `report` then tells of only that much."""
        found: list[SourceDocument] = []
        for batch in self:
            texts, groups = batch.texts[:count].to_pylist(), batch.groups[:count].to_pylist()
            found += [
                SourceDocument(text[:characters], group, batch.file, int(line))
                for text, group, line in zip(texts, groups, batch.lines, strict=False)
            ]
            if len(found) >= count or batch.continues:
                break
        return found[:count]


def as_corpus(
    source: "Corpus | CorpusInput",
    text_column: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] = (),
    ignore: bool = True,
    **keywords: Any,
) -> Corpus:
    """Return the source as a corpus, to be read as a public function's keywords say."""
    columns = (text_column,) if isinstance(text_column, str) else tuple(text_column or ())
    options = Options(text_columns=columns, **keywords)
    found: Corpus | CorpusInput | Paths = source
    if exclude or not ignore:  # a list of strings is text here, so it is refused as no paths
        is_text = isinstance(source, list) and any(isinstance(item, str) for item in source)
        found = as_paths(None if is_text else source, exclude, ignore)
    corpus = found if isinstance(found, Corpus) else Corpus(found)
    return corpus if options == Options() else corpus.with_options(options)
