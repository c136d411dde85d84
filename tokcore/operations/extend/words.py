"""Add whole words to a private copy: the user's own, or those that save most."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count

from tokcore import limits
from tokcore.backends.huggingface.extended import id_of
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.errors import TokcoreError
from tokcore.operations.extend.held_out import Progress, Split
from tokcore.operations.extend.measure import CorpusOutcome, measure
from tokcore.operations.extend.result import (
    AddedWord,
    Extension,
    NewToken,
    embedding_parameters,
    model_notes,
)
from tokcore.operations.extend.suggest import Suggester
from tokcore.operations.extend.trial import Trial
from tokcore.text import clean, counted

# After so many passes, a suggestion that does harm is dropped and not replaced, so that it ends.
_REFILLS = 8
_NAMED = 5


def add_words(
    base: HuggingFace,
    given: list[str],
    suggest: int,
    whole_words: bool,
    text: Split,
    progress: Progress,
) -> Extension:
    """Suggestions are found in the text to learn from, and checked for harm on the whole corpus."""
    words: list[str] = []
    if suggest:
        finding = partial(progress, "Finding words")
        suggester = Suggester(base, text.learning, given, whole_words, finding)
    for number in count():
        if suggest and number < _REFILLS:
            words = suggester.best(suggest)
        trial = Trial(base, [*given, *words], whole_words)
        whole = measure(trial, text.corpus, partial(progress, "Checking every document"))
        blamed = whole.breaks.keys() | whole.lengthens.keys()
        harmful = {word for word in words if word in blamed or whole.saved[word] <= 0}
        if not harmful:
            break
        suggester.drop(harmful)
        words = [word for word in words if word not in harmful]
    unseen = measure(trial, text.unseen, partial(progress, "Measuring")) if suggest else whole
    harm = unseen if text.measured_on == "evaluation" else whole
    # The corpus may lack a token that would break other text.
    alone = zip(given, trial.effects(given), strict=True)
    unsafe = [word for word, effect in alone if effect.broken or whole.breaks[word]]
    notes = [*text.notes(), *_notes(base, given, unsafe, whole)]
    if len(words) < suggest:
        notes.append(
            f"Found {counted(len(words), 'word')}, not {suggest:,}: no other word recurs, saves "
            "tokens and does no harm here. A larger corpus has more."
            + _whole_word_advice(base, whole_words)
        )
    origins = dict.fromkeys(words, "suggested") | dict.fromkeys(given, "given")
    tallies = unseen.uses, unseen.saved, harm.lengthens, harm.breaks
    added = [
        AddedWord(word, token_id, origins[word], *(tally[word] for tally in tallies))
        for token_id, word in trial.words.items()
    ]
    new = [NewToken(i, word, base.encode(word)) for i, word in trial.words.items() if i not in base]
    return Extension(
        tokenizer=trial.tokenizer,
        new_tokens=new,
        measured_on=text.measured_on,
        tokens_before=unseen.tokens_before,
        tokens_after=unseen.tokens_after,
        embedding_parameters=embedding_parameters(base, trial.tokenizer),
        notes=[*notes, *model_notes(base, trial.tokenizer)],
        added=sorted(added, key=lambda token: -token.saved),
        documents=harm.documents,
        longer=harm.longer,
        broken=harm.broken,
        unsafe=unsafe,
        examples=harm.examples,
    )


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


def checked_tokens(add: str | Iterable[str]) -> list[str]:
    """Return the tokens to add, each once."""
    tokens = [add] if isinstance(add, str) else list(add)
    if not all(isinstance(token, str) and token for token in tokens):
        raise TokcoreError("A token to add is empty, or is not text. Leave it out.")
    limits.EDITOR_CHARACTERS.check(sum(map(len, tokens)), "The list of tokens", "Add fewer.")
    return list(dict.fromkeys(clean(token)[0] for token in tokens))


def _notes(
    base: HuggingFace, given: list[str], unsafe: list[str], outcome: CorpusOutcome
) -> Iterator[str]:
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


def _whole_word_advice(base: HuggingFace, whole_words: bool) -> str:
    may_help = base.implies_spaces and not whole_words
    return " Matching whole words only may help." if may_help else ""


def _some(words: list[str]) -> str:
    named = ", ".join(map(repr, words[:_NAMED]))
    return f"{named} and {len(words) - _NAMED:,} more" if len(words) > _NAMED else named
