"""One pass over a corpus's files: each goes to its format's reader, and comes out as batches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from tokcore.errors import LimitError, TokcoreError
from tokcore.operations.corpus.batch import Batch
from tokcore.operations.corpus.read import columns, delimited, json_records, plain
from tokcore.operations.corpus.read.containers import (
    Budget,
    Unlimited,
    damage,
    decompressed,
    split_name,
)
from tokcore.operations.corpus.read.contents import CHUNK, utf8_chunks
from tokcore.operations.corpus.read.conversations import with_context
from tokcore.operations.corpus.read.files import File
from tokcore.operations.corpus.read.groups import Labels, one_group
from tokcore.operations.corpus.read.options import BY_FILE, Options, Unit
from tokcore.operations.corpus.read.report import FileReading, MalformedError, NotTextError, Report
from tokcore.operations.corpus.read.rows import Sheet, gather
from tokcore.ragged import to_numpy
from tokcore.text import clean

_SEPARATORS = {"csv": ",", "tsv": "\t", "tab": "\t"}
_JSON = ("json", "jsonl", "ndjson")
_WORKBOOKS = ("xlsx", "xlsm")
_PARQUET = ("parquet", "pq")
_UNREADABLE = {
    **dict.fromkeys(["xls", "xlsb", "ods", "numbers"], "save it as xlsx or CSV"),
    **dict.fromkeys(["pdf", "doc", "docx", "odt", "pptx", "epub"], "save it as plain text"),
    **dict.fromkeys(["tar", "tgz", "7z", "rar", "zip"], "unpack it first"),
}


def is_table(file: File, options: Options) -> bool:
    extension = split_name(file.name)[1]
    textual = extension in _SEPARATORS or extension in _JSON
    return (textual and not options.as_text) or extension in _WORKBOOKS or is_parquet(file)


def is_parquet(file: File) -> bool:
    return split_name(file.name)[1] in _PARQUET


def open_sheets(file: File, raw: IO[bytes], reading: FileReading, budget: Budget) -> list[Sheet]:
    extension = split_name(file.name)[1]
    stream = decompressed(raw)
    if extension in _SEPARATORS:
        return [delimited.open_sheet(utf8_chunks(stream, reading), _SEPARATORS[extension], reading)]
    if extension in _JSON:
        return [json_records.open_sheet(utf8_chunks(stream, reading), extension != "json", reading)]
    if not file.size:
        raise NotTextError("empty")
    limited = budget if file.uploaded else Unlimited()
    if stream is not raw or file.zipped:  # these formats are read out of order
        whole = BytesIO()
        while data := stream.read(CHUNK):
            whole.write(data)
            limited.hold(whole.tell())
        stream = whole
    # Their libraries are slow to import.
    if is_parquet(file):
        from tokcore.operations.corpus.read.columnar import open_parquet

        return [open_parquet(stream, budget if file.uploaded else None)]
    from tokcore.operations.corpus.read import workbook

    return workbook.open_sheets(stream, reading, limited)


class Pass:
    """Reads a corpus's files once, one after another."""

    def __init__(self, options: Options, report: Report, budget: Budget, mostly_text: bool) -> None:
        self._options, self._report, self._budget = options, report, budget
        # In a source tree, a JSON or CSV file with no column of text is just another file.
        self._lenient = mostly_text and not (options.columns or options.group_column)
        self._labels = Labels(report)
        self._raw: IO[bytes] | None = None

    @property
    def position(self) -> int:
        """How far into the present file, in its stored bytes."""
        return self._raw.tell() if self._raw and not self._raw.closed else 0

    def file(self, file: File, group: str) -> Iterator[Batch]:
        begun, self._report.encoding, self._report.held = False, None, 0
        try:
            with damage(file.name):
                reading = FileReading(file.name, self._options, self._report, file.uploaded)
                for batch in self._read(file, group, reading):
                    begun, self._report.held = True, 0
                    yield replace(batch, uploaded=True) if file.uploaded else batch
            if not begun:
                raise NotTextError("empty")
            self._report.files += 1
            if self._report.encoding:
                self._report.used(file.name, detected=not self._options.encoding)
        except NotTextError as reason:
            self._report.skip("file", str(reason), file.name)
        except (LimitError, columns.ColumnError):
            raise
        except TokcoreError as error:
            if begun:  # what is counted cannot be undone
                raise
            if not self._options.skip_malformed:
                if isinstance(error, MalformedError):
                    raise
                raise TokcoreError(f"{error} Or skip such files (--skip-malformed).") from error
            self._report.skip("file", "malformed", str(error).partition(". ")[0])

    def _read(self, file: File, group: str, reading: FileReading) -> Iterator[Batch]:
        extension = split_name(file.name)[1]
        if extension in _UNREADABLE:
            raise NotTextError(f"not a format that tokcore reads; {_UNREADABLE[extension]}")
        if is_table(file, self._options):
            with file.open() as self._raw:
                sheets = self._sheets(file, self._raw, reading)
                for sheet in sheets:
                    if len(sheets) == 1:
                        yield from self.sheet(sheet, group, reading)
                    else:
                        inner = replace(reading, name=f"{file.name}, sheet {sheet.title}")
                        yield from self.sheet(sheet, f"{group}: {sheet.title}", inner)
            if sheets:
                return
        if self._options.conversation_column:
            raise NotTextError("no column of conversations")
        with file.open() as self._raw:
            chunks = utf8_chunks(decompressed(self._raw), reading)
            yield from self._text(chunks, self._options.unit or file.unit, group, reading)

    def _text(
        self, chunks: Iterator[bytes], unit: Unit, group: str, reading: FileReading
    ) -> Iterator[Batch]:
        for (texts,), lines, continues in plain.documents(chunks, unit, reading):
            self._report.documents += len(texts) - continues
            yield Batch(texts, one_group(group, len(texts)), reading.name, lines, continues)

    def strings(self, texts: Sequence[str | None], group: str) -> Iterator[Batch]:
        report, unit = self._report, self._options.unit
        if unit in (None, "file"):
            numbered = ((number, [text]) for number, text in enumerate(texts, 1))
            sheet = Sheet(["text"], [], lambda _: gather(numbered, report))
            yield from self._rows(sheet, [0], [], group, FileReading(group, self._options, report))
            return
        for number, given in enumerate(texts, 1):
            text, replaced = clean(given or "")
            report.surrogates += replaced
            reading = FileReading(f"{group}, string {number}", self._options, report)
            if text:
                yield from self._text(iter([text.encode()]), unit, group, reading)
            else:
                report.skip("string", "empty", reading.name)

    def _sheets(self, file: File, raw: IO[bytes], reading: FileReading) -> list[Sheet]:
        """Empty where the file is better read as text."""
        textual = split_name(file.name)[1] not in (*_WORKBOOKS, *_PARQUET)
        try:
            sheets = open_sheets(file, raw, reading, self._budget)
            if self._lenient:
                (column,) = columns.text_columns(sheets[0], reading)
                if textual and not columns.names_text([sheets[0].columns[column]], self._options):
                    raise columns.ColumnError
        except (MalformedError, columns.ColumnError) as error:
            if not (self._lenient or isinstance(error, json_records.NotRecordsError)):
                raise
            if self._options.columns or not textual:
                raise NotTextError("no column of text was found") from None
            self._report.remark("Read as plain text, having no column of text", file.name)
            return []
        return sheets

    def sheet(self, sheet: Sheet, group: str, reading: FileReading) -> Iterator[Batch]:
        options, report = self._options, self._report
        if not sheet.sample:
            report.skip("table", "a header and no rows", reading.name)
            return
        chosen = columns.text_columns(sheet, reading)
        if not options.columns:
            report.remark(f"The text is column {sheet.columns[chosen[0]]!r}")
        if options.unit in ("line", "paragraph"):
            report.remark("The unit applies to text files; in a table, each row is a document")
        if options.group_column and len(chosen) > 1:
            report.remark("The text columns are counted together, within each group")
        if options.conversation_column:
            sheet, chosen = with_context(sheet, chosen[0], report), [0]
        name = options.group_column
        grouping = [columns.find(sheet, name, reading.name)] if name else []
        yield from self._rows(sheet, chosen, grouping, group, reading)

    def _rows(
        self, sheet: Sheet, chosen: list[int], grouping: list[int], group: str, reading: FileReading
    ) -> Iterator[Batch]:
        options, report = self._options, self._report
        for rows in sheet.read([*chosen, *grouping]):
            for column, texts in zip(chosen, rows.cells, strict=False):
                lines, labels = rows.lines, rows.cells[-1]
                filled = pc.binary_length(texts).cast(pa.bool_())
                if filled.true_count < len(texts):
                    kept = to_numpy(pc.and_kleene(filled, filled.is_valid()))
                    empty = lines[~kept]
                    reason = f"nothing in column {sheet.columns[column]!r}"
                    report.skip("row", reason, reading.at(empty[0]), len(empty))
                    texts, labels, lines = texts.filter(filled), labels.filter(filled), lines[kept]
                if not len(texts):
                    continue
                if grouping:
                    groups = self._labels.groups(labels)
                else:
                    by_column = len(chosen) > 1 and options.group_by != BY_FILE
                    groups = one_group(sheet.columns[column] if by_column else group, len(texts))
                report.documents += len(texts)
                yield Batch(texts, groups, reading.name, lines)
