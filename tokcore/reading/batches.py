"""One pass over a corpus: from each file's text or rows to batches of documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokcore.errors import LimitError, LoadError, TokcoreError
from tokcore.ragged import to_numpy
from tokcore.reading import columns, plain
from tokcore.reading.columnar import list_sheet
from tokcore.reading.containers import damage_errors
from tokcore.reading.contents import SKIPPING_ADVICE, FileReading, MalformedError, SkippedFileError
from tokcore.reading.examples import example_sheet
from tokcore.reading.formats import TABLES, TEXT_TABLES, UNREADABLE, is_table
from tokcore.reading.groups import GroupLabels, one_group
from tokcore.reading.json_records import NotRecordsError
from tokcore.reading.options import BY_FILE, Options, QuestionError, Unit
from tokcore.reading.report import ReadingReport
from tokcore.reading.rows import Batch, Sheet
from tokcore.reading.sources import TableOpener
from tokcore.text import clean

NOT_DATA = "a data set's README or metadata"


class CorpusPass:
    """Reads a corpus once, one file or table after another."""

    def __init__(self, options: Options, report: ReadingReport, mostly_text: bool) -> None:
        self._options, self._report = options, report
        # In a source tree, a JSON or CSV file with no column of text is just another file.
        self._source_tree = mostly_text and not (options.all_columns or options.conversation_column)
        self._labels = GroupLabels(report)
        self.rows = 0  # with text, that count towards `max_rows`

    def file(self, reading: FileReading, group: str, in_data_set: bool) -> Iterator[Batch]:
        """Yield a file's documents. A file that has none is reported as skipped."""
        file, begun, self._report.encoding = reading.file, False, None
        try:
            with damage_errors(file.name), reading.closing:
                for batch in self._read(reading, group, in_data_set):
                    begun = True
                    yield replace(batch, uploaded=True) if file.uploaded else batch
            if not begun:
                raise SkippedFileError("empty")
            self._report.add_file(file.name, bool(self._options.encoding))
        except SkippedFileError as reason:
            self._report.skip("file", str(reason), file.name)
        except (LimitError, LoadError, columns.TableQuestionError):
            raise
        except TokcoreError as error:
            if begun:  # what is counted cannot be undone
                raise
            if not self._options.skip_malformed:
                if isinstance(error, MalformedError | QuestionError):
                    raise
                raise TokcoreError(str(error) + SKIPPING_ADVICE) from error
            self._report.skip("file", "malformed", str(error).partition(". ")[0])

    def _read(self, reading: FileReading, group: str, in_data_set: bool) -> Iterator[Batch]:
        file, options = reading.file, self._options
        if file.extension in UNREADABLE:
            raise SkippedFileError(f"not a format that tokcore reads; {UNREADABLE[file.extension]}")
        if is_table(file, options):
            if sheets := self._sheets(reading, self._source_tree and not in_data_set):
                for sheet in sheets:
                    title = f": {sheet.title}" if sheet.title else ""
                    if not self._report.stopped_at:
                        yield from self._sheet(sheet, group + title)
                return
            if in_data_set:
                raise SkippedFileError(NOT_DATA)
            if options.columns or file.extension not in TEXT_TABLES:
                raise SkippedFileError("no column of text was found")
            self._report.remark("Read as plain text, having no column of text", file.name)
        if options.conversation_column:
            raise SkippedFileError("no column of conversations")
        for batch in self._text(reading.text(), options.unit or file.unit, file.name, group):
            reading.held = 0
            yield batch

    def _sheets(self, reading: FileReading, in_source_tree: bool) -> list[Sheet]:
        """Return the file's tables, or none if it is better not read as a table."""
        try:
            sheets = TABLES[reading.file.extension](reading)
        except MalformedError as error:
            if in_source_tree or isinstance(error, NotRecordsError):
                return []
            raise
        if not in_source_tree:
            return sheets
        column = columns.obvious_text(sheets[0])
        if column is None:
            return []
        is_usual = columns.names_text([sheets[0].columns[column]], self._options)
        return sheets if is_usual or reading.file.extension not in TEXT_TABLES else []

    def in_memory(self, data: list[str | None] | TableOpener, group: str) -> Iterator[Batch]:
        """Yield the documents of a table or a list of strings."""
        report, unit = self._report, self._options.unit
        if callable(data):
            return self._sheet(data(report), group)
        if unit in (None, "file"):
            return self._rows(list_sheet(group, data, report), [0], None, group)
        return self._split_strings(data, unit, group)

    def _split_strings(self, texts: list[str | None], unit: Unit, group: str) -> Iterator[Batch]:
        for number, given in enumerate(texts, 1):
            name, (text, replaced) = f"{group}, string {number}", clean(given or "")
            self._report.surrogates += replaced
            if text:
                yield from self._text([text], unit, name, group)
            else:
                self._report.skip("string", "empty", name)
            if self._report.stopped_at:
                return

    def _text(self, chunks: Iterable[str], unit: Unit, name: str, group: str) -> Iterator[Batch]:
        for texts, lines, continues in plain.documents(chunks, unit, name, self._report):
            wanted = self._take(len(texts) - continues)
            self._report.documents += wanted
            if self._report.stopped_at:
                texts, lines, continues = texts[:wanted], lines[:wanted], False
            yield Batch(texts, one_group(group, len(texts)), name, lines, continues)
            if self._report.stopped_at:
                return

    def _take(self, rows: int) -> int:
        """Return how many of these rows are wanted, and report it if no later one is."""
        most = self._options.max_rows
        if most is not None and self.rows + rows >= most:
            rows, self._report.stopped_at = most - self.rows, most
        self.rows += rows
        return rows

    def _take_filled(self, cells: list[pa.LargeStringArray]) -> int:
        """Return how many of these rows are wanted, where one with no text does not count."""
        sizes = sum(to_numpy(pc.binary_length(texts).fill_null(0)) for texts in cells)
        filled = np.flatnonzero(sizes)
        taken = self._take(len(filled))
        return int(filled[taken - 1]) + 1 if self._report.stopped_at else len(cells[0])

    def _sheet(self, sheet: Sheet, group: str) -> Iterator[Batch]:
        options, report = self._options, self._report
        if not sheet.sample:
            report.skip("table", "a header and no rows", sheet.name)
            return
        name = options.group_column
        grouping = columns.find_column(sheet, name) if name else None
        if options.conversation_column:
            examples = example_sheet(sheet, options.conversation_column, grouping, report)
            yield from self._rows(examples, [0], None if grouping is None else 1, group)
            return
        chosen = columns.text_columns(sheet, options)
        if not options.columns:
            report.remark(f"The text is column {sheet.columns[chosen[0]]!r}")
        if options.unit in ("line", "paragraph"):
            report.remark("The unit applies to text files; in a table, each row is a document")
        if options.group_column and len(chosen) > 1:
            report.remark("The text columns are counted together, within each group")
        yield from self._rows(sheet, chosen, grouping, group)

    def _rows(
        self, sheet: Sheet, chosen: list[int], grouping: int | None, group: str
    ) -> Iterator[Batch]:
        options, report = self._options, self._report
        others = [] if grouping is None else [grouping]
        by_column = len(chosen) > 1 and options.group_by != BY_FILE
        for rows in sheet.read([*chosen, *others]):
            cells = [rows.texts(column, report) for column in chosen]
            wanted = self._take_filled(cells) if options.max_rows else len(rows.lines)
            for column, texts in zip(chosen, cells, strict=True):
                name = sheet.columns[column]
                labels = texts if grouping is None else rows.texts(grouping, report)
                texts, labels = texts[:wanted], labels[:wanted]
                lines = np.asarray(rows.lines, np.int64)[:wanted]
                filled = pc.binary_length(texts).cast("bool")
                if filled.true_count < len(texts):
                    kept = to_numpy(pc.and_kleene(filled, filled.is_valid()))
                    place, count = f"{sheet.name}, line {lines[~kept][0]}", int((~kept).sum())
                    report.skip("row", f"nothing in column {name!r}", place, count)
                    texts, labels, lines = texts.filter(filled), labels.filter(filled), lines[kept]
                if not len(texts):
                    continue
                if grouping is None:
                    groups = one_group(name if by_column else group, len(texts))
                else:
                    groups = self._labels.groups(labels)
                report.documents += len(texts)
                yield Batch(texts, groups, sheet.name, lines)
            if report.stopped_at:
                return
