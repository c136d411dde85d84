"""What is known to hold for a tokenizer's pipeline. Of an unfamiliar one, nothing is assumed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, cast
from weakref import WeakKeyDictionary

from tokcore.backends.bounds import steps
from tokcore.backends.byte_level import BYTE_OF_CHARACTER
from tokcore.backends.config import Json
from tokcore.backends.cuts import EVERY_CUT, SEAM, Cut, spanned, touched
from tokcore.backends.patterns import SCHEMES

if TYPE_CHECKING:  # so that a tokenizer does not wait for the other two libraries
    from tokcore.backends.base import Backend
    from tokcore.backends.huggingface.tokenizer import HuggingFace
    from tokcore.backends.sentencepiece.tokenizer import SentencePiece
    from tokcore.backends.tiktoken.tokenizer import Tiktoken

_LOCAL_NORMALIZERS = {
    *("BertNormalizer", "Precompiled", "Lowercase", "StripAccents"),
    *("NFC", "NFD", "NFKC", "NFKD"),
}
# A check sees only so far, and whitespace after a line's end can run on past that.
_CHECKABLE = EVERY_CUT - {"line-end"}


@dataclass(frozen=True)
class Pipeline:
    id_limit: int  # above every id
    # The special and added tokens, as they are written and as the library matches them.
    typed: tuple[str, ...]
    cuts: frozenset[Cut] = frozenset()  # where cutting a text changes no id
    seams: frozenset[Cut] = frozenset()  # where it may not, so that a check is worth trying
    # Whether the model reads a text whole, but no token spans a seam. If not, the
    # pre-tokenizer must cut at the seam too.
    reads_whole: bool = False
    # Put before a text that follows a cut, this takes the mark that a text's start would get.
    lead: str = ""
    # The only bytes that can make a text lose anything; None if any can.
    lossy_bytes: bytes | None = None
    family: Literal["byte-level", "byte-fallback", "words", "bert", None] = None
    scheme: str | None = None  # of a byte-level pipeline, if it is one known pattern and no more
    composes: bool = False  # a byte-level pipeline that starts with NFC
    splits_digits: bool = False  # one that sets each digit apart before its pattern runs


_known: WeakKeyDictionary[Backend, Pipeline] = WeakKeyDictionary()


def pipeline(tokenizer: Backend) -> Pipeline:
    if tokenizer not in _known:
        match tokenizer.library:
            case "tiktoken":
                found = _of_tiktoken(cast("Tiktoken", tokenizer))
            case "sentencepiece":
                found = _of_sentencepiece(cast("SentencePiece", tokenizer))
            case "tokenizers":
                found = _of_huggingface(cast("HuggingFace", tokenizer))
        if any(len(token.encode()) > SEAM for token in found.typed):  # a check would not see it
            found = replace(found, seams=frozenset())
        _known[tokenizer] = replace(found, cuts=found.cuts - touched(found.typed))
    return _known[tokenizer]


def _pattern_cuts(scheme: str) -> frozenset[Cut]:
    # GPT-2's pattern keeps "\r\n" together at the end of a text, but not before a word.
    return EVERY_CUT - {"after-crlf"} if scheme == "gpt2" else EVERY_CUT


def _of_tiktoken(tokenizer: Tiktoken) -> Pipeline:
    plain = Pipeline(tokenizer.native.n_vocab, tuple(tokenizer.special), seams=_CHECKABLE)
    scheme = SCHEMES.get(tokenizer.pattern)
    if scheme is None:  # text that another pattern does not match vanishes
        return plain
    cuts = _pattern_cuts(scheme)
    return replace(plain, cuts=cuts, lossy_bytes=b"", family="byte-level", scheme=scheme)


def _of_sentencepiece(tokenizer: SentencePiece) -> Pipeline:
    proto = tokenizer.proto()
    defined = [piece.piece for piece in proto.pieces if piece.type == piece.USER_DEFINED]
    plain = Pipeline(len(proto.pieces), (*tokenizer.special, *defined))
    trainer, normalizer = proto.trainer_spec, proto.normalizer_spec
    # Unigram adds up rounded scores from the text's start, so a cut can tip a tie.
    if trainer.model_type != trainer.BPE:
        return plain
    pieces = [piece.piece for piece in proto.pieces]
    if (
        not trainer.byte_fallback
        or trainer.treat_whitespace_as_suffix
        or normalizer.precompiled_charsmap
        or normalizer.remove_extra_whitespaces
        or not normalizer.escape_whitespaces
    ):
        spaces: frozenset[Cut] = frozenset({"space"})
        return replace(plain, seams=spaces - spanned(pieces), reads_whole=True)
    return _byte_fallback(plain, pieces, normalizer.add_dummy_prefix)


def _byte_fallback(plain: Pipeline, pieces: list[str], marks_start: bool) -> Pipeline:
    """BPE over the whole text: no merge crosses a place that no token spans."""
    cuts = EVERY_CUT - spanned(pieces)
    # The lead must stay a token of its own, and must not make the text start afresh.
    joined = any("\n" in piece for piece in {*pieces} - {"\n"} | {*plain.typed})
    if marks_start and joined:
        cuts = frozenset()
    return replace(
        plain,
        cuts=cuts,
        seams=cuts & _CHECKABLE,
        reads_whole=True,
        lead="\n" if marks_start else "",
        lossy_bytes=b"",
        family="byte-fallback",
    )


def _of_huggingface(tokenizer: HuggingFace) -> Pipeline:
    native, added = tokenizer.native, tokenizer.added.values()
    normalizers, splitters = steps(native.normalizer), steps(native.pre_tokenizer)
    # The library looks for a normalised token's normal form, in the normalised text.
    matched = [
        native.normalizer.normalize_str(t.content) if t.normalized and normalizers else t.content
        for t in added
    ]
    typed = tuple(dict.fromkeys([*(token.content for token in added), *matched]))
    plain = Pipeline(tokenizer.token_ids()[-1] + 1, typed)
    if not all(matched):  # a token that the normaliser deletes matches everywhere
        return plain
    if not any(map(_reaches_far, normalizers + splitters)):
        plain = replace(plain, seams=_CHECKABLE)
    if tokenizer.algorithm != "BPE":
        found = _by_words(tokenizer, plain, normalizers, splitters)
    elif native.model.continuing_subword_prefix or native.model.end_of_word_suffix:
        found = plain
    elif tokenizer.byte_level:
        found = _byte_level(tokenizer, plain, normalizers, splitters)
    else:
        found = _converted_sentencepiece(tokenizer, plain, normalizers, splitters)
    # A token that strips takes the whitespace beside it too.
    forms = list(zip(added, matched, strict=True))
    reach = [f"\n{text}" for token, text in forms if token.lstrip]
    reach += [text + end for token, text in forms if token.rstrip for end in ("\n", "\r\n")]
    return replace(found, cuts=found.cuts - touched(reach))


def _reaches_far(step: Json) -> bool:
    """Whether what this step does at one place can depend on text any distance away."""
    is_pattern = step["type"] == "Replace" and "Regex" in step["pattern"]
    return step["type"] == "FixedLength" or (is_pattern and not _tidies_spaces(step))


def _types(found: list[Json]) -> list[str]:
    return [step["type"] for step in found]


def _byte_level(
    tokenizer: HuggingFace, plain: Pipeline, normalizers: list[Json], splitters: list[Json]
) -> Pipeline:
    kinds = _types(splitters)
    if _types(normalizers) not in ([], ["NFC"]) or kinds[-1:] != ["ByteLevel"]:
        return plain
    first, last = splitters[0], splitters[-1]
    if any(kind not in ("Split", "Digits") for kind in kinds[:-1]) or any(
        step.get("behavior") == "Removed" for step in splitters
    ):
        return plain
    model = tokenizer.native.model
    missing = [b for c, b in BYTE_OF_CHARACTER.items() if model.token_to_id(chr(c)) is None]
    plain = replace(plain, lossy_bytes=bytes(missing))
    if last["add_prefix_space"]:
        splits = kinds == ["ByteLevel"] and last["use_regex"]
        return replace(plain, cuts=frozenset({"space"})) if splits else plain
    digits = kinds == ["Digits", "ByteLevel"] and first["individual_digits"]
    scheme = None
    if last["use_regex"] and (digits or kinds == ["ByteLevel"]):
        scheme = "gpt2"
    elif not last["use_regex"] and kinds == ["Split", "ByteLevel"]:
        isolates = first["behavior"] == "Isolated" and not first["invert"]
        scheme = SCHEMES.get(first["pattern"].get("Regex")) if isolates else None
    if scheme is None:
        return plain
    plain = replace(plain, composes=bool(normalizers), splits_digits=digits)
    return replace(plain, cuts=_pattern_cuts(scheme), family="byte-level", scheme=scheme)


def _converted_sentencepiece(
    tokenizer: HuggingFace, plain: Pipeline, normalizers: list[Json], splitters: list[Json]
) -> Pipeline:
    mark = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    prepend = {"type": "Prepend", "prepend": "▁"}
    older = normalizers in ([mark], [prepend, mark]) and not splitters
    newer = not normalizers and _types(splitters) == ["Metaspace"]
    model, vocabulary = tokenizer.native.model, tokenizer.native.get_vocab()
    if not (
        (older or (newer and splitters[0]["replacement"] == "▁"))
        and model.byte_fallback
        and not model.ignore_merges
        and all(f"<0x{byte:02X}>" in vocabulary for byte in range(256))
    ):
        return plain
    marks_start = prepend in normalizers or (newer and splitters[0]["prepend_scheme"] != "never")
    return _byte_fallback(plain, list(vocabulary), marks_start)


def _by_words(
    tokenizer: HuggingFace, plain: Pipeline, normalizers: list[Json], splitters: list[Json]
) -> Pipeline:
    """Pipelines that split at whitespace and drop it, so that a word's ids are its own."""
    kinds = _types(splitters)
    marks_words = kinds[-1:] == ["Metaspace"] and splitters[-1]["prepend_scheme"] == "always"
    # Such a token could match across words, or take a word's mark.
    if any(c.isspace() or c == "▁" for token in plain.typed for c in token):
        return plain
    if kinds == ["Metaspace"] and marks_words and splitters[0]["split"]:
        # Whitespace makes tokens here, so words do not stand alone; but each space starts afresh.
        local = all(s["type"] in _LOCAL_NORMALIZERS or _tidies_spaces(s) for s in normalizers)
        return replace(plain, cuts=frozenset({"space"})) if local else plain
    if (
        kinds[: len(kinds) - marks_words]
        not in (["BertPreTokenizer"], ["WhitespaceSplit"], ["Whitespace"])
        or not _LOCAL_NORMALIZERS.issuperset(_types(normalizers))
        # A character map is free to delete whitespace.
        or (normalizers and not all(map(partial(_stays_a_gap, tokenizer), " \t\n\r")))
    ):
        return plain
    if (
        tokenizer.algorithm == "WordPiece"
        and kinds == ["BertPreTokenizer"]
        and _types(normalizers) == ["BertNormalizer"]
        and not any(token.normalized for token in tokenizer.added.values())
    ):
        return replace(plain, cuts=EVERY_CUT, family="bert")
    return replace(plain, cuts=EVERY_CUT - {"stop"}, family="words")


def _stays_a_gap(tokenizer: HuggingFace, whitespace: str) -> bool:
    seen: str = tokenizer.native.normalizer.normalize_str(f"0{whitespace}0")
    return seen.split() == ["0", "0"]


def _tidies_spaces(step: Json) -> bool:
    if step["type"] == "Replace":
        return step["pattern"] == {"Regex": " {2,}"} and step["content"] in (" ", "▁")
    return bool(step["type"] == "Strip")
