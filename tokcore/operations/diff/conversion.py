"""Was this GGUF file converted rightly from that original?

Even a right conversion can give other ids, since llama.cpp has ways of its own. So what the file
gets wrong is told apart from what no file can change.
"""

from collections.abc import Iterator
from typing import NamedTuple

from tokcore.backends.base import Tokenizer
from tokcore.backends.config import PROCESSOR_TEMPLATE
from tokcore.backends.description import SPLITTER
from tokcore.backends.gguf import rules
from tokcore.backends.gguf.bpe import GgufByteLevel
from tokcore.backends.gguf.tokenizer import Gguf
from tokcore.loading.ollama import GO_TEMPLATE_NOTE
from tokcore.operations.diff import probes
from tokcore.operations.diff.behaviour import Example
from tokcore.operations.diff.structure import Structure, described, listed, rules_hash
from tokcore.operations.vocabulary import vocab
from tokcore.operations.vocabulary.card import named

_PLAIN_TEXT = "The committee met on Tuesday and agreed that nobody understood the regulations"


class Conversion(NamedTuple):
    """Each entry is a sentence or two for the user."""

    faults: list[str]  # what converting again, or editing the header, can mend
    unavoidable: list[str]  # what llama.cpp does with any such file

    def sections(self) -> list[tuple[str, list[str]]]:
        """Return each list that has entries, with its title."""
        titles = ("Faults of the GGUF file", "What no conversion can change")
        return [section for section in zip(titles, self, strict=True) if section[1]]


def conversion(
    a: Tokenizer, b: Tokenizer, files: Structure, examples: list[Example]
) -> Conversion | None:
    """Return the findings, or None unless one is from a GGUF file and the other is not."""
    if isinstance(a, Gguf) and not isinstance(b, Gguf):
        file, original, extra, lacking = a, b, files.only_a, files.only_b
    elif isinstance(b, Gguf) and not isinstance(a, Gguf):
        file, original, extra, lacking = b, a, files.only_b, files.only_a
    else:
        return None
    # The converter leaves out a token that has no embedding row.
    rows = original.info.model_vocab_size or original.id_limit
    faults = list(_vocabulary(file, original, extra.ids, [i for i in lacking.ids if i < rows]))
    if files.moved:
        faults.append(f"The file gives other ids to {len(files.moved):,} of the original's tokens.")
    split = [example.text for example in examples if example.kind == "splits differently"]
    # Ids can be compared only if both mean the same by them.
    comparable = not faults
    faults += _splitting(file, original, split if comparable else [])
    unavoidable = list(_unavoidable(file, original, is_split_rightly=not faults)) if split else []
    if comparable:
        faults += _types(file, original)
    faults += [*_ends(file, original), *_templates(file, original)]
    if GO_TEMPLATE_NOTE in file.info.notes:
        unavoidable.append(GO_TEMPLATE_NOTE)
    return Conversion(faults, unavoidable)


def _vocabulary(
    file: Gguf, original: Tokenizer, extra: list[int], lacking: list[int]
) -> Iterator[str]:
    if lacking:
        yield f"The file lacks tokens of the original: {listed(original, lacking)}."
    if extra:
        yield f"The file has tokens that the original does not: {listed(file, extra)}."


def _splitting(file: Gguf, original: Tokenizer, split: list[str]) -> Iterator[str]:
    """`split` holds texts that the two cut differently."""
    better = _better_pre(file, original, split) if split else None
    advice = f" Set it to {better}, which fits the original." if better else ""
    if isinstance(file, GgufByteLevel) and file.stated.pre is None:
        yield f"tokenizer.ggml.pre is missing, so llama.cpp falls back on a default.{advice}"
    elif better:
        yield f"tokenizer.ggml.pre is {file.stated.pre}, which is wrong for this model.{advice}"
    if not split:
        return
    if file.marks_word_start != original.marks_word_start:
        yield (
            f"The file puts {'a' if file.marks_word_start else 'no'} space before a text, unlike "
            "the original. Check tokenizer.ggml.add_space_prefix."
        )
    elif file.library == original.library and rules_hash(file) != rules_hash(original):
        yield "The file's merges or scores are not the original's."
    elif not better and file.encode(_PLAIN_TEXT) != original.encode(_PLAIN_TEXT):
        yield "Even plain English gets other ids, so the file does not work as the original does."


