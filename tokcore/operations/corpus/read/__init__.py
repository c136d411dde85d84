"""Reading a corpus: every format and container, as a stream of batches."""

from typing import TypeAlias

from tokcore.operations.corpus.read.corpus import Corpus, SourceDocument, as_corpus
from tokcore.operations.corpus.read.files import Upload
from tokcore.operations.corpus.read.options import BY_FILE, UNITS, Options, QuestionError, Unit
from tokcore.operations.corpus.read.report import ReadingReport
from tokcore.operations.corpus.read.rows import Batch
from tokcore.operations.corpus.read.sources import CorpusInput, Paths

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
    "ReadingReport",
    "SourceDocument",
    "Unit",
    "Upload",
    "as_corpus",
]
