"""One pass over a corpus with added tokens: the real counts, and what went wrong."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tokcore.backends.huggingface.extended import decode_all
from tokcore.counting.cut import Cutter
from tokcore.operations.extend.held_out import Documents
from tokcore.operations.extend.trial import TextEffect, TokenUse, Trial

Kind = Literal["broken", "longer"]

_EXAMPLES = 20  # of each kind
_PIECES_A_REPORT = 50


class HarmExample(NamedTuple):
    """A short text that an added token lengthens or breaks, with its tokens before and after."""

    kind: Kind
    token: str
    text: str
    before: list[str]
    after: list[str]
    decoded: str
    found_in: str


@dataclass
class CorpusOutcome:
    """What the added tokens did to a whole corpus."""

    documents: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    longer: int = 0
    broken: int = 0
    uses: Counter[str] = field(default_factory=Counter)
    saved: Counter[str] = field(default_factory=Counter)
    # For each token, the documents that it lengthens or breaks.
    lengthens: Counter[str] = field(default_factory=Counter)
    breaks: Counter[str] = field(default_factory=Counter)
    examples: list[HarmExample] = field(default_factory=list)


@dataclass
class _DocumentEffects:
    """What they did to one document, gathered over its pieces."""

    place: str
    saved: Counter[str] = field(default_factory=Counter)
    costly: dict[str, str] = field(default_factory=dict)  # a token, and where it costs tokens
    breaking: dict[str, str] = field(default_factory=dict)


def measure(trial: Trial, corpus: Documents, progress: Callable[[float], object]) -> CorpusOutcome:
    """Encode the corpus with and without the added tokens, and return what changed."""
    outcome = CorpusOutcome()
    for document in _documents(trial, corpus, outcome, progress):
        outcome.documents += 1
        outcome.saved.update(document.saved)
        if document.breaking:
            outcome.broken += 1
            outcome.breaks.update(document.breaking.keys())
            for word, text in document.breaking.items():
                _keep_example(outcome, trial, "broken", word, text, document.place)
        if document.saved.total() < 0:
            outcome.longer += 1
            word = min(document.saved, key=document.saved.__getitem__)
            outcome.lengthens[word] += 1
            _keep_example(outcome, trial, "longer", word, document.costly[word], document.place)
    outcome.examples.sort(key=lambda example: example.kind)
    return outcome


def _documents(
    trial: Trial, corpus: Documents, outcome: CorpusOutcome, progress: Callable[[float], object]
) -> Iterator[_DocumentEffects]:
    """Yield each document's effects. A long one is cut where neither tokenizer's ids change."""
    old, new = trial.base.lead, trial.tokenizer.lead
    document, share = None, 0.0
    for part in filter(None, Cutter([trial.base, trial.tokenizer]).parts(corpus)):
        texts = part.texts.after(old.text, part.resumed).array.to_pylist()
        resumed = part.resumed.tolist()
        for n, effect in enumerate(trial.effects(texts)):
            if n % (_PIECES_A_REPORT + len(texts) // 100) == 0:
                progress(share + (corpus.share_read - share) * n / len(texts))
            if document is None or not resumed[n]:
                yield from filter(None, [document])
                file, line = part.files[n], part.lines[n]
                document = _DocumentEffects(f"{file}:{line}" if line else file)
            outcome.tokens_before += effect.before - (old.tokens if resumed[n] else 0)
            outcome.tokens_after += effect.after - (new.tokens if resumed[n] else 0)
            outcome.uses.update(use.word for use in effect.uses)
            _add_effect(document, trial, texts[n], effect)
        share = corpus.share_read
    yield from filter(None, [document])


def _add_effect(document: _DocumentEffects, trial: Trial, text: str, effect: TextEffect) -> None:
    for use in effect.uses:
        document.saved[use.word] += use.saved
        if use.saved < 0 and use.word not in document.costly:
            document.costly[use.word] = use.context(text)
    if effect.broken:
        document.breaking = _culprits(trial, text, effect.uses) | document.breaking


def _culprits(trial: Trial, text: str, uses: list[TokenUse]) -> dict[str, str]:
    """Return the tokens that break a text, each with a stretch of it that shows this."""
    contexts = list(dict.fromkeys(use.context(text) for use in uses))
    # What a word's first space does shows only after another word.
    for lead in ("", "a"):
        stretches = [lead + context for context in contexts]
        suspects = [
            ({use.word for use in effect.uses}, stretch)
            for stretch, effect in zip(stretches, trial.effects(stretches), strict=True)
            if effect.broken
        ]
        found: dict[str, str] = {}
        for words, stretch in sorted(suspects, key=lambda suspect: len(suspect[0])):
            if found.keys().isdisjoint(words):  # or else the others only stand beside a culprit
                found |= dict.fromkeys(sorted(words), stretch)
        if found:
            return found
    return {use.word: text[max(use.start - 40, 0) : use.end + 40] for use in uses}


def _keep_example(
    outcome: CorpusOutcome, trial: Trial, kind: Kind, word: str, text: str, place: str
) -> None:
    kept = [(example.token, example.text) for example in outcome.examples if example.kind == kind]
    # Three of one token are enough: leave room for the others.
    if len(kept) >= _EXAMPLES or (word, text) in kept or [w for w, _ in kept].count(word) >= 3:
        return
    old, new = trial.base.encode(text), trial.tokenizer.encode(text)
    before = [trial.base.token(token_id).text for token_id in old]
    after = [trial.tokenizer.token(token_id).text for token_id in new]
    (decoded,) = decode_all(trial.tokenizer, [new])
    outcome.examples.append(HarmExample(kind, word, text, before, after, decoded, place))
