"""A corpus of conversations, counted through each tokenizer's chat format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import monotonic

from tokcore.backends.base import Tokenizer
from tokcore.counting.results import Failure, Progress
from tokcore.errors import TokcoreError
from tokcore.operations.chat.totals import ChatCounts
from tokcore.operations.corpus.run import CorpusRun
from tokcore.reading import Corpus
from tokcore.result import JsonObject, Result
from tokcore.table import Row
from tokcore.text import counted
from tokcore.version import VERSION
from tokcore.wording import about

_TICK = 0.1  # seconds between reports of progress


@dataclass(frozen=True, repr=False)
class ConversationStats(Result):
    """A row for each tokenizer: lengths, the share trained on, and each warning's count."""

    results: Sequence[ChatCounts | Failure]
    run: CorpusRun

    columns = ChatCounts.columns

    def __post_init__(self) -> None:
        if not any(counts.conversations for counts in self.counts):
            causes = [failure.message for failure in self.failures]
            causes += [f"{c.failures[0][0]}: {c.failures[0][1]}" for c in self.counts[:1]]
            raise TokcoreError(f"No conversation could be counted. {' '.join(causes)}")

    def __repr__(self) -> str:
        return f"<ConversationStats of {counted(self.run.reading.documents, 'conversation')}>"

    @property
    def counts(self) -> list[ChatCounts]:
        return [result for result in self.results if isinstance(result, ChatCounts)]

    @property
    def failures(self) -> list[Failure]:
        return [result for result in self.results if isinstance(result, Failure)]

    @property
    def notes(self) -> list[str]:
        return [
            *self.run.reading.notes(),
            *(note for counts in self.counts for note in counts.notes),
            *(failure.message for failure in self.failures),
        ]

    def rows(self) -> list[Row]:
        return [row for counts in self.counts for row in counts.rows()]

    def to_dict(self) -> JsonObject:
        infos = [counts.tokenizer.info for counts in self.counts]
        return {
            "totals": self.rows(),
            "notes": self.saved_notes(),
            "settings": {**self.run.settings(), "template": self.counts[0].template},
            "tokenizers": [
                {"tokenizer": i.name, "origin": i.origin, "revision": i.revision} for i in infos
            ],
            "tokcore_version": VERSION,
        }


def count_conversations(
    corpus: Corpus,
    tokenizers: Sequence[Tokenizer],
    template: str | None = None,
    context_window: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> list[ChatCounts | Failure]:
    """Return each tokenizer's counts, from one pass. One with no chat format fails alone."""
    results: list[ChatCounts | Failure] = []
    for tokenizer in tokenizers:
        try:
            results.append(ChatCounts(tokenizer, template, {}, context_window))
        except TokcoreError as error:
            results.append(Failure(tokenizer.name, about(tokenizer.name, str(error))))
    counting = [result for result in results if isinstance(result, ChatCounts)]
    size, due = 0, 0.0
    for number, document in enumerate(corpus.documents() if counting else (), 1):
        for counts in counting:
            counts.add(document.text, f"{document.file}, line {document.line}")
        size += len(document.text.encode())
        if progress and monotonic() >= due:
            due = monotonic() + _TICK
            progress(Progress(number, size))
    return results
