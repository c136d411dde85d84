"""Reading a corpus: every format and container, as a stream of batches."""

from typing import TypeAlias

from tokcore.operations.corpus.read.corpus import Corpus, Document, as_corpus
from tokcore.operations.corpus.read.files import Upload
from tokcore.operations.corpus.read.options import BY_FILE, UNITS, Options, Unit
from tokcore.operations.corpus.read.report import Report
from tokcore.operations.corpus.read.sources import Input, Paths

CorpusSource: TypeAlias = "Corpus | Input"

__all__ = [
    "BY_FILE",
    "UNITS",
    "Corpus",
    "CorpusSource",
    "Document",
    "Options",
    "Paths",
    "Report",
    "Unit",
    "Upload",
    "as_corpus",
]
