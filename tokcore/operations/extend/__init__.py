"""Try adding tokens, on a private copy of a Hugging Face tokenizer."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from typing import Unpack

from tokcore import limits
from tokcore.backends.base import Tokenizer
from tokcore.backends.gguf.tokenizer import Gguf
from tokcore.backends.huggingface.extended import id_of
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.errors import TokcoreError
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.extend.measure import CorpusOutcome, measure
from tokcore.operations.extend.result import AddedWord, Extension
from tokcore.operations.extend.suggest import Suggester
from tokcore.operations.extend.trial import Trial
from tokcore.reading import CorpusSource, ReadingKeywords, as_corpus
from tokcore.text import clean, counted

EXAMPLE_TOKENIZER = "openai-community/gpt2"

# After so many passes, a suggestion that does harm is dropped and not replaced, so that it ends.
_REFILLS = 8
_NAMED = 5


def extend(
    tokenizer: TokenizerLike,
    add: str | Iterable[str] = (),
    corpus: CorpusSource = None,
    *,
    suggest: int = 0,
    whole_words: bool = False,
    progress: Callable[[str, float], object] = lambda stage, share: None,
    **reading: Unpack[ReadingKeywords],
) -> Extension:
    """Add tokens, and count `corpus` (by default, the sample) before and after.

    `suggest` adds that many more: the words that save most, of those that lengthen no document
    and break no round trip. With `whole_words`, an added token never matches inside a word.
    """
    base = extendable(as_tokenizer(tokenizer))
    given = _checked([add] if isinstance(add, str) else list(add), suggest)
    text = as_corpus(corpus, **reading)
    words: list[str] = []
    if suggest:
        suggester = Suggester(base, text, given, whole_words, partial(progress, "Finding words"))
    for number in count():
        if suggest and number < _REFILLS:
            words = suggester.best(suggest)
        trial = Trial(base, [*given, *words], whole_words)
        outcome = measure(trial, text, partial(progress, "Checking every document"))
        blamed = outcome.breaks.keys() | outcome.lengthens.keys()
        harmful = {word for word in words if word in blamed or outcome.saved[word] <= 0}
        if not harmful:
            break
        suggester.drop(harmful)
        words = [word for word in words if word not in harmful]
    # The corpus may lack a token that would break other text.
    alone = zip(given, trial.effects(given), strict=True)
    unsafe = [word for word, effect in alone if effect.broken or outcome.breaks[word]]
    notes = [*text.report.notes(groups=False), *_notes(trial, given, unsafe, outcome)]
    if len(words) < suggest:
        notes.append(
            f"Found {counted(len(words), 'word')}, not {suggest:,}: no other word recurs, saves "
            "tokens and does no harm here. A larger corpus has more."
            + _whole_word_advice(base, whole_words)
        )
    return _result(trial, set(given), unsafe, outcome, notes)


def extendable(tokenizer: Tokenizer) -> HuggingFace:
    """Return the tokenizer if tokens can be added to it, and otherwise say why not."""
    if isinstance(tokenizer, Gguf):
        raise TokcoreError(
            f"{tokenizer.name} is a GGUF file, to which tokens cannot be added. Choose the model "
            "that it was converted from."
        )
    if not isinstance(tokenizer, HuggingFace):
        raise TokcoreError(
            f"{tokenizer.name} runs on {tokenizer.library}, and tokens can be added only to a "
            "Hugging Face tokenizer. Choose the model's hub repo or tokenizer.json, "
            f"or try {EXAMPLE_TOKENIZER}."
        )
    return tokenizer


def parse_tokens(text: str) -> list[str]:
    """Return a token for each line. A leading space counts, and a quoted line is JSON."""
    tokens = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")), 1):
        token = line.rstrip()
        if re.fullmatch(r'".+"', token):
            try:
                token = json.loads(token)
            except ValueError:
                raise TokcoreError(
                    f"Line {number} is in quotes, but is not one JSON string. "
                    'Give one token a line, and write a quote inside it as \\".'
                ) from None
        if token:
            tokens.append(token)
    return tokens


def format_tokens(tokens: Iterable[str]) -> str:
    """Return the tokens as a text that `parse_tokens` reads back."""
    return "\n".join(t if t.isidentifier() else json.dumps(t, ensure_ascii=False) for t in tokens)


def _checked(tokens: list[str], suggest: int) -> list[str]:
    if not all(isinstance(token, str) and token for token in tokens):
        raise TokcoreError("A token to add is empty, or is not text. Leave it out.")
    if suggest < 0 or not (tokens or suggest):
        raise TokcoreError(
            "There is nothing to add. Give a token, or a number of words to suggest."
        )
    limits.EDITOR_CHARACTERS.check(sum(map(len, tokens)), "The list of tokens", "Add fewer.")
    return list(dict.fromkeys(clean(token)[0] for token in tokens))


def _result(
    trial: Trial, given: set[str], unsafe: list[str], outcome: CorpusOutcome, notes: list[str]
) -> Extension:
    tallies = outcome.uses, outcome.saved, outcome.lengthens, outcome.breaks
    added = [
        AddedWord(
            word, token_id, "given" if word in given else "suggested", *(t[word] for t in tallies)
        )
        for token_id, word in trial.words.items()
    ]
    return Extension(
        trial.tokenizer,
        sorted(added, key=lambda token: -token.saved),
        sum(token_id not in trial.base for token_id in trial.words),
        outcome.documents,
        outcome.tokens_before,
        outcome.tokens_after,
        outcome.longer,
        outcome.broken,
        unsafe,
        outcome.examples,
        notes,
    )


def _notes(
    trial: Trial, given: list[str], unsafe: list[str], outcome: CorpusOutcome
) -> Iterator[str]:
    base = trial.base
    if known := [word for word in given if id_of(base, word) is not None]:
        yield f"Already in the vocabulary, so no new id is made: {_some(known)}."
    if unused := [word for word in given if not outcome.uses[word]]:
        yield f"Never matched in this corpus: {_some(unused)}."
    if unsafe:
        note = f"Text does not survive the round trip with: {_some(unsafe)}."
        if base.pipeline.byte_level and not all(map(str.isascii, unsafe)):
            note += (
                " A byte-level decoder reads é, ñ and their like in an added token as raw bytes."
            )
        yield note
    rows = max(trial.words, default=0) + 1
    if rows > (base.info.model_vocab_size or base.vocab_size):
        yield f"The model's embedding needs {rows:,} rows: resize it, and train the new ones."


def _whole_word_advice(base: HuggingFace, whole_words: bool) -> str:
    may_help = base.implies_spaces and not whole_words
    return " Matching whole words only may help." if may_help else ""


def _some(words: list[str]) -> str:
    named = ", ".join(map(repr, words[:_NAMED]))
    return f"{named} and {len(words) - _NAMED:,} more" if len(words) > _NAMED else named