def _better_pre(file: Gguf, original: Tokenizer, split: list[str]) -> str | None:
    """Return the name that gives the original's ids most often, if the file's own does not."""
    if not isinstance(file, GgufByteLevel):
        return None
    texts = [*split, *(probe.text for probe in probes.built_in())]
    wanted = original.encode_many(texts)
    patterns = [step.get("pattern") for step in described(original).splitters]
    # A tiktoken encoding has no such setting, and always takes a token whole.
    whole_words = bool(described(original).model.get("ignore_merges", True))

    def distance(pre: rules.Pre) -> tuple[int, int, bool, bool]:
        """ASCII weighs most: beyond it, even the right pattern can differ from the maker's."""
        found = file.splitting_as(pre).encode_many(texts)
        wrong = [t.isascii() for t, a, b in zip(texts, found, wanted, strict=True) if a != b]
        is_rewritten = {"Regex": pre.patterns[-1]} not in patterns
        return sum(wrong), len(wrong), is_rewritten, pre.whole_words != whole_words

    best = min([file.pre, *rules.PRES], key=distance)
    return None if best is file.pre else best.names[0]


def _types(file: Gguf, original: Tokenizer) -> Iterator[str]:
    stated = file.stated
    control = [i for i in vocab(original, kinds=("special",)).ids if i in file]
    # An added token loses nothing if the merges make it anyway, as they do Gemma's line breaks.
    shared = (i for i in vocab(original, kinds=("added",)).ids if i in file)
    added = [i for i in shared if i not in stated.typed and file.encode(file.token(i).text) != [i]]
    for what, ids in (("Control", control), ("Added", added)):
        ordinary = [i for i in ids if i not in stated.typed]
        if unread := [i for i in ordinary if file.token(i).kind == "normal"]:
            yield (
                f"{what} tokens are typed as ordinary: {listed(file, unread)}. In a prompt, "
                "llama.cpp splits them like any text. Mend tokenizer.ggml.token_type."
            )
        if known := [i for i in ordinary if file.token(i).kind != "normal"]:
            yield (
                f"{what} tokens are typed as ordinary: {listed(file, known)}. llama.cpp corrects "
                "these by their names, but other programs may not."
            )
    if printed := [i for i in control if i in stated.user_defined]:
        yield (
            f"Control tokens are typed as user-defined: {listed(file, printed)}. Such a token is "
            "printed in answers, and is read even in text that should hold no special tokens."
        )


def _ends(file: Gguf, original: Tokenizer) -> Iterator[str]:
    for role in ("bos", "eos"):
        ours, theirs = file.info.roles.get(role), original.info.roles.get(role)
        if theirs is not None and ours != theirs:
            stated = "not stated" if ours is None else named(file, ours)
            yield (
                f"{role.upper()} is {stated}, but the original's is {named(original, theirs)}. "
                f"Set tokenizer.ggml.{role}_token_id to {theirs}."
            )
    for role, side, added, wanted in (
        ("bos", "before", file.prefix, original.prefix),
        ("eos", "after", file.suffix, original.suffix),
    ):
        if len(added) != len(wanted):
            yield (
                f"llama.cpp adds {named(file, *added)} {side} a text, but the original adds "
                f"{named(original, *wanted)}. Check tokenizer.ggml.add_{role}_token."
            )
    eos = original.info.roles.get("eos")
    if missed := [i for i in original.info.stop_ids if i != eos and i not in file.info.stop_ids]:
        yield (
            f"The original stops at {listed(original, missed)}, but llama.cpp would run on. "
            "Set tokenizer.ggml.eot_token_id."
        )


def _templates(file: Gguf, original: Tokenizer) -> Iterator[str]:
    for name, wanted in original.info.chat_templates.items():
        what = "chat template" if name == "default" else f"{name} chat template"
        found = file.info.chat_templates.get(name)
        if found is None and name != PROCESSOR_TEMPLATE:
            yield f"The file lacks the original's {what}."
        elif found not in (None, wanted):
            yield f"The file has another {what} than the original."


def _unavoidable(file: Gguf, original: Tokenizer, is_split_rightly: bool) -> Iterator[str]:
    ours, theirs = described(file), described(original)
    if isinstance(file, GgufByteLevel):
        if theirs.normalisers:
            steps = ", ".join(step["type"] for step in theirs.normalisers)
            yield f"The original normalises text ({steps}), and llama.cpp does not."
        if is_split_rightly and ours.stages[SPLITTER] != theirs.stages[SPLITTER]:
            yield (
                f"llama.cpp has its own pattern for {file.stated.pre}, and no other value of "
                "tokenizer.ggml.pre comes closer to the original."
            )
    elif file.algorithm == "WordPiece":
        yield "llama.cpp has its own rules for case, accents and long words."
    elif file.marks_word_start:
        yield "llama.cpp puts a space before a text, and after each special token in it."
    elif any(token.piece.isspace() for token in file.typed.tokens):
        yield "llama.cpp finds user-defined runs of spaces before it reads a typed ▁ as a space."
    retyped = [t.id for t in file.typed.tokens if t.id not in file.stated.typed]
    if by_name := [i for i in retyped if i in original and original.token(i).kind == "normal"]:
        yield f"llama.cpp goes by the name of {listed(file, by_name)}, and reads it as special."
