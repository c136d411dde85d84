import csv
import io
import zipfile
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import openpyxl
import pyarrow as pa

from tokcore.reading import Corpus, Options, Upload, contents, delimited, plain, rows

HEADER = ["id", "language", "text"]
ROWS = [
    ["1", "English", 'Hello, world; it\'s a "fine" day.'],
    ["2", "French", "Le café est très bon à Noël, n'est-ce pas ?"],
    ["3", "German", "Die Straße ist schön\r\nund groß."],
    ["4", "English", "007"],
    ["5", "English", "NA"],
    ["6", "English", "1e5"],
]
TEXTS = [row[2] for row in ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def corpus(name, data, **options):
    data = data.encode() if isinstance(data, str) else data
    return Corpus(Upload(name, data), Options(**options))


def texts(name, data, **options):
    return list(corpus(name, data, **options).texts())


def notes(found):
    list(found)
    return " ".join(found.report.notes())


def as_csv(table=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(table)
    return out.getvalue()


def as_xlsx(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for row in table:  # as Excel stores a carriage return
            sheet.append([c.replace("\r", "_x000D_") if isinstance(c, str) else c for c in row])
    book.save(out)
    return out.getvalue()


def as_arrow(records, writer=pa.ipc.new_stream, **options):
    table, out = pa.Table.from_pylist(records), io.BytesIO()
    with writer(out, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as file:
        file.write_table(table, max_chunksize=4)
    return out.getvalue()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


def as_zip(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


@contextmanager
def chunks_of(size):
    """Small files then cross as many chunk boundaries as large ones do."""
    with ExitStack() as stack:
        for module in (contents, delimited, plain, rows):
            stack.enter_context(patch.object(module, "CHUNK", size))
        yield
