"""What differs in two tokenizers' files: vocabulary, ids, special tokens, pipeline, template."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokcore.backends.base import Tokenizer
from tokcore.backends.description import DECODER, SPLITTER, Description
from tokcore.backends.gguf.bpe import GgufByteLevel
from tokcore.backends.gguf.tokenizer import Gguf
from tokcore.operations.vocabulary import Matches, vocab
from tokcore.operations.vocabulary.card import named
from tokcore.operations.vocabulary.index import CONTROL_KINDS, Index, index
from tokcore.text import counted

Area = Literal["vocabulary", "ids", "special tokens", "pipeline", "decoding", "chat template"]

_NAMED = 4
_UNSTATED = "not stated"


class Difference(NamedTuple):
    area: Area
    what: str
    a: str
    b: str
    matters: bool = True  # false for a role that only one side states, and for fillers


class Structure(NamedTuple):
    differences: list[Difference]
    only_a: Matches
    only_b: Matches
    moved: Matches  # a's tokens that have another id in b
    template_diff: str


def structure(a: Tokenizer, b: Tokenizer) -> Structure:
    ours, theirs = index(a), index(b)
    in_b, in_a = _counterparts(ours, theirs), _counterparts(theirs, ours)
    fillers_a, fillers_b = _is_filler(a) & (in_b < 0), _is_filler(b) & (in_a < 0)
    only_a = Matches(ours.table, np.flatnonzero((in_b < 0) & ~fillers_a))
    only_b = Matches(theirs.table, np.flatnonzero((in_a < 0) & ~fillers_b))
    moved = Matches(ours.table, np.flatnonzero((in_b >= 0) & (in_b != np.asarray(ours["id"]))))
    found = []
    if (~fillers_a).sum() != (~fillers_b).sum():
        found.append(Difference("vocabulary", "Size", f"{len(in_b):,}", f"{len(in_a):,}"))
    if fillers_a.any() or fillers_b.any():
        counts = f"{fillers_a.sum():,}", f"{fillers_b.sum():,}"
        found.append(Difference("vocabulary", "Fillers for spare embedding rows", *counts, False))
    if only_a or only_b:
        lists = listed(a, only_a.ids), listed(b, only_b.ids)
        found.append(Difference("vocabulary", "Only here", *lists))
    if moved:
        found.append(_renumbering(a, b, moved, in_b[moved.order]))
    found += [*_special(a, b), *_pipeline(a, b)]
    if a.library == b.library and not (only_a or only_b or moved):
        found += _spellings(a, b, ours, theirs)
    lines: list[str] = []
    for name, first, second in _unequal(a.info.chat_templates, b.info.chat_templates, ""):
        sizes = (counted(len(text), "character") if text else "none" for text in (first, second))
        found.append(Difference("chat template", name, next(sizes), next(sizes)))
        lines += difflib.unified_diff(
            first.splitlines(), second.splitlines(), f"A: {name}", f"B: {name}", lineterm=""
        )
    return Structure(found, only_a, only_b, moved, "\n".join(lines))


def described(tokenizer: Tokenizer) -> Description:
    return tokenizer.derived(type(tokenizer).describe)


def rules_hash(tokenizer: Tokenizer) -> str:
    return tokenizer.derived(_hash_rules)


def _hash_rules(tokenizer: Tokenizer) -> str:
    return described(tokenizer).rules_hash()


def fillers(tokenizer: Tokenizer) -> frozenset[int]:
    """Return the ids of the tokens that a GGUF converter made up, which no text is meant to get."""
    return tokenizer.stated.fillers if isinstance(tokenizer, Gguf) else frozenset()


def _is_filler(tokenizer: Tokenizer) -> NDArray[np.bool_]:
    return np.isin(index(tokenizer)["id"], [*fillers(tokenizer)])


def _counterparts(ours: Index, theirs: Index) -> NDArray[np.int64]:
    """The id that each of our tokens has in the other vocabulary, or -1."""
    keys, other_keys = _keys(ours), _keys(theirs)
    # The same id first, since two tokens can have the same bytes.
    at_same_id = other_keys.take(pc.index_in(ours["id"], theirs["id"]))
    anywhere = theirs["id"].take(pc.index_in(keys, other_keys)).fill_null(-1)
    return np.asarray(pc.if_else(pc.equal(keys, at_same_id).fill_null(False), ours["id"], anywhere))


def _keys(tokens: Index) -> pa.Array:
    """A fallback byte is not the ordinary token for the same letter.

    An added token for a run of spaces has them as `▁` in some files.
    """
    mark = pc.if_else(tokens.of_kind("byte"), b"b", b"t")
    spaced = pc.replace_substring(tokens["bytes"], "▁".encode(), b" ")
    is_run = pc.and_(tokens.of_kind("added"), pc.match_substring_regex(spaced, "^ +$"))
    data = pc.if_else(is_run, spaced, tokens["bytes"])
    return pc.binary_join_element_wise(mark, data, b"")


def listed(tokenizer: Tokenizer, ids: list[int]) -> str:
    """Return the first few of these tokens by name, and how many more there are."""
    more = f" and {len(ids) - _NAMED:,} more" if len(ids) > _NAMED else ""
    return named(tokenizer, *ids[:_NAMED]) + more if ids else "none"


def _renumbering(a: Tokenizer, b: Tokenizer, moved: Matches, ids: NDArray[np.int64]) -> Difference:
    what = f"{counted(len(moved), 'token')} with other ids"
    shifts, counts = np.unique(ids - np.array(moved.ids), return_counts=True)
    if counts.max() > max(len(moved) / 2, 1):
        what += f", {counts.max():,} of them shifted by {shifts[counts.argmax()]:+}"
    return Difference("ids", what, listed(a, moved.ids), listed(b, ids.tolist()))


def _unequal(
    ours: Mapping[str, str], theirs: Mapping[str, str], missing: str
) -> Iterator[tuple[str, str, str]]:
    for key in {**ours, **theirs}:
        if ours.get(key, missing) != theirs.get(key, missing):
            yield key, ours.get(key, missing), theirs.get(key, missing)


def _special(a: Tokenizer, b: Tokenizer) -> Iterator[Difference]:
    ours, theirs = (
        {t.token(i).piece: i for i in vocab(t, kinds=CONTROL_KINDS).ids if i not in fillers(t)}
        for t in (a, b)
    )
    if ours.keys() != theirs.keys():
        only_a = [i for piece, i in ours.items() if piece not in theirs]
        only_b = [i for piece, i in theirs.items() if piece not in ours]
        lists = listed(a, only_a), listed(b, only_b)
        yield Difference("special tokens", "Special only here", *lists)
    for what, first, second in _unequal(_roles(a), _roles(b), _UNSTATED):
        # A bare file names no roles, and transformers fills in its class's.
        yield Difference("special tokens", what, first, second, _UNSTATED not in (first, second))
    templates = described(a).templates, described(b).templates
    if all(templates) and templates[0] != templates[1]:
        yield Difference("special tokens", "Post-processor's templates", *templates)


def _roles(tokenizer: Tokenizer) -> dict[str, str]:
    info = tokenizer.info
    roles = {f"Role {role}": named(tokenizer, token_id) for role, token_id in info.roles.items()}
    if info.stop_ids:
        roles["Generation stops at"] = named(tokenizer, *sorted(info.stop_ids))
    return roles | {
        "Added before a text": named(tokenizer, *tokenizer.prefix),
        "Added after a text": named(tokenizer, *tokenizer.suffix),
    }


def _pipeline(a: Tokenizer, b: Tokenizer) -> Iterator[Difference]:
    ours, theirs = ({"Library": t.library, **described(t).stages} for t in (a, b))
    if a.library == b.library:  # each library writes these in its own way
        ours["Merges or scores"], theirs["Merges or scores"] = rules_hash(a), rules_hash(b)
    for stage, first, second in _unequal(ours, theirs, "none"):
        if stage == SPLITTER:
            first, second = _with_pre(a, first), _with_pre(b, second)
        yield Difference("decoding" if stage == DECODER else "pipeline", stage, first, second)
    for piece, first, second in matched_differently(a, b)[:_NAMED]:
        yield Difference("pipeline", f"Matching of {piece}", first, second)


def _with_pre(tokenizer: Tokenizer, splitters: str) -> str:
    if not isinstance(tokenizer, GgufByteLevel):
        return splitters
    return f"tokenizer.ggml.pre is {tokenizer.stated.pre or 'missing'}: {splitters}"


def matched_differently(a: Tokenizer, b: Tokenizer) -> list[tuple[str, str, str]]:
    """Return the tokens that both have but find in a text in their own ways, with each way."""
    ours, theirs = described(a).matching, described(b).matching
    if a.library != b.library or ours == theirs:
        return []
    pieces = pa.array({*ours, *theirs}, pa.string())
    for tokenizer in (a, b):
        pieces = pieces.filter(pc.is_in(pieces, index(tokenizer)["piece"]))
    shared = set(pieces.to_pylist())
    return [entry for entry in _unequal(ours, theirs, "by the model") if entry[0] in shared]


def _spellings(a: Tokenizer, b: Tokenizer, ours: Index, theirs: Index) -> Iterator[Difference]:
    """Two pieces can stand for the same bytes, and yet match other text."""
    if len(ours.table) == len(theirs.table):
        ids = ours["id"].filter(pc.not_equal(ours["piece"], theirs["piece"])).to_pylist()
        if ids:
            lists = listed(a, ids), listed(b, ids)
            yield Difference("pipeline", "Spelled differently", *lists)
