"""A word's space and case variants: the ids that `logit_bias` needs."""

from dataclasses import dataclass
from typing import NamedTuple

from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.loading import Tokenizers, as_tokenizers
from tokcore.operations.vocabulary.search import vocab
from tokcore.result import Table
from tokcore.table import Row
from tokcore.text import clean, counted
from tokcore.tokens import Token


class Variant(NamedTuple):
    """One form of a word, with the tokens that one tokenizer has for it."""

    tokenizer: str
    text: str
    tokens: list[Token]  # none where the tokenizer cannot spell it without a word-start mark

    @property
    def one_token(self) -> bool:
        return len(self.tokens) == 1 and self.tokens[0].kind != "unknown"


@dataclass(frozen=True, repr=False)
class Variants(Table):
    variants: list[Variant]

    columns = ("tokenizer", "variant", "one_token", "tokens", "ids", "split")

    def __repr__(self) -> str:
        whole = sum(variant.one_token for variant in self.variants)
        return f"<Variants: {whole} of {counted(len(self.variants), 'variant')} in one token>"

    def rows(self) -> list[Row]:
        return [
            {
                "tokenizer": variant.tokenizer,
                "variant": variant.text,
                "one_token": variant.one_token,
                "tokens": len(variant.tokens) or None,
                "ids": " ".join(str(token.id) for token in variant.tokens),
                "split": "|".join(token.text for token in variant.tokens),
            }
            for variant in self.variants
        ]

    def logit_bias(self, bias: float = -100, tokenizer: str | None = None) -> dict[str, float]:
        """Return the bias by id, for the variants that are one token.

        Biasing part of a word would hit other words too.
        """
        names = {variant.tokenizer for variant in self.variants}
        if not (tokenizer in names if tokenizer else len(names) == 1):
            raise TokcoreError(
                f"Ids belong to one tokenizer. Choose one of: {', '.join(sorted(names))}."
            )
        if not -100 <= bias <= 100:
            raise TokcoreError(f"A bias of {bias} is out of range. Give one from -100 to 100.")
        return {
            str(variant.tokens[0].id): int(bias) if bias == int(bias) else bias
            for variant in self.variants
            if variant.one_token and tokenizer in (None, variant.tokenizer)
        }


def variants(tokenizers: Tokenizers, word: str) -> Variants:
    """Return the tokens of `word` as typed and in each case, with and without a space before it."""
    word = clean(word)[0].strip()
    if not word:
        raise TokcoreError("There is no word to look up. Type one.")
    chosen = as_tokenizers(tokenizers)
    cases = dict.fromkeys(
        [word, word.lower(), word.capitalize(), word.upper(), *_cases(chosen, word)]
    )
    texts = [space + case for case in cases for space in ("", " ")]
    return Variants(
        [
            Variant(tokenizer.name, text, list(map(tokenizer.token, ids)))
            for tokenizer in chosen
            for text in texts
            for ids in _spellings(tokenizer, text)
        ]
    )


def _cases(tokenizers: list[Tokenizer], word: str) -> list[str]:
    """Return every case in which a vocabulary has the word, such as YouTube."""
    found = (vocab(tokenizers, text, "exact", ignore_case=True) for text in (word, f" {word}"))
    return [str(row["text"]).strip() for matches in found for row in matches]


def _spellings(tokenizer: Tokenizer, text: str) -> list[list[int]]:
    """Return each token that is exactly this text, since a model can emit any; or its split."""
    if tokenizer.algorithm == "WordPiece":  # where `##cat` is only ever the end of another word
        return [tokenizer.encode(text)]
    data = text.encode()
    exact = [i for i in vocab(tokenizer, text, "exact").ids if tokenizer.token(i).bytes == data]
    if exact:
        return [[token_id] for token_id in exact]
    if not tokenizer.marks_word_start:
        return [tokenizer.encode(text)]
    if text.startswith(" "):
        return [tokenizer.encode(text[1:])]
    # Only after another character does the text go without a word-start mark.
    ids = tokenizer.encode(f"({text}")[len(tokenizer.encode("(")) :]
    return [ids if b"".join(tokenizer.token(i).bytes for i in ids) == data else []]
