"""What each file of a corpus is: a table and in which format, a text, or no data at all."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice

from tokcore.reading import columnar, delimited, json_records, workbook
from tokcore.reading.contents import FileReading
from tokcore.reading.files import File
from tokcore.reading.options import Options
from tokcore.reading.rows import Sheet

SheetOpener = Callable[[FileReading], list[Sheet]]

_DELIMITED, _WORKBOOKS = ("csv", "tsv", "tab"), ("xlsx", "xlsm")
HEADED_TABLES = (*_DELIMITED, *_WORKBOOKS)  # their first row may be names or data
TEXT_TABLES: dict[str, SheetOpener] = {  # these can be read as text too
    **dict.fromkeys(_DELIMITED, delimited.open_sheets),
    **dict.fromkeys(["json", "jsonl", "ndjson"], json_records.open_sheets),
}
TABLES: dict[str, SheetOpener] = {
    **TEXT_TABLES,
    **dict.fromkeys(_WORKBOOKS, workbook.open_sheets),
    **dict.fromkeys(["parquet", "pq"], columnar.open_parquet),
    **dict.fromkeys(["arrow", "feather"], columnar.open_arrow),
}
UNREADABLE = {
    **dict.fromkeys(["xls", "xlsb", "ods", "numbers"], "save it as xlsx or CSV"),
    **dict.fromkeys(["pdf", "doc", "docx", "odt", "pptx", "epub"], "save it as plain text"),
    **dict.fromkeys(["tar", "tgz", "7z", "rar", "zip"], "unpack it first"),
}
_COMPANION = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation|changelog|(md5|sha\d+|check)sums?)"
    r"(-[a-z]+)?(\.(md|txt|rst|html|cff|bib))?|.*\.(md5|sha\d+)"
    r"|((dataset[-_])?(infos?|meta(data)?)|dataset_dict"
    r"|datapackage|croissant|schema|state)\.(json|ya?ml)"
    r"|cache-[0-9a-f]{16}.*\.arrow",  # `datasets` leaves mapped copies of the rows in these
    re.IGNORECASE,
)


def is_table(file: File, options: Options) -> bool:
    return file.extension in TABLES and not (options.as_text and file.extension in TEXT_TABLES)


def is_companion(file: File) -> bool:
    """Return whether the file is named like those that come with a data set, such as a README."""
    return bool(_COMPANION.fullmatch(file.name.rpartition("/")[2]))


def data_set_folders(files: Sequence[File], has_rows: Callable[[File], bool]) -> set[str]:
    """Return the folders and archives in which tables outnumber texts, companions aside."""
    folders = defaultdict(list)
    for file in files:
        if file.folder and not is_companion(file):
            folders[file.folder].append(file)

    def is_data_set(inside: list[File]) -> bool:
        texts = sum(file.extension not in TABLES for file in inside)
        # A source tree's JSON files are mostly settings, so only those with rows count.
        tables = (
            f for f in inside if f.extension in TABLES and (f.extension != "json" or has_rows(f))
        )
        return 2 * texts < len(inside) and any(islice(tables, texts, None))

    return {folder for folder, inside in folders.items() if is_data_set(inside)}
