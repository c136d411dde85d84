"""Which tokenizer is best for a corpus, and why."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from tokcore.errors import TokcoreError
from tokcore.loading import as_tokenizer
from tokcore.operations.corpus.count import EngineChoice
from tokcore.operations.corpus.count import count as count_batches
from tokcore.operations.corpus.read import CorpusSource, Options, Unit, as_corpus
from tokcore.operations.corpus.results import Progress
from tokcore.operations.corpus.run import Run
from tokcore.operations.corpus.summary import Stats, check_choices, summarise
from tokcore.tokenizer import Tokenizer

__all__ = ["Stats", "stats"]


def stats(
    tokenizers: str | Tokenizer | Iterable[str | Tokenizer],
    source: CorpusSource = None,
    *,
    unit: Unit | None = None,
    text_column: str | Sequence[str] | None = None,
    group_by: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    as_text: bool = False,
    skip_malformed: bool = False,
    parallel: str | None = None,
    context_window: int | None = None,
    prices: Mapping[str, float] | None = None,
    add_special: bool = False,
    parse_special: bool = True,
    engine: EngineChoice = "auto",
    ray: str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Stats:
    """Count a corpus with each tokenizer, and rank them.

    `source` is a path, folder or glob; a list of `Path`s or open files; a list of strings, or a
    dict of such lists by group; or a DataFrame. Without it, the sample corpus is counted.
    `parallel` names the reference group of parallel text. `prices` are of a million tokens.
    """
    given = tokenizers if isinstance(tokenizers, Iterable) else [tokenizers]
    named = [tokenizers] if isinstance(tokenizers, str) else dict.fromkeys(given)
    loaded = list({t.name: t for t in map(as_tokenizer, named)}.values())
    if not loaded:
        raise TokcoreError("There is no tokenizer to count with. Name at least one.")
    check_choices([tokenizer.name for tokenizer in loaded], context_window, prices or {})
    columns = [text_column] if isinstance(text_column, str) else text_column or ()
    options = Options(
        unit, tuple(columns), None, group_by, encoding, header, as_text, skip_malformed
    )
    corpus = as_corpus(source)
    if options != Options():
        corpus = corpus.with_options(options)
    results = count_batches(
        corpus,
        loaded,
        add_special=add_special,
        parse_special=parse_special,
        engine=engine,
        ray=ray,
        progress=progress,
    )
    run = Run.of(corpus, add_special, parse_special, engine)
    return summarise(results, run, parallel, context_window, prices or {})
