"""Which shortcuts are safe, read from a pipeline's settings and never from its name."""

import re
from dataclasses import replace
from functools import partial
from itertools import product

import orjson
import tokenizers

from tokcore.backends.byte_level import BYTE_OF_CHARACTER, scheme_of
from tokcore.backends.config import Json
from tokcore.backends.cuts import CHECKABLE, USUAL_CUTS, touched
from tokcore.backends.huggingface.pipeline import Pipeline, types
from tokcore.backends.traits import Bpe, BpeFile, ByWords, PlainToken, Traits

_LOCAL_NORMALISERS = {
    *("BertNormalizer", "Precompiled", "Lowercase", "StripAccents"),
    *("NFC", "NFD", "NFKC", "NFKD"),
}
_MARK = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
_PREPEND = {"type": "Prepend", "prepend": "▁"}
# Gemma has this after `_MARK`, which has left it no space to split at.
_IDLE_SPLIT = {
    "type": "Split",
    "pattern": {"String": " "},
    "behavior": "MergedWithPrevious",
    "invert": False,
}
# What regular expressions' dialects read differently: anchors, classes by letter, repeats of
# repeats, sets within sets, and flags or lookbehind.
_DIALECT = re.compile(r"(?<!\[)\^|\$|\\[^pPsSrnt\W]|(?:[*+?]|[\d,]\})\+|&&|\[:|\(\?(?!i?:|[!=])")
_PROBE_PARTS = (
    "ab",
    "C",
    "12345",
    " ",
    "  ",
    "\n",
    "\r\n",
    "\t",
    "'S",
    "./",
    "é\u0301",
    "猫",
    "\0",
)
_DROP_UNASSIGNED = tokenizers.normalizers.Replace(tokenizers.Regex(r"\p{Cn}"), "")


def traits(pipeline: Pipeline) -> Traits:
    added = list(pipeline.added.values())
    # The library looks for a normalised token's normal form, in the normalised text.
    matched = [pipeline.normalise(t.content) if t.normalized else t.content for t in added]
    plain = Traits(tuple(dict.fromkeys([*(token.content for token in added), *matched])))
    if not all(matched):  # a token that the normaliser deletes matches everywhere
        return plain
    if not any(map(_reaches_far, pipeline.normalisers + pipeline.splitters)):
        plain = replace(plain, seams=CHECKABLE)
    if pipeline.algorithm != "BPE":
        found = _by_words(pipeline, plain)
    elif pipeline.marks_ends:
        found = plain
    elif pipeline.byte_level:
        found = _byte_level(pipeline, plain)
    else:
        found = _converted_sentencepiece(pipeline, plain)
    # A token that strips takes the whitespace beside it too.
    forms = list(zip(added, matched, strict=True))
    reach = [f"\n{text}" for token, text in forms if token.lstrip]
    reach += [text + end for token, text in forms if token.rstrip for end in ("\n", "\r\n")]
    return replace(found, cuts=found.cuts - touched(reach))


def _reaches_far(step: Json) -> bool:
    """Whether what this step does at one place can depend on text any distance away."""
    is_pattern = step["type"] == "Replace" and "Regex" in step["pattern"]
    return step["type"] == "FixedLength" or (is_pattern and not _tidies_spaces(step))


def _tidies_spaces(step: Json) -> bool:
    if step["type"] == "Replace":
        return step["pattern"] == {"Regex": " {2,}"} and step["content"] in (" ", "▁")
    return bool(step["type"] == "Strip")


def _byte_level(pipeline: Pipeline, plain: Traits) -> Traits:
    splitters, kinds = pipeline.splitters, types(pipeline.splitters)
    if types(pipeline.normalisers) not in ([], ["NFC"]) or kinds[-1:] != ["ByteLevel"]:
        return plain
    first, last = splitters[0], splitters[-1]
    if any(kind not in ("Split", "Digits") for kind in kinds[:-1]) or any(
        step.get("behavior") == "Removed" for step in splitters
    ):
        return plain
    missing = {
        chr(character): byte
        for character, byte in BYTE_OF_CHARACTER.items()
        if pipeline.model.token_to_id(chr(character)) is None
    }
    plain = replace(plain, lossy_bytes=bytes(missing.values()))
    if last["add_prefix_space"]:
        splits = kinds == ["ByteLevel"] and last["use_regex"]
        return replace(plain, cuts=frozenset({"space"})) if splits else plain
    digits = kinds == ["Digits", "ByteLevel"] and first["individual_digits"]
    patterns = [_isolated_pattern(step) for step in splitters[:-1]]
    scheme = None
    if last["use_regex"] and (digits or kinds == ["ByteLevel"]):
        scheme = "gpt2"
    elif not last["use_regex"] and all(patterns):
        scheme = scheme_of(*patterns)
    file = partial(_engine_file, pipeline, [], [last] if digits else splitters, [*missing])
    tokens = [t for t in _plain_tokens(pipeline) if not (digits and re.search(r"\d", t.content))]
    shortcut = Bpe(file, tokens, _knows, bool(pipeline.normalisers), digits)
    if scheme:
        return plain.with_pattern(scheme, shortcut)
    if patterns and all(patterns) and not any(map(_DIALECT.search, patterns)):
        probes = list(map("".join, product(_PROBE_PARTS, repeat=3)))
        tried = replace(shortcut, file=lambda: file()._replace(probes=probes), familiar=False)
        return replace(plain, shortcut=tried)
    return plain


def _isolated_pattern(step: Json) -> str:
    """Return the pattern of a step that sets its matches apart; "" for any other step."""
    isolates = step["type"] == "Split" and step["behavior"] == "Isolated" and not step["invert"]
    return step["pattern"].get("Regex", "") if isolates else ""


