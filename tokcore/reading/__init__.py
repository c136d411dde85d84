"""Reading a corpus: every format and container, as a stream of batches."""

from typing import TypeAlias

from tokcore.reading.corpus import Corpus, SourceDocument, as_corpus
from tokcore.reading.files import Upload
from tokcore.reading.finder import Paths
from tokcore.reading.options import BY_FILE, UNITS, Options, QuestionError, ReadingKeywords, Unit
from tokcore.reading.report import ReadingReport
from tokcore.reading.rows import Batch
from tokcore.reading.sources import CorpusInput

CorpusSource: TypeAlias = "Corpus | CorpusInput"

__all__ = [
    "BY_FILE",
    "UNITS",
    "Batch",
    "Corpus",
    "CorpusSource",
    "Options",
    "Paths",
    "QuestionError",
    "ReadingKeywords",
    "ReadingReport",
    "SourceDocument",
    "Unit",
    "Upload",
    "as_corpus",
]
