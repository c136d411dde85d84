"""Which rows of a training set are broken, and a file of the others."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Unpack

from tokcore.counting.results import Failure, Progress
from tokcore.errors import TokcoreError
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.audit.result import ROW_COLUMNS, Audit
from tokcore.operations.chat.many import ListedRows, count_examples
from tokcore.reading import Corpus, CorpusSource, ReadingKeywords, Upload, as_corpus
from tokcore.reading.keep import kept_format
from tokcore.reading.options import WHOLE_ROW
from tokcore.reading.rows import without_nulls
from tokcore.rows_file import RowsFile
from tokcore.saving import OutputFile, StrPath

__all__ = ["Audit", "audit"]


def audit(
    tokenizer: TokenizerLike,
    source: "CorpusSource | Iterable[object]",
    *,
    max_length: int | None = None,
    template: str | None = None,
    variables: Mapping[str, object] | None = None,
    conversation_column: str | None = None,
    rows: StrPath | None = None,
    keep: StrPath | None = None,
    ray: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Audit:
    """Return each example's tokens and findings, as a trainer with this tokenizer would see it.

    `source` is a path, folder or glob, a DataFrame or Dataset, or a list of rows. `max_length` is
    the training length, by default the model's window. `rows` and `keep` are files to save: a line
    for each example, and the rows with no finding.
    """
    loaded, found = as_tokenizer(tokenizer), _examples(source, conversation_column, reading)
    corpus = found if isinstance(found, Corpus) else None
    inputs = [*loaded.info.paths, *(corpus.paths_read if corpus else ())]
    rows_file = None if rows is None else RowsFile(rows, inputs)
    clean_file = None if keep is None else OutputFile(keep, inputs)
    if clean_file:
        kept_format(corpus, clean_file.path)
    if rows_file and clean_file and rows_file.path.resolve() == clean_file.path.resolve():
        raise TokcoreError(f"The rows and the clean set would both go to {keep}. Name two files.")

    (counts,) = count_examples(
        found, [loaded], template, variables, max_length, ray=ray, progress=progress
    )
    if isinstance(counts, Failure):
        raise TokcoreError(counts.message)
    result = Audit(counts, corpus)
    if rows_file:
        rows_file.save(ROW_COLUMNS, result.counts.tables())
    if clean_file:
        with clean_file.open() as stream:
            result.write_clean(stream)
    return result


def _examples(source: object, column: str | None, reading: ReadingKeywords) -> Corpus | ListedRows:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series):
        source = without_nulls(source.tolist())
    elif isinstance(source, Iterator | Sequence) and not isinstance(
        source, io.IOBase | str | bytes
    ):
        source = list(source)
    if source is None or (isinstance(source, list) and not source):
        raise TokcoreError("There are no rows to audit. Pass a file, a table or a list of rows.")
    if not (isinstance(source, Corpus) and source.options.conversation_column):
        column = column or WHOLE_ROW
    is_file = (os.PathLike, io.IOBase, Upload)
    if isinstance(source, list) and not isinstance(source[0], is_file):
        if reading or column != WHOLE_ROW:
            raise TokcoreError("Options for reading do not apply to a list. Leave them out.")
        return ListedRows(source)
    return as_corpus(source, conversation_column=column, **reading)