def _plain_tokens(pipeline: Pipeline) -> list[PlainToken]:
    added = pipeline.added.items()
    forms = {i: pipeline.normalise(t.content) if t.normalized else t.content for i, t in added}
    rewritten = {forms[i] for i, token in added if forms[i] != token.content}
    return [
        PlainToken(i, token.content, token.special, token.normalized)
        for i, token in added
        if not (token.lstrip or token.rstrip or token.single_word)
        and forms[i] not in rewritten
        and not (token.normalized and "▁" in token.content)  # a space can match it too
    ]


def _knows(character: str) -> bool:
    return bool(_DROP_UNASSIGNED.normalize_str(character))


def _converted_sentencepiece(pipeline: Pipeline, plain: Traits) -> Traits:
    normalisers, splitters, model = pipeline.normalisers, pipeline.splitters, pipeline.model
    older = normalisers in ([_MARK], [_PREPEND, _MARK]) and splitters in ([], [_IDLE_SPLIT])
    newer = not normalisers and types(splitters) == ["Metaspace"]
    if not (
        (older or (newer and splitters[0]["replacement"] == "▁"))
        and model.byte_fallback
        and not model.ignore_merges
        and all(model.token_to_id(f"<0x{byte:02X}>") is not None for byte in range(256))
    ):
        return plain
    marks_start = _PREPEND in normalisers or (newer and splitters[0]["prepend_scheme"] != "never")
    file = partial(_engine_file, pipeline, normalisers, splitters if newer else [], [])
    # Whether the text after an added token gets a start's mark is left to the library.
    shortcut = Bpe(file, () if marks_start or newer else _plain_tokens(pipeline))
    return plain.with_byte_fallback(list(pipeline.native.get_vocab()), marks_start, shortcut)


def _engine_file(
    pipeline: Pipeline, normalisers: list[Json], splitters: list[Json], missing: list[str]
) -> BpeFile:
    model: Json | orjson.Fragment = orjson.Fragment(pipeline.model.__getstate__())
    if missing:  # an engine wants a token for every byte, but gets no text that has these
        model = pipeline.saved_model()
        model["vocab"] |= {c: i for i, c in enumerate(missing, pipeline.token_ids[-1] + 1)}
    spec = {
        "normalizer": _sequence("normalizers", normalisers),
        "pre_tokenizer": _sequence("pretokenizers", splitters),
        "model": model,
    }
    return BpeFile("tokenizer.json", spec)


def _sequence(key: str, steps: list[Json]) -> Json | None:
    return {"type": "Sequence", key: steps} if len(steps) > 1 else next(iter(steps), None)


def _by_words(pipeline: Pipeline, plain: Traits) -> Traits:
    normalisers, splitters = pipeline.normalisers, pipeline.splitters
    kinds = types(splitters)
    marks_words = kinds[-1:] == ["Metaspace"] and splitters[-1]["prepend_scheme"] == "always"
    # Such a token could match across words, or take a word's mark.
    if any(c.isspace() or c == "▁" for token in plain.typed for c in token):
        return plain
    if kinds == ["Metaspace"] and marks_words and splitters[0]["split"]:
        # Whitespace makes tokens here, so words do not stand alone; but each space starts afresh.
        local = all(s["type"] in _LOCAL_NORMALISERS or _tidies_spaces(s) for s in normalisers)
        adds_spaces = "BertNormalizer" in types(normalisers)  # around Han characters
        return replace(plain, cuts=frozenset({"space"})) if local and not adds_spaces else plain
    if (
        kinds[: len(kinds) - marks_words]
        not in (["BertPreTokenizer"], ["WhitespaceSplit"], ["Whitespace"])
        or not _LOCAL_NORMALISERS.issuperset(types(normalisers))
        # A character map is free to delete whitespace.
        or any(pipeline.normalise(f"0{gap}0").split() != ["0", "0"] for gap in " \t\n\r")
    ):
        return plain
    is_bert = (
        pipeline.algorithm == "WordPiece"
        and kinds == ["BertPreTokenizer"]
        and types(normalisers) == ["BertNormalizer"]
        and not any(token.normalized for token in pipeline.added.values())
    )
    cuts = USUAL_CUTS if is_bert else USUAL_CUTS - {"stop"}
    return replace(plain, cuts=cuts, shortcut=_word_marks(pipeline, plain.typed, is_bert))


def _word_marks(pipeline: Pipeline, typed: tuple[str, ...], is_bert: bool) -> ByWords:
    native, last = pipeline.native, pipeline.splitters[-1]
    # WordPiece marks the tokens that go on with a word, and Metaspace those that start one.
    marks_starts: bool = last["type"] == "Metaspace"
    mark = last["replacement"] if marks_starts else ""
    if pipeline.algorithm == "WordPiece":
        mark = "" if marks_starts else pipeline.model.continuing_subword_prefix
    elif pipeline.algorithm != "Unigram" or native.token_to_id(mark) is None:
        mark = ""  # a word could start with the unknown token
    taken = {mark[:1], *(token[:1] for token in typed)}

    def isolates(character: str) -> bool:
        return len(native.pre_tokenizer.pre_tokenize_str(pipeline.normalise(f"a{character}a"))) > 1

    def starts_word(token_id: int) -> bool:
        return (native.id_to_token(token_id) or "").startswith(mark) == marks_starts

    def opens_word(character: str) -> bool:
        seen = pipeline.normalise(character)
        return bool(seen[:1].strip()) and taken.isdisjoint([character, seen[0]])

    return ByWords(isolates if is_bert else None, starts_word if mark else None, opens_word)
