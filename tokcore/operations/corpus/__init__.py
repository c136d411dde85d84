"""Which tokenizer is best for a corpus, and why."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, overload

from tokcore.counting.count import EngineChoice
from tokcore.counting.count import count as count_batches
from tokcore.counting.prices import GivenPrice
from tokcore.counting.results import Progress
from tokcore.errors import TokcoreError
from tokcore.loading import Tokenizers, as_tokenizers
from tokcore.operations.corpus.result import ROW_COLUMNS, Stats, check_choices, summarise
from tokcore.operations.corpus.run import CorpusRun
from tokcore.reading import CorpusSource, ReadingKeywords, as_corpus
from tokcore.rows_file import RowsFile
from tokcore.saving import StrPath

if TYPE_CHECKING:
    from tokcore.operations.corpus.conversations import ConversationStats

__all__ = ["Stats", "stats"]


@overload
def stats(
    tokenizers: Tokenizers, source: CorpusSource = None, *, conversation_column: str, **options: Any
) -> ConversationStats: ...
@overload
def stats(
    tokenizers: Tokenizers,
    source: CorpusSource = None,
    *,
    conversation_column: None = None,
    **options: Any,
) -> Stats: ...
def stats(  # type: ignore[misc]  # the overloads do not spell every option out again
    tokenizers: Tokenizers,
    source: CorpusSource = None,
    *,
    conversation_column: str | None = None,
    group_by: str | None = None,
    only_group: str | Sequence[str] = (),
    parallel: str | None = None,
    context_window: int | None = None,
    prices: Mapping[str, GivenPrice] | None = None,
    volume: int | None = None,
    rows: StrPath | RowsFile | None = None,
    template: str | None = None,
    add_special: bool = False,
    parse_special: bool = True,
    engine: EngineChoice = "auto",
    ray: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Stats | ConversationStats:
    """Count a corpus with each tokenizer, and rank them.

    `source` is a path, folder or glob; a list of `Path`s or open files; a list of strings, or a
    dict of such lists by group; or a DataFrame. Without it, the sample corpus is counted.
    `unit`, `text_column`, `max_rows` and the other reading keywords say how it is read. `rows` is a
    CSV, JSON Lines or Parquet file in which to save each document's counts.
    `parallel` names the reference group of parallel text. `prices` are in US dollars for a
    million tokens, and `volume` is the documents a month. A known model has its own price and
    `context_window`.
    With `conversation_column`, rows are counted through each chat format, or through `template`.
    """
    loaded = as_tokenizers(tokenizers)
    if not isinstance(prices, Mapping | None):
        raise TokcoreError("Prices go by tokenizer. Pass a dict, such as {'llama-3': 0.20}.")
    check_choices([tokenizer.name for tokenizer in loaded], context_window, prices or {}, volume)
    corpus = as_corpus(
        source, conversation_column=conversation_column, group_by=group_by, **reading
    )
    if not isinstance(rows, RowsFile | None):
        rows = RowsFile(rows, [*corpus.paths_read, *(p for t in loaded for p in t.info.paths)])

    if corpus.options.conversation_column:
        from tokcore.operations.chat.many import count_examples
        from tokcore.operations.corpus import conversations

        if parallel or only_group or add_special or not parse_special:
            raise TokcoreError(
                "Parallel or chosen groups and the special-token switches do not apply to "
                "conversations. Leave them out."
            )
        counts = count_examples(
            corpus,
            loaded,
            template,
            None,
            context_window,
            fast=engine == "auto",
            ray=ray,
            progress=progress,
        )
        run = CorpusRun.of(corpus, False, True, engine)
        chats = conversations.ConversationStats(counts, run, context_window, prices or {}, volume)
        if rows:
            rows.save(conversations.ROW_COLUMNS, chats.example_rows())
        return chats
    if template is not None:
        raise TokcoreError("A template needs a column of conversations. Name one.")
    results = count_batches(
        corpus,
        loaded,
        add_special=add_special,
        parse_special=parse_special,
        engine=engine,
        ray=ray,
        rows=rows is not None,
        progress=progress,
    )
    run = CorpusRun.of(corpus, add_special, parse_special, engine)
    result = summarise(
        results,
        run,
        parallel,
        window=context_window,
        prices=prices or {},
        volume=volume,
        only_groups=[only_group] if isinstance(only_group, str) else only_group,
    )
    if rows:
        rows.save(ROW_COLUMNS, result.document_rows())
    return result
