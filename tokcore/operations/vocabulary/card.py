"""A tokenizer's card: the facts that are otherwise scattered over its files."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow.compute as pc

from tokcore.backends.base import Tokenizer
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.vocabulary.index import CONTROL_KINDS, index
from tokcore.operations.vocabulary.search import vocab
from tokcore.result import Table
from tokcore.table import Row
from tokcore.tokens import Token


class CardSize(NamedTuple):
    """One of the numbers that go by the name of a vocabulary's size."""

    label: str
    value: int | None
    meaning: str


class CardToken(NamedTuple):
    """A special token, or one that has a role such as `eos`."""

    id: int
    piece: str
    kind: str
    roles: str


@dataclass(frozen=True)
class Card(Table):
    name: str
    sizes: list[CardSize] = field(repr=False)
    facts: dict[str, str] = field(repr=False)
    special: list[CardToken] = field(repr=False)  # those with a role first
    missing_bytes: list[int] = field(repr=False)  # byte values that no token stands for alone

    columns = ("section", "property", "value")

    def rows(self) -> list[Row]:
        entries = [
            *(("size", size.label, size.value) for size in self.sizes),
            *(("fact", label, value) for label, value in self.facts.items()),
            *(("special", s.roles or None, f"{s.piece} ({s.id})") for s in self.special),
        ]
        return [dict(zip(self.columns, entry, strict=True)) for entry in entries]


def card(tokenizer: TokenizerLike) -> Card:
    """Return a tokenizer's algorithm, source, sizes, special tokens, pipeline and missing bytes."""
    tokenizer = as_tokenizer(tokenizer)
    info, tokens, steps = tokenizer.info, index(tokenizer), tokenizer.describe()
    data = tokens["bytes"]
    one_byte = data.filter(pc.equal(pc.binary_length(data), 1)).to_pylist()
    missing = sorted(set(range(256)) - {value[0] for value in one_byte})
    if steps.spells_bytes:
        gaps = f"{len(missing)}: {bytes(missing).hex(' ')}" if missing else "none"
    else:
        gaps = "no byte tokens: a character outside the vocabulary is lost"
    facts = {
        "Algorithm": f"{tokenizer.algorithm}, on {tokenizer.library}",
        "Source": info.origin,
        "Revision": info.revision,
        "Token 0": named(tokenizer, 0) if 0 in tokenizer else "none",
        "Added before a text": named(tokenizer, *tokenizer.prefix),
        "Added after a text": named(tokenizer, *tokenizer.suffix),
        **steps.stages,
        "Missing byte values": gaps,
        "Context window": f"{info.context_window:,} tokens"
        if info.context_window
        else "not stated",
        "Chat template": ", ".join(info.chat_templates) or "none",
    }
    return Card(tokenizer.name, _sizes(tokenizer), facts, _special(tokenizer), missing)


def named(tokenizer: Tokenizer, *ids: int) -> str:
    """Return a list in words of these tokens, as the vocabulary spells them and with their ids."""
    return ", ".join(f"{tokenizer.token(i).piece} ({i})" for i in ids) or "nothing"


def _sizes(tokenizer: Tokenizer) -> list[CardSize]:
    tokens = index(tokenizer)
    total, ordinary = len(tokens.table), tokens.of_kind("normal", "byte").true_count
    return [
        CardSize("Tokens", total, "Ids that have a token, special and added ones included."),
        CardSize("Ordinary", ordinary, "Tokens that are not special, added or unknown."),
        CardSize("Special and added", total - ordinary, "Control, unknown and added tokens."),
        CardSize(
            "Highest id + 1",
            tokens["id"][-1].as_py() + 1,
            "The fewest rows that an embedding needs. Larger than Tokens where ids have gaps.",
        ),
        CardSize(
            "Embedding rows",
            tokenizer.info.model_vocab_size,
            "`vocab_size` in the model's config.json, if there is one. Often padded with ids "
            "that have no token.",
        ),
    ]


def _special(tokenizer: Tokenizer) -> list[CardToken]:
    roles: dict[int, list[str]] = {}
    stops = (("stop", token_id) for token_id in tokenizer.info.stop_ids)
    for role, token_id in (*tokenizer.info.roles.items(), *stops):
        roles.setdefault(token_id, []).append(role)
    ids = dict.fromkeys([*sorted(roles), *vocab(tokenizer, kinds=CONTROL_KINDS).ids])
    tokens: list[Token] = list(map(tokenizer.token, ids))
    return [CardToken(t.id, t.piece, t.kind, ", ".join(roles.get(t.id, []))) for t in tokens]
