"""Change a private copy of a tokenizer's vocabulary, and measure the change on unseen text."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar, Unpack, overload

from tokcore.backends.base import Tokenizer
from tokcore.backends.gguf.tokenizer import Gguf
from tokcore.backends.huggingface.rebuilt import converted
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.errors import TokcoreError
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.extend.held_out import Progress, Split, split
from tokcore.operations.extend.learning import Learning, learn_vocabulary
from tokcore.operations.extend.result import Extension
from tokcore.operations.extend.words import add_words, checked_tokens
from tokcore.reading import Corpus, CorpusSource, ReadingKeywords, as_corpus
from tokcore.wording import option

Changed = TypeVar("Changed", Extension, Learning)


def _quiet(stage: str, share: float) -> None:
    pass


@overload
def extend(
    tokenizer: TokenizerLike, *, corpus: CorpusSource = None, learn: int, **options: Any
) -> Learning: ...
@overload
def extend(
    tokenizer: TokenizerLike,
    add: str | Iterable[str] = (),
    corpus: CorpusSource = None,
    *,
    learn: None = None,
    **options: Any,
) -> Extension: ...
def extend(  # type: ignore[misc]  # the overloads do not spell every option out again
    tokenizer: TokenizerLike,
    add: str | Iterable[str] = (),
    corpus: CorpusSource = None,
    *,
    learn: int | None = None,
    suggest: int = 0,
    whole_words: bool = False,
    eval: CorpusSource = None,
    group_by: str | None = None,
    compare: bool = False,
    progress: Progress = _quiet,
    **reading: Unpack[ReadingKeywords],
) -> Extension | Learning:
    """Add tokens to a copy of a tokenizer, and count a text before and after.

    `learn` continues a BPE's training on `corpus` (by default, the sample) for that many tokens;
    with `compare`, its chart also has added words and a new vocabulary. Otherwise the tokens are
    those in `add`, and `suggest` more: the words that save most, of those that lengthen no document
    and break no round trip. With `whole_words`, these never match inside a word.
    What is learned or suggested is measured on `eval`, or else on documents that are held out.
    """
    original, given = as_tokenizer(tokenizer), checked_tokens(add)
    if learn is not None:
        if given or suggest or whole_words:
            raise TokcoreError(
                "Learning merges"
                + option("learn")
                + " does not go with adding words. Give only the "
                "corpus" + option("corpus") + ", and add words to the result."
            )
        _check_number(learn, "learn")
        base = _bpe(original)
        text = _split(corpus, eval, group_by=group_by, **reading)
        return _noted(learn_vocabulary(base, text, learn, False, compare, progress), original)
    if group_by or compare:
        raise TokcoreError("Groups and comparisons are for learned merges" + option("learn") + ".")
    if suggest:
        _check_number(suggest, "suggest")
        text = _split(corpus, eval, **reading)
    elif not given:
        raise TokcoreError(
            "There is nothing to add. Give a token" + option("add") + ", or a number of words to "
            "suggest" + option("suggest") + " or of merges to learn" + option("learn") + "."
        )
    elif eval is not None:
        raise TokcoreError(
            "Your own tokens are measured on the corpus, since nothing is learned from it. Leave "
            "out the other text" + option("eval") + "."
        )
    else:
        whole = as_corpus(corpus, **reading)
        text = Split(whole, whole, whole, "corpus")
    base = _extendable(original)
    return _noted(add_words(base, given, suggest, whole_words, text, progress), original)


def train(
    tokenizer: TokenizerLike,
    corpus: CorpusSource = None,
    *,
    size: int,
    eval: CorpusSource = None,
    group_by: str | None = None,
    compare: bool = False,
    progress: Progress = _quiet,
    **reading: Unpack[ReadingKeywords],
) -> Learning:
    """Learn a new vocabulary of `size` tokens in all, on a BPE's pipeline. The rest is as `extend`.

    It keeps the special and added tokens, with their roles and the chat template, but no id.
    """
    original = as_tokenizer(tokenizer)
    _check_number(size, "size")
    base = _bpe(original)
    text = _split(corpus, eval, group_by=group_by, **reading)
    return _noted(learn_vocabulary(base, text, size, True, compare, progress), original)


def why_no_merges(tokenizer: Tokenizer) -> str | None:
    """Return why a tokenizer's training cannot be continued, or None if it can."""
    if tokenizer.algorithm != "BPE":
        return f"{tokenizer.name} is {tokenizer.algorithm}, which has no merges to continue."
    if isinstance(tokenizer, HuggingFace) and tokenizer.pipeline.marks_ends:
        return f"{tokenizer.name} spells a piece by its place in a word, which new merges cannot."
    return None


def _bpe(tokenizer: Tokenizer) -> HuggingFace:
    if reason := why_no_merges(tokenizer):
        raise TokcoreError(f"{reason} Add whole words to it instead" + option("suggest") + ".")
    return _extendable(tokenizer)


def _extendable(tokenizer: Tokenizer) -> HuggingFace:
    """Return the tokenizer on the `tokenizers` library, where alone tokens can be added."""
    if isinstance(tokenizer, Gguf):
        raise TokcoreError(
            f"{tokenizer.name} is a GGUF file, to which tokens cannot be added. Choose the model "
            "that it was converted from."
        )
    return tokenizer if isinstance(tokenizer, HuggingFace) else tokenizer.derived(_same_ids)


def _same_ids(tokenizer: Tokenizer) -> HuggingFace:
    copy, texts = converted(tokenizer), [*Corpus().texts(), " a  b \n ", "1234567\r\n\n"]
    if copy is None or copy.encode_many(texts) != tokenizer.encode_many(texts):
        raise TokcoreError(
            f"{tokenizer.name} cannot be written as a tokenizer.json that gives the same ids. "
            "Choose the model's hub repo, or its own tokenizer.json."
        )
    return copy


def _check_number(number: object, name: str) -> None:
    if not isinstance(number, Integral) or int(number) <= 0:
        raise TokcoreError(
            f"{number!r} is no number of tokens" + option(name) + ". Give a whole number above 0."
        )


def _split(corpus: CorpusSource, evaluation: CorpusSource, **reading: Any) -> Split:
    # What is left out of the corpus may be just what is to be measured on.
    shared = {key: value for key, value in reading.items() if key not in ("exclude", "ignore")}
    unseen = None if evaluation is None else as_corpus(evaluation, **shared)
    return split(as_corpus(corpus, **reading), unseen)


def _noted(result: Changed, original: Tokenizer) -> Changed:
    if not original.info.maker or original.info.chat_templates:
        return result
    note = (
        f"The chat format of {original.name} is its maker's code, so the saved tokenizer has no "
        "chat template. To keep one, extend the model's repo."
    )
    return replace(result, notes=[*result.notes, note])
